package worker

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// answer runs the chain, and stores its result.
func (x *execution) answer() error {
	left := x.call.Due().Sub(x.store.Now())
	if left <= 0 {
		return x.finish(protocol.Failure(x.call.Call, store.Verdict(x.last, store.Overdue(x.call)), x.last.Try))
	}
	if err := x.store.LoadCall(x.worker.life, x.call); errors.Is(err, store.ErrDamaged) {
		return x.finish(protocol.Failure(x.call.Call, err, x.last.Try))
	} else if err != nil {
		return err
	}
	ctx, span := tracing.Process(tracing.Continue(x.ctx, x.call.Trace), x.worker.identity.ID, x.call.Call)
	defer func() { span.EndCall(x.last.Result) }()
	ctx, cancel := context.WithTimeoutCause(context.WithValue(ctx, executionKey{}, x), left, store.Overdue(x.call))
	defer cancel()
	result := x.runChain(ctx)

	cause := context.Cause(x.ctx)
	leaving := errors.Is(cause, errStopping) || errors.Is(cause, errMoving)
	x.interrupt(errChainReturned) // a middleware may have left a try running
	x.trying.Lock()
	defer x.trying.Unlock()
	if x.halted != nil {
		return x.halted
	}
	if leaving && result.Status == protocol.StatusError && x.openToAnotherTry() {
		return errNotYet{}
	}
	return x.finish(x.truthful(result))
}

var errChainReturned = protocol.Errorf(protocol.KindCancelled, "a middleware stopped waiting for it")

func (x *execution) runChain(ctx context.Context) (result protocol.Result) {
	call := x.call.Call
	defer func() {
		if value := recover(); value != nil {
			result = protocol.Failure(call, x.panicked(value), 0)
		}
	}()
	result, err := x.handler(ctx, middleware.Request{
		Call: call, Spec: x.spec, Pool: x.store.Pool(), Workers: int(x.sharers.Load()), CheckArgs: x.tool.CheckArgs,
	})
	return protocol.Complete(call, result, err)
}

func (x *execution) openToAnotherTry() bool {
	if x.last.Type == protocol.EventFailed {
		return x.last.Repeatable && x.spec.Retries(x.last.Try, x.last.Error)
	}
	return x.last.Type != protocol.EventStarted
}

// truthful overrules a chain whose result would hide that a side effect may have happened.
// The chain may reword the error, but not the warning around it, which is all that a model sees.
func (x *execution) truthful(result protocol.Result) protocol.Result {
	truth := result.Error
	switch unknown := x.last.Type == protocol.EventFailed && x.last.Error.Kind == protocol.KindOutcomeUnknown; {
	case unknown && (truth == nil || truth.Kind != protocol.KindOutcomeUnknown):
		truth = x.last.Error
	case unknown:
	case truth == nil || !cutShort(truth):
		return result
	default:
		if truth = store.Verdict(x.last, truth); truth.Kind == result.Error.Kind {
			return result
		}
	}
	return protocol.Failure(x.call.Call, truth, x.last.Try)
}

// finish stores the call's result.
func (x *execution) finish(result protocol.Result) error {
	err := x.checkSize(result)
	if err == nil {
		err = x.write(protocol.Event{Type: protocol.EventFinished, Try: x.last.Try, Result: x.stamp(result)})
		if !errors.Is(err, store.ErrNotJSON) {
			return err
		}
	}
	result = protocol.Failure(x.call.Call, protocol.Errorf(protocol.KindBadOutput, "its result cannot be stored: %w", err), x.last.Try)
	return x.write(protocol.Event{Type: protocol.EventFinished, Try: x.last.Try, Result: x.stamp(result)})
}

func (x *execution) stamp(result protocol.Result) *protocol.Result {
	ran := time.Since(x.arrived)
	result = result.For(x.call.Call)
	result.State, result.Attempts, result.Worker = "", x.last.Try, x.worker.identity.ID
	if earlier := x.inherited; earlier != nil { // the call left the queue with the first try
		ran = x.store.Now().Sub(x.began)
		if earlier.Try == x.last.Try {
			result.Worker = earlier.Worker
		}
	}
	result.QueuedMS, result.RanMS = protocol.Milliseconds(x.store.Now().Sub(x.call.Queued)-ran), protocol.Milliseconds(ran)
	return &result
}

// checkSize counts Content or Value, whichever is longer, as one usually repeats the other.
// An error passes, so that it never loses its kind.
func (x *execution) checkSize(result protocol.Result) error {
	size := max(len(result.Content), len(result.Value)) + len(result.Artifact)
	for _, part := range result.Parts {
		size += len(part.Data)
	}
	if limit := x.store.Settings().MaxBodyBytes; size > limit && result.Error == nil {
		return protocol.Errorf(protocol.KindBadOutput, "the result takes %d bytes, and the pool's limit is %d: ask for less", size, limit)
	}
	return nil
}
