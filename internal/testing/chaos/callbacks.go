package chaos

import (
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// callBack plays the service to which an execution has handed its work, whatever becomes of its worker.
func (f *fleet) callBack(e Execution) {
	in := inputOf([]byte(e.Args))
	f.sleep(in.CallbackAfter)
	f.sendCallback(e, e.Stamp)
	if in.Twice {
		f.sendCallback(e, "sent again")
	}
}

// sendCallback notes the callback first, since the run may end before its outcome is known.
func (f *fleet) sendCallback(e Execution, content string) {
	var n int
	f.journal.update(e.Key, func(h *History) {
		n = len(h.Callbacks)
		h.Callbacks = append(h.Callbacks, Callback{Content: content})
	})
	f.until("the callback of "+string(e.Key)+" is taken", func(ctx context.Context) error {
		outcome, err := f.pool.Callback(ctx, e.Token, pool.Answer{Content: content})
		if errors.Is(err, pool.ErrNotFound) { // it has been trimmed, or else it will be stranded
			return nil
		}
		f.journal.update(e.Key, func(h *History) { h.Callbacks[n].Outcome = outcome })
		return err
	})
}
