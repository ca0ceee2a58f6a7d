package worker

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// execution is one delivery of a call, from its arrival until it is acknowledged or handed back.
type execution struct {
	*station
	store    *store.Store
	delivery store.Delivery
	call     *store.Call
	id       string
	arrived  time.Time
	// earlier counts the call's deliveries before this one.
	earlier int
	// inherited is the last event of a try from before this delivery, if there was one. began is when the first try began.
	inherited *store.Event
	began     time.Time

	// ctx ends when the chain should stop, with the reason as its cause.
	ctx       context.Context
	interrupt context.CancelCauseFunc

	// trying lets one try run at a time, and guards the fields below it.
	trying    sync.Mutex
	last      *store.Event
	tried     *outcome // of the latest try
	triedArgs json.RawMessage
	spent     bool  // no other try may follow it
	halted    error // why no more may be written

	mu         sync.Mutex
	inTry      bool
	handedOver bool // the slot now belongs to the stuck tries
	stuckTries int
}

// errNotYet leaves a call for a later delivery.
type errNotYet struct{ delay time.Duration }

func (errNotYet) Error() string { return "the call is left for a later delivery" }

// handle sees a delivery through, and answers the broker.
func (s *station) handle(d store.Delivery) {
	w := s.worker
	x := &execution{station: s, store: w.store, delivery: d, arrived: time.Now(), last: &store.Event{}}
	defer x.freeSlot()
	call, earlier, err := d.Call()
	if err == nil {
		x.call, x.id, x.earlier = call, call.IdempotencyKey(), earlier
		err = x.execute()
	}
	switch later, isLater := errors.AsType[errNotYet](err); {
	case err == nil:
		d.Ack()
	case isLater:
		d.HandBack(later.delay)
	case x.call == nil && errors.Is(err, store.ErrDamaged):
		w.log.Error().Err(err).Str("tool", s.spec.Name).Msg("dropping a message that is no call")
		d.Ack()
	default:
		w.log.Error().Err(err).Str("tool", s.spec.Name).Msg("handing back a call")
		d.HandBack(x.lease())
	}
}

// execute returns nil once the call has its result, from whichever writer.
func (x *execution) execute() error {
	x.ctx, x.interrupt = context.WithCancelCause(x.worker.life)
	defer x.interrupt(nil)
	if !x.worker.running.add(x) {
		return errNotYet{x.lease() / 2}
	}
	defer x.worker.running.remove(x)
	if x.worker.draining.Load() {
		return errNotYet{}
	}
	if obstacle := x.findObstacle(x.worker.life, 0); obstacle != nil {
		x.setObstacle(obstacle)
		return errNotYet{}
	}
	// The call is in hand by now, so a cancellation is either found here or interrupts it.
	cancelled, err := x.worker.cancels.covers(x.worker.life, x.store, x.call)
	if cancelled {
		_, _, err = x.store.End(x.worker.life, x.call, store.ErrCancelled)
	}
	if cancelled || err != nil {
		return err
	}
	// Otherwise the first write is the check. A call that was cancelled should not use up a rate.
	if x.earlier > 0 || x.call.Approved || x.spec.Rate.Count > 0 || x.inHistory.Load() {
		err = x.takeOver()
		x.inHistory.Store(x.last != nil && x.last.Finished())
	}
	if err == nil && !x.last.Finished() {
		err = x.answer()
	}
	if !errors.Is(err, store.ErrLost) {
		return err
	}
	x.inHistory.Store(true)
	return x.yield()
}

// yield follows a lost write: the call is finished, or is another's for now.
func (x *execution) yield() error {
	last, err := x.store.Last(x.worker.life, x.call)
	switch {
	case err != nil:
		return err
	case last.Type == "": // its log has gone since it was read, so it was finished and trimmed
		return nil
	case x.tried != nil && x.tried.err == nil:
		x.note(x.tried)
	}
	if !last.Finished() {
		return errNotYet{x.lease() / 4}
	}
	return nil
}

// write appends an event. Once one write has failed so does every other, and the chain is interrupted.
func (x *execution) write(event protocol.Event) error {
	if x.halted != nil {
		return x.halted
	}
	event.Worker = x.worker.identity.ID
	next, err := x.store.Append(x.worker.life, x.call, x.last, event)
	for errors.Is(err, store.ErrFull) && x.worker.tick(nil) { // a result in hand is worth the wait
		x.worker.log.Error().Err(err).Str("key", string(x.call.Key)).Msg("the broker is out of space")
		next, err = x.store.Append(x.worker.life, x.call, x.last, event)
	}
	switch {
	case err == nil:
		if x.last = next; next.Finished() && x.worker.config.OnResult != nil {
			x.worker.config.OnResult(*next.Result)
		}
	case !errors.Is(err, store.ErrNotJSON):
		x.halted = err
		x.interrupt(errEnded)
	}
	return err
}

// drain interrupts the call unless a try is under way, or has succeeded.
func (x *execution) drain() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.inTry {
		x.interrupt(errStopping)
	}
}

func (x *execution) setInTry(inTry bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.inTry = inTry
}

func (x *execution) lease() time.Duration { return x.store.Settings().Lease }
