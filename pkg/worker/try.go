package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// stopGrace is how long an interrupted tool has to clean up, and to say that it had no effect.
	stopGrace = 100 * time.Millisecond
	// progressEvery is the least time between two of a try's reports. Others are dropped.
	progressEvery = 50 * time.Millisecond
)

// try runs the tool once, and returns on time whether or not the tool does.
func (x *execution) try(ctx context.Context, call *protocol.Call) *outcome {
	if cause := x.interrupted(ctx); cause != nil { // while the claim was being stored
		cause.NoEffect = true
		return &outcome{err: cause}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, x.spec.Timeout, x.timedOut)
	defer cancel()
	ctx = tools.WithProgress(tools.WithCall(ctx, tools.Call{Call: *call, Attempt: x.last.Try}), x.reporter())

	answered, abandoned := make(chan *outcome), make(chan struct{})
	done := func(o *outcome) {
		select {
		case answered <- o:
		case <-abandoned:
			x.note(o)
			x.unstick()
		}
	}
	arguments := call.Args
	x.worker.tries.Go(func() { x.invoke(ctx, arguments, done) })
	select {
	case o := <-answered:
		if cause := x.interrupted(ctx); cause != nil {
			return x.overrule(o, cause)
		}
		return o
	case <-ctx.Done():
	case <-x.ctx.Done():
	}
	cause := x.interrupted(ctx)
	cancel()
	select {
	case o := <-answered:
		return x.overrule(o, cause)
	case <-time.After(stopGrace):
		x.stick()
		close(abandoned)
		return &outcome{err: cause}
	}
}

// invoke calls done exactly once, however the tool ends.
func (x *execution) invoke(ctx context.Context, arguments json.RawMessage, done func(*outcome)) {
	o := &outcome{}
	returned := false
	defer func() {
		if !returned {
			o.err = x.panicked(cmp.Or[any](recover(), "runtime.Goexit"))
			if !x.spec.Effect.Repeatable() {
				o.err = store.Unknown(o.err)
			}
		}
		done(o)
	}()
	result, err := x.tool.Run(ctx, arguments)
	if err == nil {
		err = x.checkSize(result)
	}
	if err != nil {
		o.err = protocol.Classify(err)
	} else {
		o.result = result
	}
	returned = true
}

// panicked keeps a panic's details for the log and the history.
func (x *execution) panicked(value any) *protocol.Error {
	detail := fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack())
	x.worker.log.Error().Str("tool", x.spec.Name).Str("key", string(x.call.Key)).Str("detail", detail).Msg("panic")
	return &protocol.Error{Kind: protocol.KindFailed, Message: "it crashed with an internal error", Detail: detail}
}

// overrule ends a try with cause, though the tool has answered since.
func (x *execution) overrule(late *outcome, cause *protocol.Error) *outcome {
	if cause.NoEffect = late.err != nil && late.err.NoEffect; !cause.NoEffect {
		x.note(late)
	}
	return &outcome{err: cause}
}

// note keeps a side effect's late answer, which tells whoever checks what became of it.
func (x *execution) note(late *outcome) {
	if x.spec.Effect.Repeatable() || late.err != nil && cutShort(late.err) {
		return
	}
	result := late.result.For(x.call.Call)
	if result.Status = protocol.StatusOK; late.err != nil {
		result = protocol.Failure(x.call.Call, late.err, 0)
	}
	if err := x.store.Note(x.worker.life, x.call, protocol.Event{Worker: x.worker.identity.ID, Result: &result}); err != nil {
		x.worker.log.Warn().Err(err).Str("key", string(x.call.Key)).Msg("cannot store a late answer")
	}
}

func (x *execution) reporter() func(protocol.Progress) {
	var next atomic.Int64
	return func(progress protocol.Progress) {
		if now := time.Since(x.arrived); int64(now) >= next.Load() {
			next.Store(int64(now + progressEvery))
			progress.Key, progress.Message = x.call.Key, clip(progress.Message)
			x.store.Report(x.call, progress)
		}
	}
}
