package session

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// EnterByName is Enter for a call that no scheduler has sent, as in a unit test. It waits while the session is
// in use or there is no room. leave must be called with the call's error.
func (h *Host) EnterByName(ctx context.Context, scope, name string) (_ *Session, leave func(error), _ error) {
	submitted := time.Now()
	for refused := ""; ; {
		id := h.idOf([2]string{scope, name}, refused)
		noteTold := func(err error) {
			if failure, ok := errors.AsType[*protocol.Error](err); ok && failure.Kind == protocol.KindSessionLost {
				h.Tell(id, time.Now())(true)
			}
		}
		s, err := h.Enter(Ticket{ID: id, Scope: scope, Name: name, Submitted: submitted, Now: time.Now})
		switch {
		case err == nil:
			return s, func(err error) { s.Leave(); noteTold(err) }, nil
		case errors.Is(err, ErrRefused):
			refused = id
		case !errors.Is(err, ErrBusy):
			noteTold(err)
			return nil, nil, err
		}
		if err := sleep.For(ctx, min(time.Since(submitted), 100*time.Millisecond)); err != nil {
			return nil, nil, err
		}
	}
}

func (h *Host) idOf(key [2]string, refused string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.named == nil {
		h.named = map[[2]string]string{}
	}
	if id := h.named[key]; id == "" || id == refused {
		h.named[key] = protocol.NewID()
	}
	return h.named[key]
}
