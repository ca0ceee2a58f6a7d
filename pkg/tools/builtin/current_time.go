package builtin

import (
	"context"
	"time"
	_ "time/tzdata" // a worker's machine may have no zone files

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

type clockQuery struct {
	Timezone string `json:"timezone,omitempty" description:"An IANA time zone, such as Europe/Paris. The default is UTC."`
}

// CurrentTime returns the tool "current_time", which tells the time in its optional argument
// "timezone". The default is UTC, so that every worker gives the same answer.
func CurrentTime() *tools.Tool {
	return tools.New("current_time", "Get the current date, time and day of the week.", tellTime, tools.ReadOnly())
}

func tellTime(_ context.Context, in clockQuery) (string, error) {
	zone, err := time.LoadLocation(in.Timezone)
	if err != nil || zone == time.Local {
		return "", protocol.Errorf(protocol.KindInvalidArgs,
			"timezone: %.80q is not known: give an IANA name with its capitals, such as UTC or America/New_York", in.Timezone)
	}
	now := time.Now().In(zone)
	return now.Format(time.RFC3339) + " (" + now.Weekday().String() + ", " + zone.String() + ")", nil
}
