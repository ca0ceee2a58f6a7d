package access

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// find returns the principal's call with a key.
func (p *Pool) find(ctx context.Context, key protocol.Key) (*store.Call, error) {
	key, err := p.storedKey(ctx, key)
	if err != nil {
		return nil, err
	}
	c, err := p.calls.Find(ctx, key)
	if err == nil && !p.sees(c.Scope) { // only a caller with no scope can have put it there
		return nil, dispatch.Errorf(pool.ErrNotFound, "pool %s has no call %s", p.pool.Name(), key)
	}
	return c, err
}

// findToUse is find for a call that is to be decided or made again.
func (p *Pool) findToUse(ctx context.Context, key protocol.Key) (*store.Call, error) {
	c, err := p.find(ctx, key)
	if err != nil {
		return nil, err
	}
	return c, p.checkTool(c.Name)
}

// Has reports whether a call that the principal submits under a key and a scope is stored.
func (p *Pool) Has(ctx context.Context, scope string, key protocol.Key) (bool, error) {
	key, err := p.storedKey(ctx, key)
	if err != nil {
		return false, err
	}
	c, err := p.store.Calls.Outline(ctx, key)
	if long := longKey(scope, key); long != key && errors.Is(err, store.ErrNotFound) { // a scoped token may have sent it first
		c, err = p.store.Calls.Outline(ctx, long)
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && p.sees(c.Scope), err
}

// Life adds whether a call was held for approval, and whether its approver changed the arguments.
type Life struct {
	pool.Life
	Approval bool `json:"approval,omitempty"`
	Edited   bool `json:"edited,omitempty"`
}

// Life returns one call's whole life.
func (p *Pool) Life(ctx context.Context, key protocol.Key) (Life, error) {
	key, err := p.storedKey(ctx, key)
	if err != nil {
		return Life{}, err
	}
	life, err := p.pool.Life(ctx, key) // first, as it knows more of why a call is missing
	if err != nil {
		return Life{}, err
	}
	c, err := p.find(ctx, key)
	if err != nil {
		return Life{}, err
	}
	shown := Life{Life: life, Approval: c.Approved || c.Lane == lifecycle.Held}
	if c.Approved && life.Asked != nil {
		shown.Edited = len(args.Changed(p.store.Known().Tools[c.Name], life.Asked, life.Args)) > 0
	}
	if p.scoped() && slices.Contains(waitsForOthers, shown.WaitsFor) {
		shown.WaitsFor = protocol.WaitsForSlot
	}
	return shown, nil
}

// waitsForOthers are the reasons that tell what other scopes are doing.
var waitsForOthers = []protocol.Reason{protocol.WaitsForShare, protocol.WaitsForFleetConcurrency, protocol.WaitsForRate, protocol.WaitsForSession}

// History is pool.Pool.History.
func (p *Pool) History(ctx context.Context, f pool.Filter) iter.Seq2[pool.Record, error] {
	ctx = p.acting(ctx)
	return seqs.Lazy(func() (iter.Seq2[pool.Record, error], error) {
		stored, err := p.storedFilter(ctx, f)
		return p.pool.History(ctx, stored), err
	})
}

func (p *Pool) storedFilter(ctx context.Context, f pool.Filter) (_ pool.Filter, err error) {
	if f.Scope, err = p.Scope(f.Scope); err != nil {
		return f, err
	}
	if f.Run, err = p.storedID(ctx, f.Run); err != nil {
		return f, err
	}
	f.Keys = slices.Clone(f.Keys)
	for i, key := range f.Keys {
		if f.Keys[i], err = p.storedKey(ctx, key); err != nil {
			return f, err
		}
	}
	f.Before, err = p.storedKey(ctx, f.Before)
	return f, err
}

// Cancel ends a call, unless it has ended.
func (p *Pool) Cancel(ctx context.Context, key protocol.Key) error {
	c, err := p.find(ctx, key)
	if err == nil {
		_, err = p.pool.Cancel(ctx, c.Key)
	}
	return err
}

// Approve is pool.Pool.Approve. Whoever changes the arguments makes a call of their own, and needs that right too.
func (p *Pool) Approve(ctx context.Context, key protocol.Key, approval pool.Approval) error {
	c, err := p.findToUse(ctx, key)
	if err == nil && approval.Args != nil {
		err = p.who.Need(protocol.RightCall)
	}
	if err != nil {
		return err
	}
	return p.pool.Approve(p.acting(ctx), c.Key, approval)
}

// Reject is pool.Pool.Reject.
func (p *Pool) Reject(ctx context.Context, key protocol.Key, rejection pool.Rejection) error {
	c, err := p.findToUse(ctx, key)
	if err != nil {
		return err
	}
	return p.pool.Reject(p.acting(ctx), c.Key, rejection)
}

// Complete is pool.Pool.Complete.
func (p *Pool) Complete(ctx context.Context, key protocol.Key, answer pool.Answer) error {
	c, err := p.findToUse(ctx, key)
	if err == nil {
		_, err = p.pool.Complete(p.acting(ctx), c.Key, answer)
	}
	return err
}

// Resolve is pool.Pool.Resolve.
func (p *Pool) Resolve(ctx context.Context, key protocol.Key, resolution pool.Resolution) error {
	c, err := p.findToUse(ctx, key)
	if err != nil {
		return err
	}
	return p.pool.Resolve(p.acting(ctx), c.Key, resolution)
}

// Signal wakes whoever, on any server and in the same scope, is in OnSignal for a key that no call has.
func (p *Pool) Signal(key protocol.Key) {
	p.store.Live.Report(&store.Call{Call: protocol.Call{Key: longKey(p.who.Scope, key)}}, protocol.Progress{Message: "cancelled"})
}

// OnSignal calls hear, which must not block, for each Signal until stop is called.
func (p *Pool) OnSignal(key protocol.Key, hear func()) (stop func(), err error) {
	return p.store.Live.Watch(store.Watch{Key: longKey(p.who.Scope, key)}, func(protocol.Key, *store.News) { hear() })
}
