package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/session"
	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxErrorBytes bounds each text of a stored error.
const maxErrorBytes = 16 << 10

// gate stands between one call's middleware and its tool. Middleware may ask for any number of tries.
// The gate makes those that the lifecycle allows, one at a time, and records each before it begins.
type gate struct {
	*toolRunner
	// ctx ends when the chain should stop, with the reason as its cause.
	ctx  context.Context
	slot slot
	// deadline is the call's, by this machine's clock.
	deadline time.Time
	// earlier counts the call's deliveries before this one.
	earlier int
	// busy says that a try is under way, or that no other may follow. A drain then waits for the result.
	busy atomic.Bool

	mu        sync.Mutex
	log       callLog
	tried     *outcome // of the latest try
	triedArgs json.RawMessage
	triedAt   time.Time
	// varied says that the tries have differed in their arguments, and rested that one has waited out a cool-off.
	varied, rested bool
	// claim is the latest try's room for its result.
	claim *room.Claim
	// ahead is the failure of a try that was made ahead of the chain, until the chain asks for it. ranAhead is how long it took.
	ahead    *outcome
	ranAhead time.Duration
	// session is nil unless the call has entered one, and inSession says that it has yet to leave.
	session   *session.Session
	inSession bool
}

// outcome is how a try ended.
type outcome struct {
	result protocol.Result
	err    *protocol.Error
}

// enterGate is the innermost handler of every chain.
func enterGate(ctx context.Context, req middleware.Request) (protocol.Result, error) {
	g, ok := ctx.Value(handback.Key{}).(*gate)
	if !ok {
		return protocol.Result{}, errors.New("a middleware must pass on its context, or one derived from it")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	o := g.ahead
	if g.ahead = nil; o == nil {
		o = g.pass(ctx, &req.Call)
	}
	result := o.result.For(g.log.call.Call)
	result.Attempts = g.log.last.Try
	if o.err != nil {
		return result, new(*o.err) // a copy, as the chain may change it
	}
	result.Status = protocol.StatusOK
	return result, nil
}

// pass makes a try if one is allowed. It waits on the chain's goroutine, which must not be the tool's.
func (g *gate) pass(ctx context.Context, call *protocol.Call) *outcome {
	t, instead := g.open(ctx, call)
	if instead != nil {
		return instead
	}
	ended := make(chan *outcome, 1)
	g.worker.tries.Go(func() { t.run(func(o *outcome) { ended <- o }) })
	return t.finish(<-ended)
}

// open returns the next try, or else what the chain gets in its place. Where only a repeat is forbidden, that is the last try's outcome.
func (g *gate) open(ctx context.Context, call *protocol.Call) (*try, *outcome) {
	instead := g.decide(ctx, call.Args)
	if instead == nil {
		ctx, instead = g.begin(ctx, call.Args)
	}
	if instead != nil {
		return nil, instead
	}
	return g.newTry(ctx, call)
}

// decide returns what the chain gets in place of a try, or nil.
func (g *gate) decide(ctx context.Context, args json.RawMessage) *outcome {
	if g.log.last.Type == protocol.EventParked {
		return &outcome{err: handback.ErrLeft}
	}
	if g.tried != nil && g.slot.blocksFleet() { // a try beside the stuck one would exceed the fleet's limit
		patience, stop := context.WithTimeout(ctx, g.spec.Timeout)
		g.slot.awaitStuck(patience)
		stop()
		if g.slot.blocksFleet() {
			return g.tried
		}
	}
	demanded, err := g.peerDemandsApproval(g.log.call)
	if g.log.halt(err) != nil {
		return &outcome{err: errEnded}
	}
	asker := &g.log.asker
	asker.Spec.Approval, asker.HolderGone, asker.Again = g.spec.Approval || demanded, false, g.tried != nil
	step := g.log.next()
	switch {
	case step.Action == lifecycle.Finish && g.tried != nil && step.Error == g.log.last.Error: // both are nil after a success
		return g.tried
	case step.Action == lifecycle.Finish:
		return &outcome{err: step.Error}
	case step.Action != lifecycle.Run || g.shouldMove(args): // either way, the next delivery decides
		g.log.interrupt(errMoving)
	}
	return nil
}

// begin waits for the try's turn and records its start. It returns the try's context, or why there is no try.
func (g *gate) begin(ctx context.Context, args json.RawMessage) (context.Context, *outcome) {
	if err := g.admit(ctx, args); err != nil {
		return nil, &outcome{err: protocol.Classify(err)}
	}
	g.setBusy(true)
	if cause := g.interrupted(ctx); cause != nil {
		return nil, &outcome{err: cause}
	}
	if g.log.last.Try == 0 && (g.rested || g.spec.Rate.Count > 0) {
		g.log.waited = time.Since(g.log.arrived)
	}
	started := lifecycle.Started(g.log.last.Try, &g.spec)
	ctx = g.issueToken(ctx, &started)
	if err := g.log.start(&started); err != nil {
		return nil, &outcome{err: errEnded}
	}
	g.claim.Release()
	g.claim = g.worker.room.Claim()
	if g.session != nil {
		ctx = session.With(ctx, g.session)
	}
	return ctx, nil
}

// end records how a try has ended, and returns what the chain gets.
func (g *gate) end(args json.RawMessage, o *outcome) *outcome {
	if o.err == nil && g.spec.Callback {
		return g.park(o.result)
	}
	if o.err == nil {
		if err := g.claim.Keep(&o.result, &g.filing); err != nil {
			o = &outcome{err: protocol.Classify(err)}
		}
	}
	if o.err != nil {
		g.claim.Release()
		o.err = g.recordFailure(*o.err)
	}
	g.varied = g.varies(args)
	g.tried, g.triedArgs, g.triedAt = o, args, time.Now()
	return o
}

// freeRoom is called once the call's result is stored, or never will be.
func (g *gate) freeRoom() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.claim.Release()
}

// shouldMove reports whether the next try is better left to another worker. A middleware that tries
// other arguments would lose its place there, so its call moves only if the tool cannot run here.
func (g *gate) shouldMove(args json.RawMessage) bool {
	repeating := g.tried != nil && bytes.Equal(args, g.triedArgs)
	return g.host == nil && (g.tool.Ready() != nil || repeating && g.betterElsewhere(g.ctx, g.tried.err, time.Since(g.triedAt))) && lifecycle.HasTriesLeft(g.log.last.Event, g.spec)
}

func (g *gate) recordFailure(failure protocol.Error) *protocol.Error {
	failure.Message, failure.Detail = clip(failure.Message), clip(failure.Detail)
	g.startCoolOff(&failure)
	failed := lifecycle.Failed(g.log.last.Try, g.spec.Effect, &failure)
	if failed.Repeatable && errors.Is(context.Cause(g.ctx), errStopping) {
		failed.Drained = 1
	}
	_ = g.log.write(failed) // if that fails, the chain is interrupted
	if lifecycle.HasTriesLeft(g.log.last.Event, g.spec) {
		g.setBusy(false)
	}
	return failed.Error
}

// setBusy is called between tries, where a drain may hand the call back.
func (g *gate) setBusy(busy bool) {
	g.busy.Store(busy)
	if g.worker.draining.Load() && g.host == nil {
		g.log.interrupt(errStopping)
	}
}

// interrupted returns why the chain should stop, even if a middleware has detached its context.
func (g *gate) interrupted(ctx context.Context) *protocol.Error {
	if cause := cmp.Or(context.Cause(g.ctx), context.Cause(ctx)); cause != nil {
		return protocol.Classify(cause)
	}
	if call := g.log.call; g.worker.store.Now().After(call.Due()) {
		return g.log.overdue()
	}
	return nil
}

func clip(text string) string { return shorten.Bytes(callback.Hide(text), maxErrorBytes, " [cut]") }
