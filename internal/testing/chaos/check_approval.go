package chaos

import (
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// untilStruck ends each demand with the first fault that hit its worker, which others may then take for gone.
func untilStruck(demands []Demand, strikes []Strike) []Demand {
	demands = slices.Clone(demands)
	for i, d := range demands {
		for _, s := range strikes {
			if s.Worker == d.Worker && (demands[i].Until.IsZero() || s.From.Before(demands[i].Until)) {
				demands[i].Until = s.From
			}
		}
	}
	return demands
}

// demanded reports whether one live worker demanded approval of the call for all of the given time.
func (c checked) demanded(from, until time.Time) bool {
	return c.Call.Name == Put && slices.ContainsFunc(c.demands, func(d Demand) bool {
		return !d.From.After(from) && (d.Until.IsZero() || d.Until.After(until))
	})
}

// ranUnapproved reports whether the tool ran for a try that was claimed against a demand for approval.
func (c checked) ranUnapproved(t try) bool {
	approved := slices.ContainsFunc(c.Events, func(e protocol.Event) bool { return e.Type == protocol.EventApproved && !e.Time.After(t.from) })
	return c.ran(t) && !approved && c.demanded(t.from, t.from)
}

// overtaken reports whether a demand for approval may have come after the call was queued, and before it ended.
// Only then may it be denied: under a demand that stood all along, it is held.
func (c checked) overtaken(end time.Time) bool {
	launched := slices.ContainsFunc(c.demands, func(d Demand) bool { return d.Launched.Before(end) })
	return c.Call.Name == Put && launched && !c.demanded(c.Given, end)
}
