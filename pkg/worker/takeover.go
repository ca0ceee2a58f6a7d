package worker

import (
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// takeOver reads the call's log, and brings it to where this worker may go on. After it returns nil,
// the call is finished or ready for the chain.
func (x *execution) takeOver() (err error) {
	if x.last, err = x.store.Current(x.worker.life, x.call); err != nil {
		return err
	}
	if x.last.Try > 0 && !x.last.Finished() {
		x.inherited = x.last
		if x.began, err = x.store.Began(x.worker.life, x.call, x.last); err != nil {
			return err
		}
	}
	if x.last.Type == protocol.EventStarted {
		if err := x.closeLostTry(); err != nil {
			return err
		}
	}
	if x.last.Type != protocol.EventFailed {
		return nil
	}
	failure := x.last.Error
	next := x.last.Time.Add(failure.RetryAfter)
	if !x.openToAnotherTry() || next.After(x.call.Due()) {
		// The chain still runs, to log the outcome and invalidate what the try may have changed.
		x.tried, x.spent = &outcome{err: failure}, true
		return nil
	}
	if wait := next.Sub(x.store.Now()); failure.RetryAfter > 0 && wait > 0 {
		return errNotYet{wait}
	}
	if x.inherited.Worker == x.worker.identity.ID && x.earlier < passesPerTry*x.last.Try && x.betterElsewhere(failure) {
		return errNotYet{passDelay}
	}
	return nil
}

// closeLostTry records the started try as failed, if its worker is gone.
func (x *execution) closeLostTry() error {
	try := x.last
	gone, err := x.gone(try)
	if err != nil {
		return err
	}
	if !gone {
		return errNotYet{x.lease() / 4}
	}
	failure := protocol.Errorf(protocol.KindUnavailable, "its worker %s was lost during the try", try.Worker)
	repeatable := try.Effect.Repeatable() && x.spec.Effect.Repeatable()
	if !repeatable {
		failure = store.Unknown(failure)
	}
	x.worker.log.Warn().Str("tool", x.spec.Name).Str("key", string(x.call.Key)).Str("from", try.Worker).Msg("taking over a call")
	return x.write(protocol.Event{Type: protocol.EventFailed, Try: try.Try, Error: failure, Repeatable: repeatable})
}

// gone is true of this worker too: a try that it still ran would have kept this delivery out.
func (x *execution) gone(try *store.Event) (bool, error) {
	if try.Worker == x.worker.identity.ID {
		return true, nil
	}
	// The try is itself a sign of life: a worker back from a freeze claims calls before its next heartbeat.
	alive := time.Now().Add(try.Time.Sub(x.store.Now()))
	if !x.worker.peers.absent(try.Worker, alive, x.store.Reconnected()) {
		return false, nil
	}
	heard, err := x.store.Heard(x.worker.life, try.Worker) // it may have started since the last heartbeat
	return !heard, err
}
