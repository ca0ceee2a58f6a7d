package scheduler

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// auditedWaiting bounds the calls that are not out, in one round. The first of each key come before the rest.
const auditedWaiting = 64

// audit makes up for news that was missed. Now and then it reads each call that is out, and some of the others.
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
		if err := errors.Join(group.Wait(), t.assignAgain(t.ctx)); err != nil {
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
	now := t.store.Now()
	before := now.Add(-max(t.store.Settings().Lease, 2*time.Second)).Unix()
	var heads, others []*entry
	for _, e := range t.board.calls {
		switch isHead := e.line != nil && e.line.before == nil && e.line.after != nil; {
		case e.audited <= e.due && e.due < now.Unix() && !e.releasing && len(due) < atOnce: // it may hold a key past its deadline
			due = append(due, e)
		case e.parkedPast(now):
			due = append(due, e)
		case e.audited > before || e.releasing || e.state == out && e.assigned:
		case e.state == out:
			due = append(due, e)
		case isHead && len(heads) < auditedWaiting:
			heads = append(heads, e)
		case len(others) < auditedWaiting:
			others = append(others, e)
		}
	}
	waiting := append(heads, others...)
	due = append(due, waiting[:min(len(waiting), auditedWaiting)]...)
	for _, e := range due {
		e.audited = now.Unix()
	}
	return due
}

func (t *term) check(ctx context.Context, e *entry) error {
	t.mu.Lock()
	releases := e.releases
	t.mu.Unlock()
	c, err := t.store.Calls.Outline(ctx, e.key)
	var last *store.Event
	if err == nil && c.Nonce == e.nonce {
		_, last, err = t.store.Reconcile(ctx, c, lifecycle.Situation{})
	}
	if err == nil && last != nil && !last.Finished() && last.State(c) != protocol.StateRunning {
		c, err = t.withdrawIfPassed(ctx, c)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case last != nil && last.Finished():
		t.board.finish(e, last.Try > 0)
	case !e.releasing && e.releases == releases: // or else what was read is out of date
		err = t.settleLocked(e, c, err)
		if err == nil && c != nil && last != nil && last.Type == protocol.EventParked {
			t.board.park(e, parkedHold(c))
		}
		return err
	}
	return nil
}

// withdrawIfPassed takes back a released copy that its queue will never deliver, and returns the call's newest copy.
// A killed broker can bring back such a copy after it was deleted.
func (t *term) withdrawIfPassed(ctx context.Context, c *store.Call) (*store.Call, error) {
	if !c.Released {
		return c, nil
	}
	queue, err := t.store.Queues.Get(ctx, c.Name)
	if err != nil || c.Seq > queue.Acked.Seq {
		return c, unlessGone(err)
	}
	if err := t.store.Scheduling.Withdraw(ctx, c); err != nil {
		return c, err
	}
	return t.store.Calls.Outline(ctx, c.Key)
}
