package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// stopGrace is how long an interrupted tool has to clean up, and to say that it had no effect.
const stopGrace = 100 * time.Millisecond

// try is one run of a tool, whose start is stored. It ends on time whether or not the tool returns.
// The time that its output waits for room does not count.
type try struct {
	gate *gate
	args json.RawMessage
	span tracing.Span
	then func(*outcome)

	// ctx is the tool's.
	ctx      context.Context
	cancel   context.CancelFunc
	claim    *room.Claim
	recorder *recorder
	answer   outcome

	mu sync.Mutex
	// over is set by whichever ends the try: the tool's return, or the end of grace.
	over  bool
	grace *time.Timer
	// cause is why the grace began.
	cause *protocol.Error
}

// newTry returns the try whose start has just been stored, or its outcome if the tool must not run after all.
func (g *gate) newTry(ctx context.Context, call *protocol.Call) (*try, *outcome) {
	t := &try{gate: g, args: call.Args, claim: g.claim, recorder: newRecorder(&g.log)}
	ctx, t.span = tracing.Try(ctx, call, g.log.last.Try)
	g.filing.Wait()
	if refusal := cmp.Or(g.recheckDemand(), g.interrupted(ctx)); refusal != nil {
		refusal.NoEffect = true
		return nil, t.finish(&outcome{err: refusal})
	}
	ctx = room.With(ctx, g.claim)
	ctx = tools.WithCall(ctx, tools.Call{Call: *call, Attempt: g.log.last.Try, Checkpoint: bytes.Clone(g.log.checkpoint)})
	keeper := secrets.NewKeeper(g.worker.config.Secrets, call.Scope, g.spec.Effect.Repeatable())
	keeper.Share(&g.given)
	ctx = secrets.With(ctx, keeper)
	t.ctx = tools.WithCheckpoints(tools.WithProgress(ctx, t.recorder.report), t.recorder.keep)
	return t, nil
}

// run runs the tool on this goroutine. then gets the outcome once, and must pass it to finish.
// It is called from here, unless the tool is stuck.
func (t *try) run(then func(*outcome)) {
	t.then = then
	g := t.gate
	detached := t.ctx.Done() != g.ctx.Done()
	t.ctx, t.cancel = t.bounded()
	if detached { // a middleware may have cut the context off from the chain's
		defer context.AfterFunc(g.ctx, func() {
			_ = context.Cause(g.ctx) // waits until the cause has reached a context that is not cut off
			t.cancel()
		})()
	}
	unwatch := context.AfterFunc(t.ctx, t.beginGrace)
	returned, start := false, g.speed.begin()
	defer func() {
		g.speed.end(start)
		unwatch()
		if !returned {
			t.answer = t.crashed(recover())
		}
		t.deliver()
	}()
	var err error
	if t.answer.result, err = g.tool.Run(t.ctx, t.args); err == nil {
		err = g.worker.checkSize(&t.answer.result)
	}
	if err != nil {
		t.answer = outcome{err: protocol.Classify(err)}
		hideTokens(t.answer.err)
	}
	returned = true
}

// bounded returns a context that ends with the tool's timeout or the call's deadline, whichever comes first.
func (t *try) bounded() (context.Context, context.CancelFunc) {
	g := t.gate
	if timeout := time.Now().Add(g.spec.Timeout); timeout.Before(g.deadline) {
		return context.WithDeadlineCause(t.ctx, timeout, g.timedOut)
	}
	return context.WithDeadlineCause(t.ctx, g.deadline, g.log.overdue())
}

// crashed is the outcome of a tool that has panicked with value, or has ended its goroutine.
func (t *try) crashed(value any) outcome {
	g := t.gate
	err := g.panicked(g.log.call.Key, cmp.Or[any](value, "runtime.Goexit"), secrets.From(t.ctx).Known())
	if !g.spec.Effect.Repeatable() {
		err = lifecycle.Unknown(err)
	}
	return outcome{err: err}
}

// deliver ends the try with the tool's answer, unless that has come too late.
func (t *try) deliver() {
	g, o := t.gate, &t.answer
	t.mu.Lock()
	abandoned, cause := t.over, t.cause
	if t.over = true; t.grace != nil {
		t.grace.Stop()
	}
	t.mu.Unlock()
	if abandoned {
		g.noteLate(o)
		g.slot.addStuck(-1)
		return
	}
	if cause = cmp.Or(cause, g.interrupted(t.ctx)); cause != nil {
		o = g.endLate(o, cause)
	}
	t.cancel()
	t.then(o)
}

// beginGrace is called once the tool's context has ended.
func (t *try) beginGrace() {
	t.mu.Lock()
	if !t.over {
		t.cause = t.gate.interrupted(t.ctx)
	}
	t.mu.Unlock()
	grace := stopGrace
	if t.claim.Waited() { // it has yet to read its output back
		grace = t.gate.spec.Timeout
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.over {
		t.grace = time.AfterFunc(grace, t.abandon)
	}
}

// abandon ends the try without its tool, unless that has just returned.
func (t *try) abandon() {
	g := t.gate
	t.mu.Lock()
	returned := t.over
	if t.over = true; !returned {
		g.slot.addStuck(1)
	}
	t.mu.Unlock()
	if returned {
		return
	}
	g.worker.log.Warn().Str("tool", g.spec.Name).Str("key", string(g.log.call.Key)).
		Msg("a try is stuck: it ignores its context, and keeps its slot until it returns")
	if g.session != nil { // the next call must not share the state with it
		g.session.Lose("a call in it would not stop")
	}
	t.then(&outcome{err: t.cause})
}

// finish records the try's outcome, and returns what the chain gets.
func (t *try) finish(o *outcome) *outcome {
	t.recorder.close(o.err != nil)
	t.span.EndTry(o.result.Content, o.err)
	return t.gate.end(t.args, o)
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
	given := &late.result
	result := protocol.Result{
		Status: protocol.StatusOK, Content: given.Content, Value: given.Value, Parts: given.Parts, Artifact: given.Artifact,
	}.For(g.log.call.Call)
	if late.err != nil {
		result = protocol.Failure(g.log.call.Call, late.err, 0)
	}
	if err := g.worker.store.Events.Note(g.worker.life, g.log.call, protocol.Event{Worker: g.worker.identity.ID, Result: &result}); err != nil {
		g.worker.log.Warn().Err(err).Str("key", string(g.log.call.Key)).Msg("cannot store a late answer")
	}
}
