package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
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
	c, last, err := s.store.Settle(ctx, t.call)
	if err == nil && !last.Finished() {
		last, err = t.checkPending(ctx, c, last)
	}
	if err != nil {
		t.unserved = time.Time{} // workers cannot be heard from either
		return err
	}
	if !last.Finished() && (t.last.Seq != last.Seq || t.call.Lane != c.Lane) {
		s.mu.Lock()
		s.tellEvent(t, c, last)
		s.mu.Unlock()
	}
	t.call, t.last = c, last
	return nil
}

func (t *Ticket) checkPending(ctx context.Context, c *store.Call, last *store.Event) (_ *store.Event, err error) {
	s := t.session
	if s.cancelled.Load() {
		last, _, err = s.store.End(ctx, c, store.ErrCancelled)
		return last, err
	}
	if c.Lane != store.Ready {
		return last, nil
	}
	served, why, err := t.served(ctx, c.Name)
	if err != nil {
		return nil, err
	}
	if served {
		t.unserved = time.Time{}
		return last, t.warnIfPaused(ctx, c.Name, last)
	}
	wait := s.store.Settings().WorkerWait
	if why != "" {
		s.warn(t, fmt.Sprintf("no worker can run %s now (%s): its calls end as unavailable after %s", c.Name, why, wait))
	} else {
		s.warn(t, fmt.Sprintf("no live worker serves %[1]s: start one within %[2]s, or its calls end as unavailable; "+
			"if the tool is retired, run: orchestrator tools rm %[1]s", c.Name, wait))
	}
	if t.unserved.IsZero() {
		t.unserved = time.Now()
	}
	if time.Since(t.unserved) >= wait {
		last, _, err = s.store.End(ctx, c, janitor.Unserved(wait, why))
	}
	return last, err
}

// served reports whether a tool has a worker, or may wait for one. If not, why is the reason of a worker that has it.
func (t *Ticket) served(ctx context.Context, tool string) (served bool, why string, _ error) {
	st := t.session.store
	if st.Known().Tools[tool].OnDemand {
		return true, "", nil
	}
	roster, err := st.Roster(ctx, min(viewAge, st.Settings().Lease/4))
	if err == nil && roster.Serving(tool) == 0 { // a worker may have just started
		roster, err = st.Roster(ctx, 0)
	}
	if err != nil {
		return false, "", err
	}
	return roster.Serving(tool) > 0, roster.WhyUnavailable(tool), nil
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
	if queue, err := s.store.Queue(ctx, tool); err == nil && queue.Paused {
		s.warn(t, fmt.Sprintf("%s is paused: its calls wait for `orchestrator tools resume %s`", tool, tool))
	}
	return context.Cause(ctx)
}
