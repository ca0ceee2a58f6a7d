package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// check reads what news may have missed, and ends a call that nobody will run.
func (t *Ticket) check(ctx context.Context) error {
	s := t.session
	select {
	case s.checking <- struct{}{}:
		defer func() { <-s.checking }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	in := lifecycle.Situation{}
	if s.cancelled.Load() {
		in.Stop = store.ErrCancelled
	}
	c, last, err := s.store.Reconcile(ctx, t.call, in)
	if err == nil && !last.Finished() && last.Type != protocol.EventParked && c.Lane.Queued() {
		c, last, err = t.checkWorkers(ctx, c, last)
	}
	if err != nil {
		t.unserved = lifecycle.Unserved{} // workers cannot be heard from either
		return err
	}
	if !c.After(last).Understood() {
		s.warn(t, "a newer release has put "+c.Name+"'s call in a state that this one does not know: it is left to that release")
	} else if !last.Finished() && (t.last.Seq != last.Seq || t.call.Lane != c.Lane) {
		s.mu.Lock()
		s.tellEvent(t, c.Lane, last)
		s.mu.Unlock()
	}
	t.call, t.last = c, last
	return nil
}

// next asks the rules about the call as it was last read.
func (t *Ticket) next() lifecycle.Step {
	return lifecycle.Next(t.call.After(t.last), lifecycle.Situation{Now: t.session.store.Now(), Unserved: t.unserved})
}

// mustLookForWorkers reports whether a new call is to be checked at once, as its tool had no worker.
// A detached call is checked only for the warning, so one for each tool is enough.
func (t *Ticket) mustLookForWorkers() bool {
	if t.unserved.Since.IsZero() {
		return false
	}
	if !t.session.turn.Detach {
		return true
	}
	_, looked := t.session.unserved.LoadOrStore(t.call.Name, true)
	return !looked
}

// checkWorkers keeps count of how long a ready call's tool has had no worker, and ends the call once that is too long.
func (t *Ticket) checkWorkers(ctx context.Context, c *store.Call, last *store.Event) (*store.Call, *store.Event, error) {
	s := t.session
	roster, err := s.store.Presence.Roster(ctx, min(viewAge, s.store.Settings().Lease/4))
	if err == nil && roster.Serving(c.Name) == 0 { // a worker may have just started
		roster, err = s.store.Presence.Roster(ctx, 0)
	}
	if err != nil {
		return nil, nil, err
	}
	unserved, why := roster.Unserved(c.Name, s.store.Known())
	if !unserved {
		t.unserved = lifecycle.Unserved{}
		return c, last, t.warnIfPaused(ctx, c.Name, last)
	}
	t.unserved = lifecycle.Unserved{Since: cmp.Or(t.unserved.Since, s.store.Now()), Limit: s.store.Settings().WorkerWait, Why: why}
	if why != "" {
		s.warn(t, fmt.Sprintf("no worker can run %s now (%s): its calls end as unavailable after %s", c.Name, why, t.unserved.Limit))
	} else {
		s.warn(t, fmt.Sprintf("no live worker serves %s: start one within %s, or its calls end as unavailable", c.Name, t.unserved.Limit))
	}
	if t.next().Action != lifecycle.Finish {
		return c, last, nil
	}
	return s.store.Reconcile(ctx, c, lifecycle.Situation{Unserved: t.unserved})
}

// warnIfPaused looks once for each tool of a session, when one of its calls is found still queued.
func (t *Ticket) warnIfPaused(ctx context.Context, tool string, last *store.Event) error {
	s := t.session
	if last.Type != "" {
		return nil
	}
	if _, looked := s.lookedAt.LoadOrStore(tool, true); looked {
		return nil
	}
	if queue, err := s.store.Queues.Get(ctx, tool); err == nil && queue.Paused {
		s.warn(t, tool+" is paused: its calls wait until it is resumed")
	}
	return context.Cause(ctx)
}
