package orchestrator

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// filterFlags pick calls from the history.
type filterFlags struct {
	Keys []string `arg:"" optional:"" name:"key" help:"Only the calls with these keys."`

	RunID  string `group:"Filters:" name:"run" placeholder:"RUN" help:"Only this run or batch."`
	Tool   string `group:"Filters:" placeholder:"TOOL" help:"Only this tool."`
	Status string `group:"Filters:" placeholder:"STATUS" help:"Only ok, error or pending."`
	State  string `group:"Filters:" placeholder:"STATE" help:"Only pending calls that are queued, running, retrying, held or parked."`
	Kind   string `group:"Filters:" placeholder:"KIND" help:"Only this kind of error, such as timeout."`
	Since  moment `group:"Filters:" placeholder:"TIME" help:"Only calls submitted from then on: 2h, 7d, today, 2026-01-31, or RFC 3339."`
	Until  moment `group:"Filters:" placeholder:"TIME" help:"Only calls submitted before then."`
	Limit  *int   `group:"Filters:" placeholder:"N" help:"Only the newest N, or all for 0."`

	Unresolved bool `group:"Filters:" help:"Only unknown outcomes that nobody has resolved."`

	tenantFilters `group:"Filters:"`
	Thread        nonEmpty `group:"Filters:" placeholder:"NAME" help:"Only the calls of this thread."`
}

// tenantFilters pick calls or runs by whom they were made for.
type tenantFilters struct {
	Scope nonEmpty          `placeholder:"TENANT" help:"Only those of this scope."`
	Meta  map[string]string `placeholder:"KEY=VALUE" mapsep:"none" help:"Only those with this label, such as user=ada. Repeatable: all must match."`
}

// nonEmpty is a filter's text. An empty one, as from a shell variable that is not set, would pick everything.
type nonEmpty string

func (n *nonEmpty) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("it is empty: to pick all, leave the flag out")
	}
	*n = nonEmpty(text)
	return nil
}

func (f *filterFlags) filter() (pool.Filter, error) {
	filter := pool.Filter{
		Run: f.RunID, Tool: f.Tool, Since: f.Since.at, Until: f.Until.at, Unresolved: f.Unresolved,
		Scope: string(f.Scope), Meta: f.Meta, Thread: string(f.Thread),
		Status: protocol.Status(strings.ToLower(f.Status)), State: protocol.State(strings.ToLower(f.State)), Kind: protocol.Kind(strings.ToLower(f.Kind)),
	}
	for _, key := range f.Keys {
		if protocol.CheckName("run id", key) == nil {
			return filter, cli.Usagef("%s is not a call's key, which looks like r8k2.0.1: for a whole run, write --run %[1]s", key)
		}
		filter.Keys = append(filter.Keys, protocol.Key(key))
	}
	if f.Limit != nil {
		filter.Limit = *f.Limit
	}
	return filter, filter.Validate()
}

// narrows reports whether any filter is given.
func (f *filterFlags) narrows() bool {
	return len(f.Keys)+len(f.Meta) > 0 || f.RunID+f.Tool+f.Status+f.State+f.Kind+string(f.Scope+f.Thread) != "" ||
		!f.Since.at.IsZero() || !f.Until.at.IsZero() || f.Limit != nil || f.Unresolved
}

// noMatch is the note for an empty match.
func (f *filterFlags) noMatch(poolName string) string {
	if f.narrows() {
		return "No calls in pool " + poolName + " match the filters."
	}
	return "Pool " + poolName + " has no calls."
}

// moment is a flag's time, as people type it.
type moment struct{ at time.Time }

func (m *moment) UnmarshalText(text []byte) (err error) {
	m.at, err = parseMoment(string(text), time.Now())
	return err
}

// parseMoment takes a time with no zone to be in that of now, and a date for its start.
func parseMoment(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	year, month, day := now.Date()
	switch strings.ToLower(text) {
	case "now":
		return now, nil
	case "today":
		return time.Date(year, month, day, 0, 0, 0, 0, now.Location()), nil
	case "yesterday":
		return time.Date(year, month, day-1, 0, 0, 0, 0, now.Location()), nil
	}
	if ago, err := duration.Parse(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-ago), nil
	}
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time: write how long ago (30m, 2h, 7d), a date (2026-01-31), or a time (2026-01-31T09:00:00Z)", text)
}
