package scheduler

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A parked call is in no heap, and is never released: it only keeps its serial key. The audit ends it at its deadline.

func parkedHold(c *store.Call) *store.Hold {
	return &store.Hold{Why: protocol.WaitsForCallback, Tool: c.Name, Scope: c.Scope, Until: c.Due()}
}

// isParked also holds for a parked call that is behind another of its key.
func (e *entry) isParked() bool { return e.delay != nil && e.delay.Why == protocol.WaitsForCallback }

func (e *entry) parkedPast(now time.Time) bool { return e.isParked() && now.After(e.delay.Until) }

// park is for a call whose log says that it is parked. One that is out stays so until its worker hands it back.
func (b *board) park(e *entry, hold *store.Hold) {
	switch e.state {
	case behind:
		e.delay = hold
	case delayed, eligible:
		e.leave(parked)
		e.delay = hold
	}
}

// findParked reads the log of each call that may have been parked under an earlier scheduler.
// The waiting lane does not show that of a call which had been released.
func (t *term) findParked() error {
	var unknown []*entry
	specs := t.store.Known().Tools
	t.mu.Lock()
	for _, e := range t.board.calls {
		if specs[e.run.scope.tool.name].Callback && e.state != behind && e.state != parked {
			unknown = append(unknown, e)
		}
	}
	t.mu.Unlock()
	group, ctx := errgroup.WithContext(t.ctx)
	group.SetLimit(atOnce / 4)
	for _, e := range unknown {
		group.Go(func() error { return t.check(ctx, e) })
	}
	return group.Wait()
}
