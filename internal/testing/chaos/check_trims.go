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

// withoutLateLog leaves out what may be written to a call's subject after a trim has emptied it: a write
// that is sent again, one of a worker that a fault held up, and the end of a repeat. That is no try, so a
// tool that ran for it is in the ledger without one, and no result, so a caller that got it got a second.
func (h *History) withoutLateLog(record Record) *History {
	if record.lastTrim().IsZero() {
		return h
	}
	kept := *h
	kept.Events = nil
	for _, e := range h.Events {
		resent := e.Token != "" && slices.ContainsFunc(kept.Events, func(first protocol.Event) bool { return first.Token == e.Token })
		heldUp := checked{strikes: record.Strikes}.hit(try{worker: e.Worker, from: h.Given, until: e.Time}) && e.Worker != ""
		excused := resent || heldUp || e.Type == protocol.EventStarted || isFinished(e) && isForgotten(*e.Result)
		if !excused || !h.mayBeTrimmed(e.Time, record.lastTrim()) {
			kept.Events = append(kept.Events, e)
		}
	}
	return &kept
}

// forgottenTooSoon reports whether the result was said to be gone while the pool must still have had it, or had none yet.
func (c checked) forgottenTooSoon() bool {
	return slices.ContainsFunc(c.stored(), isForgotten) ||
		slices.ContainsFunc(c.Forgotten, func(at time.Time) bool { return !c.mayBeTrimmed(at, c.lastTrim) })
}

func isFinished(e protocol.Event) bool { return e.Type == protocol.EventFinished && e.Result != nil }
