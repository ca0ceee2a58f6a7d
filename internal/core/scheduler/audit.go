package scheduler

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

// audit makes up for news that was missed. Now and then it reads the calls that others may be waiting
// for: those that are out, and some of those that are first of their key.
func (t *term) audit() error {
	for {
		if err := t.listen(t.count() > 0); err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(t.ctx)
		group.SetLimit(atOnce / 4)
		for _, e := range t.dueForAudit() {
			group.Go(func() error { return t.check(ctx, e) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if sleep.For(t.ctx, t.store.Scheduling.Term()/2) != nil {
			return nil
		}
	}
}

func (t *term) dueForAudit() (due []*entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, heads := t.store.Now(), 0
	before := now.Add(-max(t.store.Settings().Lease, 2*time.Second)).Unix()
	for _, e := range t.board.calls {
		isHead := e.line != nil && e.line.before == nil && e.line.after != nil
		if e.audited <= before && (e.state == out || isHead && heads < atOnce) {
			if e.state != out {
				heads++
			}
			e.audited, due = now.Unix(), append(due, e)
		}
	}
	return due
}

func (t *term) check(ctx context.Context, e *entry) error {
	c, err := t.store.Calls.Outline(ctx, e.key)
	var last *store.Event
	if err == nil && c.Nonce == e.nonce {
		_, last, err = t.store.Reconcile(ctx, c, lifecycle.Situation{})
	}
	if last == nil || !last.Finished() {
		return t.settle(e, c, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.board.finish(e, last.Try > 0)
	return nil
}
