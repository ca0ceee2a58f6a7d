package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// stopGrace is how long an interrupted tool has to clean up, and to say that it had no effect.
const stopGrace = 100 * time.Millisecond

// try runs the tool once, and returns on time whether or not the tool does. The time that its
// output waits for room does not count.
func (g *gate) try(ctx context.Context, call *protocol.Call) (ended *outcome) {
	g.filing.Wait()
	if cause := g.interrupted(ctx); cause != nil { // while the claim was being stored
		cause.NoEffect = true
		return &outcome{err: cause}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.spec.Timeout, g.timedOut)
	defer cancel()
	ctx = room.With(ctx, g.claim)
	ctx = tools.WithCall(ctx, tools.Call{Call: *call, Attempt: g.log.last.Try, Checkpoint: bytes.Clone(g.log.checkpoint)})
	keeper := secrets.NewKeeper(g.worker.config.Secrets, call.Scope, g.spec.Effect.Repeatable())
	keeper.Share(&g.given)
	ctx = secrets.With(ctx, keeper)
	recorder := newRecorder(g.log)
	defer func() { recorder.close(ended.err != nil) }()
	ctx = tools.WithCheckpoints(tools.WithProgress(ctx, recorder.report), recorder.keep)

	answered, abandoned := make(chan *outcome), make(chan struct{})
	done := func(o *outcome) {
		select {
		case answered <- o:
		case <-abandoned:
			g.noteLate(o)
			g.slot.addStuck(-1)
		}
	}
	arguments := call.Args
	g.worker.tries.Go(func() { g.invoke(ctx, arguments, done) })
	select {
	case o := <-answered:
		if cause := g.interrupted(ctx); cause != nil {
			return g.endLate(o, cause)
		}
		return o
	case <-ctx.Done():
	case <-g.ctx.Done():
	}
	cause := g.interrupted(ctx)
	cancel()
	grace := stopGrace
	if g.claim.Waited() { // it has yet to read its output back
		grace = g.spec.Timeout
	}
	select {
	case o := <-answered:
		return g.endLate(o, cause)
	case <-time.After(grace):
		g.worker.log.Warn().Str("tool", g.spec.Name).Str("key", string(call.Key)).
			Msg("a try is stuck: it ignores its context, and keeps its slot until it returns")
		if g.session != nil { // the next call must not share the state with it
			g.session.Lose("a call in it would not stop")
		}
		g.slot.addStuck(1)
		close(abandoned)
		return &outcome{err: cause}
	}
}

// invoke calls done exactly once, however the tool ends.
func (g *gate) invoke(ctx context.Context, arguments json.RawMessage, done func(*outcome)) {
	o := &outcome{}
	returned, start := false, g.speed.begin()
	defer func() {
		g.speed.end(start)
		if !returned {
			o.err = g.panicked(g.log.call.Key, cmp.Or[any](recover(), "runtime.Goexit"), secrets.From(ctx).Known())
			if !g.spec.Effect.Repeatable() {
				o.err = lifecycle.Unknown(o.err)
			}
		}
		done(o)
	}()
	var err error
	if o.result, err = g.tool.Run(ctx, arguments); err == nil {
		err = g.worker.checkSize(&o.result)
	}
	if err != nil {
		*o = outcome{err: protocol.Classify(err)}
		hideTokens(o.err)
	}
	returned = true
}

// panicked keeps a panic's details for the log and the history.
func (s *toolRunner) panicked(key protocol.Key, value any, known secrets.Known) *protocol.Error {
	detail := callback.Hide(known.Diagnostic(fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack())))
	s.worker.log.Error().Str("tool", s.spec.Name).Str("key", string(key)).Str("detail", detail).Msg("panic")
	return &protocol.Error{Kind: protocol.KindFailed, Message: "it crashed with an internal error", Detail: detail}
}

// endLate ends a try with cause, though the tool has answered since. An answer that only waited for room stands.
func (g *gate) endLate(late *outcome, cause *protocol.Error) *outcome {
	if g.claim.Waited() && (late.err == nil || !lifecycle.CutShort(late.err)) {
		return late
	}
	cause.NoEffect = late.err != nil && late.err.NoEffect
	if !cause.NoEffect {
		g.noteLate(late)
	}
	return &outcome{err: cause}
}

// noteLate keeps a side effect's late answer, which tells whoever checks what became of it.
func (g *gate) noteLate(late *outcome) {
	if g.spec.Effect.Repeatable() || late.err != nil && lifecycle.CutShort(late.err) {
		return
	}
	if g.spec.Callback && late.err == nil { // it has only handed the work over, and its callback will be the note
		return
	}
	result := late.result.For(g.log.call.Call)
	result.Status = protocol.StatusOK
	if late.err != nil {
		result = protocol.Failure(g.log.call.Call, late.err, 0)
	}
	if err := g.worker.store.Events.Note(g.worker.life, g.log.call, protocol.Event{Worker: g.worker.identity.ID, Result: &result}); err != nil {
		g.worker.log.Warn().Err(err).Str("key", string(g.log.call.Key)).Msg("cannot store a late answer")
	}
}
