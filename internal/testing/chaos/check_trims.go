package chaos

import (
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// isForgotten reports whether a result stands in for one that was trimmed.
func isForgotten(result protocol.Result) bool {
	return kindOf(result) == protocol.KindOutcomeUnknown && strings.Contains(result.Content, "the pool no longer has its result")
}

// mayBeTrimmed reports whether the call had been finished for a lease by the given time, and by the pool's last trim.
func (h *History) mayBeTrimmed(at, lastTrim time.Time) bool {
	end := slices.IndexFunc(h.Events, isFinished)
	if end < 0 {
		return false
	}
	earliest := h.Events[end].Time.Add(lease)
	return !at.Before(earliest) && !lastTrim.Before(earliest)
}

// withoutLateLog leaves out what was written to a call's subject after a trim had emptied it, by a repeat
// or by a worker that woke. That is no try: a tool that ran for it is in the ledger without one.
// Nor is it a result, unless it says something other than that the result is gone.
func (h *History) withoutLateLog(lastTrim time.Time) *History {
	kept := *h
	kept.Events = slices.DeleteFunc(slices.Clone(h.Events), func(e protocol.Event) bool {
		return h.mayBeTrimmed(e.Time, lastTrim) && (e.Type == protocol.EventStarted || isFinished(e) && isForgotten(*e.Result))
	})
	return &kept
}

// forgottenTooSoon reports whether the result was said to be gone while the pool must still have had it, or had none yet.
func (c checked) forgottenTooSoon() bool {
	return slices.ContainsFunc(c.stored(), isForgotten) ||
		slices.ContainsFunc(c.Forgotten, func(at time.Time) bool { return !c.mayBeTrimmed(at, c.lastTrim) })
}

func isFinished(e protocol.Event) bool { return e.Type == protocol.EventFinished && e.Result != nil }
