package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// execution is one delivery of a call, from its arrival until it is acknowledged or handed back.
type execution struct {
	*toolRunner
	delivery store.Delivery
	// id is the call's idempotency key. Other goroutines read it and run, as loading the call rewrites its fields.
	id, run string
	// inHand says that it is among the worker's running calls.
	inHand bool
	span   tracing.Span
	gate   gate
	first  firstTry
}

// errNotYet leaves a call for a later delivery.
type errNotYet struct{ delay time.Duration }

func (errNotYet) Error() string { return "the call is left for a later delivery" }

var (
	// errToAnswer says that the call is this worker's to answer now, and errToTry that its first try is ready to run.
	errToAnswer = errors.New("the call is yet to be answered")
	errToTry    = errors.New("the call is yet to be tried")
	errExited   = errors.New("a middleware, a check or a hook ended its goroutine")
)

// handle sees a delivery through, which has a slot and is counted as running. It gives both up, and answers the broker.
// If the tool will not stop, another goroutine does that while handle still waits for it.
func (s *toolRunner) handle(d store.Delivery) {
	call, earlier, err := d.Call()
	if err != nil {
		s.refuse(d, err)
		return
	}
	x := s.newExecution(d, call, earlier)
	x.settleAfter(func() error {
		if err := x.examine(); !errors.Is(err, errToAnswer) {
			return err
		}
		return x.answer()
	})
	if t := x.first.try; t != nil {
		t.run(func(o *outcome) {
			x.settleAfter(func() error { return x.goOnFrom(t.finish(o), t.args) })
		})
	}
}

// settleAfter settles once work has ended, however it does, unless it returns errToTry. The user's own code runs in it.
func (x *execution) settleAfter(work func() error) {
	err := errExited
	defer func() {
		if value := recover(); value != nil {
			err = x.panicked(x.gate.log.call.Key, value, nil)
		}
		if !errors.Is(err, errToTry) {
			x.settle(err)
		}
	}()
	err = work()
}

// refuse ends a delivery that cannot be read.
func (s *toolRunner) refuse(d store.Delivery, err error) {
	if errors.Is(err, store.ErrDamaged) {
		s.worker.log.Error().Err(err).Str("tool", s.spec.Name).Msg("dropping a message that is no call")
		err = nil
	}
	s.tellBroker(d, err)
	s.puller.Load().Release()
	s.worker.running.letGo(d)
}

func (s *toolRunner) tellBroker(d store.Delivery, err error) {
	switch later, isLater := errors.AsType[errNotYet](err); {
	case err == nil:
		d.Ack()
	case isLater:
		d.HandBack(later.delay)
	default:
		s.worker.log.Error().Err(err).Str("tool", s.spec.Name).Msg("handing back a call")
		d.HandBack(s.worker.lease())
	}
}

func (s *toolRunner) newExecution(d store.Delivery, call *store.Call, earlier int) *execution {
	x := &execution{toolRunner: s, delivery: d, id: call.IdempotencyKey(), run: call.Key.Run()}
	g, log := &x.gate, &x.gate.log
	g.toolRunner, g.slot.runner, g.earlier = s, s, earlier
	g.ctx, log.interrupt = context.WithCancelCause(s.worker.life)
	log.worker, log.call, log.last, log.arrived, log.asker.Spec = s.worker, call, store.NoEvent, time.Now(), s.spec
	return x
}

// settle ends the execution. err is nil if the call has its result, from whichever writer.
func (x *execution) settle(err error) {
	w, g := x.worker, &x.gate
	x.span.EndCall(g.log.last.Result)
	g.leaveSession()
	if errors.Is(err, store.ErrLost) {
		x.readsLogFirst.Store(true)
		err = x.yield()
	}
	if x.inHand {
		g.slot.holdFleetPlace() // while the call is in hand, heartbeats keep its delivery
		w.running.remove(x)
	}
	if deferred, ok := errors.AsType[*deferral](err); ok {
		x.handBack(deferred)
	} else {
		x.tellBroker(x.delivery, err)
	}
	g.freeRoom()
	g.log.interrupt(nil)
	g.slot.free()
	w.running.letGo(x.delivery)
}

// examine takes the call in hand, and deals with it unless that needs the tool's chain: then it returns errToAnswer.
func (x *execution) examine() error {
	w, log := x.worker, &x.gate.log
	if x.inHand = w.running.add(x); !x.inHand {
		return errNotYet{w.lease() / 2}
	}
	if w.draining.Load() && (x.delivery.Assignment == nil || w.sessions.isClosed()) {
		return errNotYet{}
	}
	if obstacle := x.findObstacle(w.life, 0); obstacle != nil {
		x.setObstacle(obstacle)
		return errNotYet{}
	}
	// The call is in hand by now, so a cancellation is either found here or interrupts it.
	cancelled, err := w.cancels.covers(w.life, w.store, log.call)
	if cancelled {
		_, err = w.store.End(w.life, log.call, store.ErrCancelled)
	}
	if cancelled || err != nil {
		return err
	}
	if barred, err := x.endIfTrimmedBefore(); barred || err != nil {
		return err
	}
	// A new call's log is taken to be empty, and the first write checks that. One with a rate is
	// read first, so that it does not use up the rate if it has ended.
	if x.gate.earlier > 0 || log.call.Approved || log.call.Logged || x.spec.Rate.Count > 0 || x.readsLogFirst.Load() {
		if err := log.read(); err != nil {
			return err
		}
		x.readsLogFirst.Store(log.last.Finished())
	}
	return x.advance()
}

// endIfTrimmedBefore ends a call that may repeat one which ran and was trimmed while it was on its way.
func (x *execution) endIfTrimmedBefore() (bool, error) {
	w, log := x.worker, &x.gate.log
	bar, err := w.store.Receipts.Bar(w.life, log.call)
	if err != nil || bar == nil {
		return false, err
	}
	if err := log.read(); err != nil || log.last.Try > 0 || log.last.Finished() {
		return false, err
	}
	return true, log.fail(bar)
}

// advance does what the lifecycle says of the call.
func (x *execution) advance() error {
	w, log := x.worker, &x.gate.log
	gone, err := x.holderGone()
	if err != nil {
		return err
	}
	log.asker.HolderGone = gone
	switch step := log.next(); {
	case step.Action == lifecycle.Done:
		return nil
	case step.Action == lifecycle.Wait && log.last.Type == protocol.EventParked:
		return x.gate.deferParked()
	case step.Action == lifecycle.Wait && step.Until.IsZero():
		return errNotYet{x.holderCheckDelay()}
	case step.Action == lifecycle.Wait && w.scheduling() && step.Until.Sub(w.store.Now()) > handback.LongCoolOff:
		return x.gate.deferFor(protocol.WaitsForRetry, step.Until.Sub(w.store.Now()))
	case step.Action == lifecycle.Wait:
		return errNotYet{step.Until.Sub(w.store.Now())}
	case step.Action == lifecycle.TakeOver:
		return x.takeOver(step.Event)
	case step.Action == lifecycle.Finish && w.store.Now().After(log.call.Due()):
		return log.fail(step.Error)
	case step.Action == lifecycle.Run && x.needsRelease():
		return x.gate.deferFor(protocol.WaitsForShare, 0)
	case step.Action == lifecycle.Run && log.inherited != nil && log.inherited.Worker == w.identity.ID &&
		x.gate.earlier < passesPerTry*log.last.Try && x.betterElsewhere(x.gate.ctx, log.last.Error, w.store.Now().Sub(log.last.Time)):
		return errNotYet{passDelay}
	case step.Action == lifecycle.Run && x.host != nil:
		return x.enterSession()
	case step.Action == lifecycle.Run:
		return errToAnswer
	case step.Action == lifecycle.Finish:
		// The chain runs even if no try may, to log the outcome and to invalidate what an earlier try changed.
		return errToAnswer
	}
	return fmt.Errorf("call %s is in a state that is not understood: %w", log.call.Key, store.ErrNewer)
}

// takeOver stores that the last try has failed with its worker, and goes on from there.
func (x *execution) takeOver(failed *protocol.Event) error {
	w, log := x.worker, &x.gate.log
	w.log.Warn().Str("tool", x.spec.Name).Str("key", string(log.call.Key)).Str("from", log.last.Worker).Msg("taking over a call")
	if err := log.write(*failed); err != nil {
		return err
	}
	return x.advance()
}

// yield follows a lost write: the call is finished, or is another worker's for now.
func (x *execution) yield() error {
	last, err := x.worker.store.Events.Last(x.worker.life, x.gate.log.call)
	switch tried := x.gate.tried; {
	case err != nil:
		return err
	case last.Type == "": // its log has gone since it was read, so it was finished and trimmed
		return nil
	case tried != nil && tried.err == nil:
		x.gate.noteLate(tried)
	}
	if !last.Finished() {
		return errNotYet{x.worker.lease() / 4}
	}
	return nil
}
