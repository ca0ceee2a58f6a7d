package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// rateSpread is how much later, at most, a call returns for each time that it has lost its turn under a rate.
const rateSpread = 100 * time.Millisecond

// deferral leaves a call to the scheduler, or with none to the broker, until a hold is over.
type deferral struct {
	hold  store.Hold
	grace time.Duration
}

func (*deferral) Error() string { return handback.ErrLeft.Error() }
func (*deferral) Unwrap() error { return handback.ErrLeft }

// scheduling reports whether the pool's format has a scheduler.
func (w *Worker) scheduling() bool { return w.store.Known().Format >= 2 }

func (g *gate) deferFor(why protocol.Reason, wait time.Duration) *deferral {
	w, call := g.worker, g.log.call
	d := &deferral{hold: store.Hold{Why: why, Tool: g.spec.Name, Scope: call.Scope, Until: w.store.Now().Add(wait)}}
	switch {
	case call.Released, why == protocol.WaitsForShare:
		d.grace = w.lease() / 4
	case why == protocol.WaitsForRate && g.earlier > 0:
		// No scheduler has taken it. A long backlog would otherwise come back whole for each turn.
		d.grace = rand.N(min(time.Duration(g.earlier)*rateSpread, w.lease()))
	}
	return d
}

// handBack has the call come back within a lease if its wait can be worked out again then. If no scheduler
// takes it now, it is so offered to a later one, and a cancel soon frees its place under fleet_concurrency.
func (x *execution) handBack(d *deferral) {
	w, last := x.worker, x.gate.log.last
	wait := d.hold.Until.Sub(w.store.Now())
	if d.hold.Why != protocol.WaitsForRetry || last.Error != nil && last.Error.RetryAfter >= wait {
		d.grace -= max(wait-w.lease(), 0)
	}
	x.delivery.Defer(d.hold, d.grace)
}

// Admit implements handback.Holder.
func (g *gate) Admit(ctx context.Context, args json.RawMessage) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tried == nil && !lifecycle.HasTriesLeft(g.log.last.Event, g.spec) { // the gate will make no try
		return nil
	}
	return g.admit(ctx, args)
}

// MayLeave implements handback.Holder.
func (g *gate) MayLeave(ctx context.Context, args json.RawMessage) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mayLeave(ctx, args)
}

// Leave implements handback.Holder.
func (g *gate) Leave(why protocol.Reason, wait time.Duration) error {
	g.log.interrupt(g.deferFor(why, wait))
	return context.Cause(g.ctx)
}

// RanAhead implements handback.Holder.
func (g *gate) RanAhead() time.Duration { return g.ranAhead }

// mayLeave is false for a middleware that has tried other arguments, or is timing its tries: it would lose its place.
func (g *gate) mayLeave(ctx context.Context, args json.RawMessage) bool {
	if !g.worker.scheduling() || !lifecycle.HasTriesLeft(g.log.last.Event, g.spec) {
		return false
	}
	deadline, _ := ctx.Deadline()
	return g.tried == nil || !g.varies(args) && (deadline.IsZero() || !deadline.Before(g.deadline))
}

// varies reports whether the tries of this delivery, with one for args, differ in their arguments.
func (g *gate) varies(args json.RawMessage) bool {
	return g.varied || g.tried != nil && args != nil && !bytes.Equal(args, g.triedArgs)
}

// admit holds a try to the limits of its scope. One with other arguments is a middleware's way round a failure, and goes at once.
func (g *gate) admit(ctx context.Context, args json.RawMessage) error {
	call, last, st := g.log.call, g.log.last, g.worker.store
	// A release is good for one try.
	if g.spec.ScopeRate.Count > 0 && (g.tried != nil || last.Try > 0 && last.Time.After(call.Stored)) && g.mayLeave(ctx, args) {
		return g.Leave(protocol.WaitsForRetry, 0)
	}
	for {
		rest := g.holds.coolOff(call.Scope, st)
		if rest <= 0 || g.varies(args) {
			return nil
		}
		if deadline, ok := ctx.Deadline(); rest >= time.Until(g.deadline) || ok && rest >= time.Until(deadline) {
			return &protocol.Error{
				Kind: protocol.KindRateLimited, NoEffect: true, RetryAfter: rest,
				Message: "its service has asked for a pause that ends after the call's deadline",
			}
		}
		if rest > handback.LongCoolOff && g.mayLeave(ctx, args) {
			return g.Leave(protocol.WaitsForCoolOff, rest)
		}
		if err := sleep.For(g.ctx, rest); err != nil {
			return err
		}
		g.rested = true
	}
}

// awaitRefusals has a call wait, and come again, if a user's middleware turns it away as rate_limited before any try.
func awaitRefusals(next middleware.Handler) middleware.Handler {
	return func(ctx context.Context, req middleware.Request) (protocol.Result, error) {
		result, err := next(ctx, req)
		refusal := result.Error
		if err != nil {
			refusal = protocol.Classify(err)
		}
		g, ok := ctx.Value(handback.Key{}).(*gate)
		if !ok || refusal == nil || refusal.Kind != protocol.KindRateLimited || !refusal.NoEffect && !g.spec.Effect.Repeatable() {
			return result, err
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		wait := max(refusal.RetryAfter, g.spec.Retry.Wait(g.earlier+1))
		if g.tried == nil && wait < time.Until(g.deadline) && g.mayLeave(ctx, nil) {
			return protocol.Result{}, g.Leave(protocol.WaitsForRetry, wait)
		}
		return result, err
	}
}
