package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxErrorBytes bounds each text of a stored error.
const maxErrorBytes = 16 << 10

type executionKey struct{}

// outcome is how a try ended.
type outcome struct {
	result protocol.Result
	err    *protocol.Error
}

// gate is the innermost handler of every chain, and the only way to a tool.
func gate(ctx context.Context, req middleware.Request) (result protocol.Result, _ error) {
	x, ok := ctx.Value(executionKey{}).(*execution)
	if !ok {
		return protocol.Result{}, errors.New("a middleware must pass on its context, or one derived from it")
	}
	x.trying.Lock()
	defer x.trying.Unlock()
	o := x.pass(ctx, &req.Call)
	result = o.result.For(x.call.Call)
	if result.Attempts = x.last.Try; o.err != nil {
		return result, new(*o.err) // a copy, as the chain may change it
	}
	result.Status = protocol.StatusOK
	return result, nil
}

// pass makes a try if one is allowed. Where only a repeat is forbidden, it gives the last try's outcome again.
func (x *execution) pass(ctx context.Context, call *protocol.Call) *outcome {
	if x.spent {
		return x.tried
	}
	if x.spec.Approval && !x.call.Approved {
		return &outcome{err: protocol.Errorf(protocol.KindDenied, "it needs approval, and was queued before it did: call it again")}
	}
	// A middleware that tries other arguments would lose its place in a move.
	repeating := x.tried != nil && bytes.Equal(call.Args, x.triedArgs)
	if x.openToAnotherTry() && (x.tool.Ready() != nil || repeating && x.betterElsewhere(x.tried.err)) {
		x.interrupt(errMoving)
	}
	x.setInTry(true)
	if x.worker.draining.Load() {
		x.interrupt(errStopping)
	}
	if cause := x.interrupted(ctx); cause != nil {
		return &outcome{err: cause}
	}
	if err := x.start(); err != nil {
		return &outcome{err: errEnded}
	}
	ctx, span := tracing.Try(ctx, *call, x.last.Try)
	o := x.try(ctx, call)
	span.EndTry(o.result, o.err)
	if o.err != nil {
		o.err = x.recordFailure(*o.err)
	}
	x.triedArgs = call.Args
	x.tried, x.spent = o, !x.repeatable(o.err) || x.last.Try >= x.spec.Retry.Attempts
	return o
}

// start claims the next try.
func (x *execution) start() error {
	first := x.last.Seq == 0
	err := x.write(protocol.Event{Type: protocol.EventStarted, Try: x.last.Try + 1, Effect: x.spec.Effect, Version: x.spec.Version})
	if err != nil || !first {
		return err
	}
	// While this worker was frozen, the call may have been finished and trimmed, log and all.
	trimmed, err := x.store.Trimmed(x.worker.life, x.call)
	if trimmed {
		err = cmp.Or(x.write(store.Forgotten(x.call).Event), store.ErrLost)
	}
	if x.halted = err; err != nil {
		x.interrupt(errEnded)
	}
	return err
}

func (x *execution) recordFailure(failure protocol.Error) *protocol.Error {
	failure.Message, failure.Detail = clip(failure.Message), clip(failure.Detail)
	err := &failure
	if cutShort(err) && !x.repeatable(err) {
		err = store.Unknown(err)
	}
	// If the write fails, the chain is interrupted.
	_ = x.write(protocol.Event{Type: protocol.EventFailed, Try: x.last.Try, Error: err, Repeatable: x.repeatable(err)})
	if x.openToAnotherTry() {
		if x.setInTry(false); x.worker.draining.Load() {
			x.interrupt(errStopping)
		}
	}
	return err
}

// repeatable reports whether another try is safe after one that ended with err, which is nil for a success.
func (x *execution) repeatable(err *protocol.Error) bool {
	return x.spec.Effect.Repeatable() || err != nil && err.NoEffect
}

// cutShort reports whether an error leaves open how far the tool got.
func cutShort(err *protocol.Error) bool {
	return err.Kind == protocol.KindTimeout || err.Kind == protocol.KindUnavailable || err.Kind == protocol.KindCancelled
}

// interrupted returns why the chain should stop, even if a middleware has detached its context.
func (x *execution) interrupted(ctx context.Context) *protocol.Error {
	cause := cmp.Or(context.Cause(x.ctx), context.Cause(ctx))
	switch {
	case cause != nil:
		return protocol.Classify(cause)
	case x.store.Now().After(x.call.Due()):
		return store.Overdue(x.call)
	}
	return nil
}

func clip(text string) string {
	if len(text) <= maxErrorBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxErrorBytes], "") + " [cut]"
}
