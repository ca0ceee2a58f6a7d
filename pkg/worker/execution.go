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
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// execution is one delivery of a call, from its arrival until it is acknowledged or handed back.
type execution struct {
	*toolRunner
	delivery store.Delivery
	// id is the call's idempotency key. Other goroutines read it and run, as loading the call rewrites its fields.
	id, run string
	gate    gate
}

// errNotYet leaves a call for a later delivery.
type errNotYet struct{ delay time.Duration }

func (errNotYet) Error() string { return "the call is left for a later delivery" }

var errChainReturned = protocol.Errorf(protocol.KindCancelled, "a middleware stopped waiting for it")

// handle sees a delivery through, and answers the broker.
func (s *toolRunner) handle(d store.Delivery) {
	w := s.worker
	slot := &slot{runner: s}
	defer slot.free()
	call, earlier, err := d.Call()
	if errors.Is(err, store.ErrDamaged) {
		w.log.Error().Err(err).Str("tool", s.spec.Name).Msg("dropping a message that is no call")
		d.Ack()
		return
	}
	if err == nil {
		x := s.newExecution(d, call, earlier, slot)
		defer x.gate.log.interrupt(nil)
		defer x.gate.freeRoom()
		err = x.execute()
		if deferred, ok := errors.AsType[*deferral](err); ok {
			x.handBack(deferred)
			return
		}
	}
	switch later, isLater := errors.AsType[errNotYet](err); {
	case err == nil:
		d.Ack()
	case isLater:
		d.HandBack(later.delay)
	default:
		w.log.Error().Err(err).Str("tool", s.spec.Name).Msg("handing back a call")
		d.HandBack(w.lease())
	}
}

func (s *toolRunner) newExecution(d store.Delivery, call *store.Call, earlier int, slot *slot) *execution {
	ctx, interrupt := context.WithCancelCause(s.worker.life)
	log := &callLog{worker: s.worker, call: call, last: &store.Event{}, arrived: time.Now(), interrupt: interrupt}
	log.asker.Spec = s.spec
	x := &execution{toolRunner: s, delivery: d, id: call.IdempotencyKey(), run: call.Key.Run()}
	x.gate = gate{toolRunner: s, ctx: ctx, log: log, slot: slot, earlier: earlier}
	return x
}

// execute returns nil once the call has its result, from whichever writer.
func (x *execution) execute() error {
	w, log := x.worker, x.gate.log
	if !w.running.add(x) {
		return errNotYet{w.lease() / 2}
	}
	defer w.running.remove(x)
	defer x.gate.slot.holdFleetPlace() // while the call is in hand, heartbeats keep its delivery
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
	if err := x.advance(); !errors.Is(err, store.ErrLost) {
		return err
	}
	x.readsLogFirst.Store(true)
	return x.yield()
}

// endIfTrimmedBefore ends a call that may repeat one which ran and was trimmed while it was on its way.
func (x *execution) endIfTrimmedBefore() (bool, error) {
	w, log := x.worker, x.gate.log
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
	w, log := x.worker, x.gate.log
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
		x.gate.earlier < passesPerTry*log.last.Try && x.betterElsewhere(x.gate.ctx, log.last.Error):
		return errNotYet{passDelay}
	case step.Action == lifecycle.Run:
		return x.answerInSession()
	case step.Action == lifecycle.Finish:
		// The chain runs even if no try may, to log the outcome and to invalidate what an earlier try changed.
		return x.answer()
	}
	return fmt.Errorf("call %s is in a state that is not understood: %w", log.call.Key, store.ErrNewer)
}

// takeOver stores that the last try has failed with its worker, and goes on from there.
func (x *execution) takeOver(failed *protocol.Event) error {
	w, log := x.worker, x.gate.log
	w.log.Warn().Str("tool", x.spec.Name).Str("key", string(log.call.Key)).Str("from", log.last.Worker).Msg("taking over a call")
	if err := log.write(*failed); err != nil {
		return err
	}
	return x.advance()
}

// answer runs the middleware chain, and stores its result.
//
// What is on the stack while a tool runs is kept for every call in flight, and a stack grows by doubling.
// So the functions from handle down to try leave the work before and after the tool to others, which return.
func (x *execution) answer() error {
	w, g, log := x.worker, &x.gate, x.gate.log
	if err := w.store.Calls.Load(w.life, log.call); errors.Is(err, store.ErrDamaged) {
		return log.fail(err)
	} else if err != nil {
		return err
	}
	ctx, span := tracing.Process(tracing.Continue(g.ctx, log.call.Trace), w.identity.ID, &log.call.Call)
	defer func() { span.EndCall(log.last.Result) }()
	g.deadline = time.Now().Add(log.call.Due().Sub(w.store.Now()))
	ctx, cancel := context.WithDeadlineCause(context.WithValue(ctx, handback.Key{}, g), g.deadline, log.overdue())
	defer cancel()
	var result protocol.Result
	x.runChain(ctx, &result)
	return x.conclude(&result)
}

// conclude stores the chain's result, unless the call is to go on elsewhere or later.
func (x *execution) conclude(result *protocol.Result) error {
	w, g, log := x.worker, &x.gate, x.gate.log
	cause := context.Cause(g.ctx)
	leaving := errors.Is(cause, errStopping) || errors.Is(cause, errMoving)
	log.interrupt(errChainReturned) // a middleware may have left a try running
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.session != nil { // before the result, which lets the next call in
		g.leaveSession()
	}
	if log.halted != nil {
		return log.halted
	}
	if log.last.Type == protocol.EventParked {
		return g.deferParked()
	}
	if _, deferred := errors.AsType[*deferral](cause); deferred && lifecycle.HasTriesLeft(log.last.Event, g.spec) {
		return cause // even if a middleware has made an answer of the interruption
	}
	if result.Cache == protocol.CacheHit {
		x.speed.end(x.speed.begin()) // it spent no time in the tool
	}
	if leaving && result.Status == protocol.StatusError && lifecycle.HasTriesLeft(g.log.last.Event, g.spec) {
		return errNotYet{}
	}
	if refusal := result.Error; refusal != nil && refusal.Kind == protocol.KindInvalidArgs && g.tried == nil && x.host == nil && x.peerMayAccept(log.call.Call) {
		slower := max(x.gate.earlier-schemaPasses, 1) // after so many passes, the peer must be busy
		return errNotYet{min(time.Duration(slower)*passDelay, w.lease()/4)}
	}
	if truth := lifecycle.Overrule(log.last.Event, result.Error); truth != nil {
		return log.fail(truth)
	}
	return log.finish(*result)
}

// runChain sets result, however the chain ends.
func (x *execution) runChain(ctx context.Context, result *protocol.Result) {
	var err error
	call := &x.gate.log.call.Call
	defer func() {
		if value := recover(); value != nil {
			err = x.panicked(call.Key, value, nil)
		}
		*result = protocol.Complete(*call, *result, err)
	}()
	var req middleware.Request
	req.Call, req.Spec, req.Pool, req.Workers, req.CheckArgs = *call, x.spec, x.worker.store.Pool(), int(x.sharers.Load()), x.checkArgs
	req.Spec.Retry.Attempts += x.gate.log.last.Drained
	*result, err = x.handler(ctx, req)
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
