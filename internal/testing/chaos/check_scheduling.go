package chaos

import (
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// stranded reports whether a lull that the call was given before ended without its result.
func (c checked) stranded() bool {
	end := slices.IndexFunc(c.Events, isFinished)
	return slices.ContainsFunc(c.lulls, func(lull time.Time) bool {
		return !c.Given.IsZero() && c.Given.Before(lull) && (end < 0 || c.Events[end].Time.After(lull))
	})
}

// serialKey is what the calls that must run one at a time have in common. It is zero for other calls.
type serialKey struct {
	scope   string
	account int
	session bool
}

func (h *History) serialKey() serialKey {
	if !isKeyed(h.Call.Name) {
		return serialKey{}
	}
	return serialKey{h.Scope, inputOf(h.Call.Args).Account, inSession(h.Call.Name)}
}

// linesOf returns the calls of each key.
func linesOf(record Record) map[serialKey][]checked {
	lines := map[serialKey][]checked{}
	for key, h := range record.Calls {
		if serial := h.serialKey(); serial != (serialKey{}) {
			lines[serial] = append(lines[serial], checked{History: h.withoutLateLog(record), key: key, strikes: record.Strikes})
		}
	}
	return lines
}

// outOfOrder counts a keyed call that ran with no place in the waiting lane, since nothing kept it in order.
func (c checked) outOfOrder() bool {
	unplaced := isKeyed(c.Call.Name) && c.Place == 0 && len(c.Ledger) > 0
	return unplaced || c.began(func(at time.Time, earlier Execution) bool { return at.Before(earlier.From) })
}

func (c checked) overlapped() bool {
	return c.began(func(at time.Time, earlier Execution) bool {
		return !at.Before(earlier.From) && (earlier.Until.IsZero() || at.Before(earlier.Until))
	})
}

// began reports whether one of the call's executions began too soon for one of an earlier call of its key.
func (c checked) began(tooSoon func(at time.Time, earlier Execution) bool) bool {
	for _, other := range c.line {
		if !other.submittedBefore(c) {
			continue
		}
		for _, earlier := range other.Ledger {
			if slices.ContainsFunc(c.Ledger, func(e Execution) bool { return tooSoon(e.From, earlier) }) && !other.cutOff(earlier) {
				return true
			}
		}
	}
	return false
}

// submittedBefore goes by the index within a batch, and by the waiting lane between batches.
func (c checked) submittedBefore(other checked) bool {
	if c.key.Run() == other.key.Run() {
		return c.key.Compare(other.key) < 0
	}
	return c.Place < other.Place
}

// cutOff reports whether a fault or a cancel ended an execution's try without its answer. The tool may then run on, or begin late.
func (c checked) cutOff(e Execution) bool {
	answered := slices.ContainsFunc(c.stored(), func(r protocol.Result) bool { return r.Content == e.Stamp })
	return !answered && slices.ContainsFunc(c.tries(), func(t try) bool {
		cancelled := !c.Cancelled.IsZero() && !c.Cancelled.After(t.until)
		return t.number == e.Try && (c.hit(t) || cancelled)
	})
}
