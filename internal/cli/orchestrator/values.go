package orchestrator

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// errZero refuses a zero, which would look like a flag that was not given.
var errZero = errors.New("it must be more than 0")

// period is a flag's duration that is more than zero if it is given.
type period time.Duration

func (p *period) UnmarshalText(text []byte) error {
	d, err := duration.Parse(string(text))
	*p = period(d)
	if err == nil && d == 0 {
		return errZero
	}
	return err
}

// runPeriod is a period, or else "forever".
type runPeriod time.Duration

func (p *runPeriod) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "forever") {
		*p = runPeriod(protocol.KeepRuns)
		return nil
	}
	if err := (*period)(p).UnmarshalText(text); err != nil {
		return fmt.Errorf(`%w; to keep runs, write "forever"`, err)
	}
	return nil
}

func (p runPeriod) String() string {
	if p <= 0 {
		return "forever"
	}
	return duration.Value(p).String()
}

// byteSize is a flag's size that is more than zero if it is given.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	// The library drops commas, which would read 1,5GB as 15GB.
	if err != nil || size > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%.40q is not a size: write a number and a unit, such as 500MB, 1.5GB or 4GiB", text)
	}
	*b = byteSize(size)
	if size == 0 {
		return errZero
	}
	return nil
}

// labelFlags say for whom calls are made.
type labelFlags struct {
	Scope string            `placeholder:"TENANT" help:"The tenant. It reaches the tools, and keeps cached results apart."`
	Meta  map[string]string `placeholder:"KEY=VALUE" mapsep:"none" help:"A label that does the same, such as user=ada. Repeatable."`
}

func (l labelFlags) check() error { return dispatch.CheckLabels(l.Scope, l.Meta) }

// priority is a flag's priority, as it is stored.
type priority protocol.Priority

func (p *priority) UnmarshalText(text []byte) error {
	parsed, err := protocol.ParsePriority(string(text))
	*p = priority(parsed)
	return err
}

type priorityFlag struct {
	Priority priority `placeholder:"LEVEL" help:"high, normal or low: which of the calls that wait for a tool go first. Default: normal."`
}
