package worker

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/calllog"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var (
	errChainReturned = protocol.Errorf(protocol.KindCancelled, "a middleware stopped waiting for it")
	errChainExited   = errors.New("a middleware ended its goroutine")
)

// answer runs the call's tries and its chain, stores the result, and settles.
//
// A chain waits for its try on a deep stack, and the tool needs a goroutine beside it, in case it will not stop.
// That would be most of a call's memory. So where no step but the check of the arguments comes before the first try,
// that try is made ahead of the chain, on this goroutine. The chain runs only if it fails, and gets that failure from the gate.
func (x *execution) answer() {
	w, g, call := x.worker, &x.gate, x.gate.log.call
	if err := w.store.Calls.Load(w.life, call); errors.Is(err, store.ErrDamaged) {
		x.settle(g.log.fail(err))
		return
	} else if err != nil {
		x.settle(err)
		return
	}
	ctx, span := tracing.Process(tracing.Continue(g.ctx, call.Trace), w.identity.ID, &call.Call)
	x.span = span
	began := time.Now()
	g.deadline = began.Add(call.Due().Sub(w.store.Now()))
	first, ok := x.checkAhead()
	if !ok {
		x.runChain(ctx, call.Args, x.checkArgs)
		return
	}
	checked := first.Args
	g.pass(ctx, &first, (*try).run, func(o *outcome) {
		if g.ranAhead = time.Since(began); o.err == nil {
			x.settle(x.succeed(&o.result))
			return
		}
		g.ahead = o
		x.runChain(ctx, checked, nil)
	})
}

// succeed does what the standard chain would with a try's success, and stores it.
func (x *execution) succeed(result *protocol.Result) error {
	log := &x.gate.log
	result.Attempts = log.last.Try
	calllog.Write(&x.worker.config.Log, &log.call.Call, result, nil, x.gate.ranAhead)
	x.gate.leaveSession() // before the result, which lets the next call in
	if log.halted != nil {
		return log.halted
	}
	return log.finish(result)
}

// checkAhead returns the call with its arguments checked, if its first try can be made ahead of the chain.
// A check that fails or panics is left for the chain to repeat and report.
func (x *execution) checkAhead() (call protocol.Call, ok bool) {
	if !x.triesAhead {
		return call, false
	}
	defer func() { _ = recover() }()
	var err error
	call = x.gate.log.call.Call
	call.Args, err = x.checkArgs(call.Args)
	return call, err == nil
}

// runChain concludes and settles, however the chain ends.
func (x *execution) runChain(ctx context.Context, args json.RawMessage, check func(json.RawMessage) (json.RawMessage, error)) {
	settled := errChainExited
	defer func() { x.settle(settled) }()
	g := &x.gate
	ctx, cancel := context.WithDeadlineCause(context.WithValue(ctx, handback.Key{}, g), g.deadline, g.log.overdue())
	defer cancel()
	var result protocol.Result
	x.callHandler(ctx, args, check, &result)
	settled = x.conclude(&result)
}

// callHandler sets result, even if the chain panics.
func (x *execution) callHandler(ctx context.Context, args json.RawMessage, check func(json.RawMessage) (json.RawMessage, error), result *protocol.Result) {
	var err error
	call := &x.gate.log.call.Call
	defer func() {
		if value := recover(); value != nil {
			err = x.panicked(call.Key, value, nil)
		}
		*result = protocol.Complete(*call, *result, err)
	}()
	var req middleware.Request
	req.Call, req.Spec, req.Pool, req.Workers, req.CheckArgs = *call, x.spec, x.worker.store.Pool(), int(x.sharers.Load()), check
	req.Call.Args = args
	req.Spec.Retry.Attempts += x.gate.log.last.Drained
	*result, err = x.handler(ctx, req)
}

// conclude stores the chain's result, unless the call is to go on elsewhere or later.
func (x *execution) conclude(result *protocol.Result) error {
	w, g, log := x.worker, &x.gate, &x.gate.log
	cause := context.Cause(g.ctx)
	leaving := errors.Is(cause, errStopping) || errors.Is(cause, errMoving)
	log.interrupt(errChainReturned) // a middleware may have left a try running
	g.mu.Lock()
	defer g.mu.Unlock()
	g.leaveSession() // before the result, which lets the next call in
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
	return log.finish(result)
}
