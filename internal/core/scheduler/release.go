package scheduler

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// release stores a ready copy of each call, in order. They are marked as out already.
func (t *term) release(ctx context.Context, entries []*entry) error {
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, e := range entries {
			e.releasing = false
			e.releases++
		}
	}()
	if err := t.listen(true); err != nil {
		return err
	}
	waiting := make([]*store.Call, len(entries))
	var group errgroup.Group
	for i, e := range entries {
		group.Go(func() (err error) { waiting[i], err = t.prepare(ctx, e); return err })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, c := range waiting {
		if c == nil {
			continue
		}
		assigned := t.store.Known().Tools[c.Name].Session != ""
		t.mu.Lock()
		entries[i].assigned = assigned
		t.mu.Unlock()
		if assigned {
			group.Go(func() error { return t.assign(ctx, entries[i], c) })
			continue
		}
		submission, err := t.store.Calls.SubmitCopy(ctx, c, c.ForRelease())
		group.Go(func() error {
			var newest *store.Call
			if err == nil {
				newest, err = submission.Wait(ctx)
			}
			return t.settle(entries[i], newest, err)
		})
	}
	return group.Wait()
}

// prepare reads a call and its log, which may have changed unheard. It returns nil for one that is not to go now.
func (t *term) prepare(ctx context.Context, e *entry) (*store.Call, error) {
	t.mu.Lock()
	seq, served := e.seq, e.delay != nil
	e.audited = t.store.Now().Unix()
	t.mu.Unlock()
	c, err := t.store.Calls.At(ctx, seq)
	if err != nil {
		return nil, t.settle(e, nil, err)
	}
	last, err := t.store.Events.Last(ctx, c)
	if err == nil && t.store.Now().After(c.Due()) {
		_, last, err = t.store.Reconcile(ctx, c, lifecycle.Situation{})
	}
	if err != nil {
		return nil, t.settle(e, nil, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if last.Finished() {
		t.board.finish(e, false)
		return nil, nil
	}
	if last.Type == protocol.EventParked {
		t.board.putBack(e, parkedHold(c))
		return nil, nil
	}
	if hold := t.retryWait(c, last); !served && hold.Until.After(t.store.Now()) {
		t.board.hold(hold, t.store.Now())
		t.board.putBack(e, &hold)
		return nil, nil
	}
	c.Logged = last.Type != ""
	return c, nil
}

// retryWait is the wait that a failed try asks for. Only an earlier scheduler heard of it.
func (t *term) retryWait(c *store.Call, last *store.Event) store.Hold {
	hold := store.Hold{Why: protocol.WaitsForRetry, Tool: c.Name, Scope: c.Scope}
	if last.Type == protocol.EventFailed {
		hold.Until = last.Time.Add(max(t.store.Known().Tools[c.Name].Retry.Wait(last.Try), last.Error.RetryAfter))
		if last.Error.RetryAfter > 0 && last.Error.RetryAfter <= store.LongestCoolOff {
			hold.Why = protocol.WaitsForCoolOff
		}
	}
	return hold
}

// settle brings an entry that is out in line with its call's newest copy, or with the error of reading that.
func (t *term) settle(e *entry, newest *store.Call, err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.settleLocked(e, newest, err)
}

func (t *term) settleLocked(e *entry, newest *store.Call, err error) error {
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && newest.Nonce != e.nonce:
		t.board.finish(e, false)
	case errors.Is(err, store.ErrNewer), errors.Is(err, store.ErrDamaged): // it is left to whoever understands it, or to its deadline
		t.board.putBack(e, &store.Hold{Why: protocol.WaitsForScheduler, Until: t.store.Now().Add(time.Minute)})
	case err != nil:
		return err
	case newest.Lane == lifecycle.Waiting:
		e.seq = newest.Seq
		t.board.putBack(e, nil)
	}
	return nil
}

// releaseAll returns to the ready lane, in fair order, every call that can do without a scheduler. A caller
// does that as it leaves, since it was the scheduler only for want of another. It reports whether it got to the end.
func (t *term) releaseAll(ctx context.Context) bool {
	defer t.listen(false) //nolint:errcheck // stopping cannot fail
	for t.catchUp(ctx) == nil {
		var some []*entry
		t.mu.Lock()
		for name, queue := range t.board.tools {
			if !lifecycle.Scheduled(t.store.Known().Tools[name]) {
				taken, _, _ := t.board.take(queue, protocol.ToolSpec{}, atOnce-len(some), t.store.Now().Add(t.store.Settings().Retention))
				some = append(some, taken...)
			}
		}
		for _, e := range some {
			e.delay = &store.Hold{} // a worker waits out what is left of it
		}
		t.mu.Unlock()
		if len(some) == 0 || t.release(ctx, some) != nil {
			return len(some) == 0
		}
	}
	return false
}
