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

var errChainReturned = protocol.Errorf(protocol.KindCancelled, "a middleware stopped waiting for it")

// firstTry is a try that is made ahead of the chain, and what the chain needs if it fails.
//
// A chain waits for its try on a deep stack, and the tool needs a goroutine beside it, in case it will not stop.
// That would be most of a call's memory. So where no step but the check of the arguments comes before the first try,
// the delivery's own goroutine makes it. The chain runs only if it fails, and gets that failure from the gate.
type firstTry struct {
	*try
	chainCtx context.Context
	began    time.Time
}

// answer runs the call's chain and stores its result, or else sets x.first and returns errToTry.
func (x *execution) answer() error {
	w, g, call := x.worker, &x.gate, x.gate.log.call
	if err := w.store.Calls.Load(w.life, call); errors.Is(err, store.ErrDamaged) {
		return g.log.fail(err)
	} else if err != nil {
		return err
	}
	ctx, span := tracing.Process(tracing.Continue(g.ctx, call.Trace), w.identity.ID, &call.Call)
	x.span = span
	began := time.Now()
	g.deadline = began.Add(call.Due().Sub(w.store.Now()))
	if !x.triesAhead {
		return x.runChain(ctx, call.Args, x.checkArgs)
	}
	checked := call.Call
	if crash, err := x.checkAhead(&checked); crash != nil {
		return x.conclude(crash)
	} else if err != nil {
		return x.runChain(ctx, call.Args, func(json.RawMessage) (json.RawMessage, error) { return nil, err })
	}
	t, instead := g.open(ctx, &checked)
	if x.first = (firstTry{t, ctx, began}); instead != nil {
		return x.goOnFrom(instead, checked.Args)
	}
	return errToTry
}

// checkAhead replaces call's arguments with the checked ones. crash is the result if the check panics.
func (x *execution) checkAhead(call *protocol.Call) (crash *protocol.Result, err error) {
	defer func() {
		if value := recover(); value != nil {
			crash = new(protocol.Failure(*call, x.panicked(call.Key, value, nil), 0))
		}
	}()
	call.Args, err = x.checkArgs(call.Args)
	return nil, err
}

// goOnFrom answers a call whose first try, with args, had this outcome.
func (x *execution) goOnFrom(o *outcome, args json.RawMessage) error {
	x.gate.ranAhead = time.Since(x.first.began)
	if o.err == nil {
		return x.succeed(&o.result)
	}
	x.gate.ahead = o
	return x.runChain(x.first.chainCtx, args, nil)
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

// runChain stores the chain's result. check is nil if args have been checked.
func (x *execution) runChain(ctx context.Context, args json.RawMessage, check func(json.RawMessage) (json.RawMessage, error)) error {
	g := &x.gate
	ctx, cancel := context.WithDeadlineCause(context.WithValue(ctx, handback.Key{}, g), g.deadline, g.log.overdue())
	defer cancel()
	var result protocol.Result
	x.callHandler(ctx, args, check, &result)
	return x.conclude(&result)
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
