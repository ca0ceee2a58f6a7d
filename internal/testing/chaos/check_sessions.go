package chaos

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func (c checked) ranOnForeignState() bool {
	own := statePrefix(c.Scope, strconv.Itoa(c.serialKey().account))
	return inSession(c.Call.Name) && slices.ContainsFunc(c.Ledger, func(e Execution) bool { return !strings.HasPrefix(e.State, own) })
}

// use is an execution in a session. It counts from its try's start, since a frozen worker may run it much later.
type use struct {
	Execution
	started time.Time
}

func (h *History) uses() (uses []use) {
	for _, t := range h.tries() {
		for _, e := range h.Ledger {
			if e.Try == t.number && e.State != "" {
				uses = append(uses, use{e, t.from})
			}
		}
	}
	return uses
}

// sessionBefore returns the last use of the call's session before a time, and when a call was last told of a loss. Either may be zero.
func (c checked) sessionBefore(at time.Time) (last use, told time.Time) {
	for _, other := range c.line {
		for _, u := range other.uses() {
			if u.started.Before(at) && u.started.After(last.started) {
				last = u
			}
		}
		for _, e := range other.Events {
			if isFinished(e) && kindOf(*e.Result) == protocol.KindSessionLost && e.Time.Before(at) && e.Time.After(told) {
				told = e.Time
			}
		}
	}
	return last, told
}

func (c checked) stateChangedInSilence() bool {
	return slices.ContainsFunc(c.uses(), func(u use) bool {
		last, told := c.sessionBefore(u.started)
		return last.State != "" && last.State != u.State && !told.After(last.started)
	})
}

// lossExplained reports whether there is a cause for the session_lost that ended the call.
func (c checked) lossExplained(result protocol.Result, end time.Time) bool {
	last, told := c.sessionBefore(end)
	live := last.started.After(told)
	switch {
	case c.Given.Before(told):
		return true
	case wasIdle(result):
		return live && end.Sub(last.Until) >= c.sessionIdle
	case strings.Contains(result.Content, "would not stop"):
		return slices.ContainsFunc(c.line, func(other checked) bool { return !other.Cancelled.IsZero() && other.Cancelled.Before(end) }) ||
			c.wentAway(last.Worker, last.started, end)
	case live:
		return c.wentAway(last.Worker, last.started, end)
	}
	// With no state in use, the ledger does not show which worker was to have the session.
	since := slices.MinFunc(c.line, func(a, b checked) int { return a.Given.Compare(b.Given) }).Given
	if last.State != "" {
		since = last.started
	}
	return c.wentAway(last.Worker, since, end) || c.anyWentAway(since.Add(-2*lease), end)
}

func wasIdle(result protocol.Result) bool { return strings.Contains(result.Content, "it was idle") }

// wentAway reports whether a fault hit a worker between two times, or it was draining. The scheduler may be a lease behind.
func (c checked) wentAway(worker string, from, until time.Time) bool {
	drained, found := c.drains[worker]
	return found && drained.Before(until) || worker != "" && c.hit(try{worker: worker, from: from.Add(-lease), until: until})
}

// anyWentAway reports whether some worker was struck, or told to drain, between two times.
func (c checked) anyWentAway(from, until time.Time) bool {
	for _, drained := range c.drains {
		if drained.After(from) && drained.Before(until) {
			return true
		}
	}
	return slices.ContainsFunc(c.strikes, func(s Strike) bool {
		return s.Worker != "" && s.From.Before(until) && (s.From.After(from) || s.Until.After(from))
	})
}
