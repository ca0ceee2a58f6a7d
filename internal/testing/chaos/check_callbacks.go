package chaos

import (
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func isParked(e protocol.Event) bool { return e.Type == protocol.EventParked }

func (h *History) parked() bool { return slices.ContainsFunc(h.Events, isParked) }

func (h *History) ranAfterParking() bool {
	i := slices.IndexFunc(h.Events, isParked)
	return i >= 0 && slices.ContainsFunc(h.Events[i:], func(e protocol.Event) bool { return e.Type == protocol.EventStarted })
}

// accepted returns the callbacks whose sender was told that they are the result.
func (h *History) accepted() []Callback {
	return slices.DeleteFunc(slices.Clone(h.Callbacks), func(c Callback) bool { return c.Outcome != protocol.CallbackAccepted })
}

// endedAgainstCallbacks reports whether a result belies what was sent and accepted. Once a call is parked, no fault excuses an error.
func (h *History) endedAgainstCallbacks(result protocol.Result, cancelled bool) bool {
	switch accepted := h.accepted(); {
	case len(accepted) > 0:
		return len(accepted) > 1 || result.Content != accepted[0].Content
	case result.Status == protocol.StatusOK: // the answer that said "accepted" may have been lost
		return parks(h.Call.Name) && !slices.ContainsFunc(h.Callbacks, func(c Callback) bool {
			return c.Content == result.Content && c.Outcome != protocol.CallbackLate
		})
	}
	return h.parked() && !cancelled
}
