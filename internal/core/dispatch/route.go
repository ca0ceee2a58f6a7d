package dispatch

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/scheduler"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// serialKey returns a call's key under its tool's serial setting, which goes by the coerced arguments.
func (d *Dispatcher) serialKey(spec protocol.ToolSpec, call protocol.Call, object json.RawMessage) (string, error) {
	if spec.Serial == "" && spec.Session == "" {
		return "", nil
	}
	coerced, err := d.coerce(spec, object)
	if err != nil {
		return "", err
	}
	return store.SerialKey(spec, call, coerced)
}

// route sends a ready call to the waiting lane if it would otherwise pass the calls that are there, or
// be hard to set aside later. If it stays ready, the scheduler is told to watch its queue.
func (d *Dispatcher) route(c *store.Call, v *view) {
	if c.Lane != lifecycle.Ready || d.store.Known().Format < 2 {
		return
	}
	slots, quick := v.roster.Capacity(c.Name)
	switch live := v.scheduler.Live; {
	case live && (slices.Contains(v.scheduler.Crowded, c.Name) || !quick && d.store.Known().Tools[c.Name].FleetConcurrency > 0),
		c.Priority != "" && (live || slots == 0): // workers that have not become the scheduler never will
		c.Lane = lifecycle.Waiting
	default:
		if told, ok := d.told.Load(c.Name); !ok || time.Since(told.(time.Time)) > scheduler.NoticeEvery {
			d.told.Store(c.Name, time.Now())
			d.store.Scheduling.Tell(store.Notice{Queued: c.Name})
		}
	}
}

// awaitEarlier waits until the session's last call with the same serial key is stored. Calls that are
// sent again after a lost connection can otherwise land in any order.
func (s *Session) awaitEarlier(ctx context.Context, t *Ticket) error {
	if t.call.Serial == "" {
		return nil
	}
	key := [2]string{t.call.Scope, t.call.Serial}
	landed := make(chan struct{})
	t.landed = func() {
		s.landing.CompareAndDelete(key, landed)
		close(landed)
	}
	earlier, found := s.landing.Swap(key, landed)
	if !found {
		return nil
	}
	select {
	case <-earlier.(chan struct{}):
		return nil
	case <-ctx.Done():
		t.landed()
		return context.Cause(ctx)
	}
}

// BeScheduler makes this process as willing to be the scheduler as a worker is, which suits a server.
func (d *Dispatcher) BeScheduler() { d.lasting.Store(true) }

func (d *Dispatcher) role() scheduler.Role {
	switch {
	case d.lasting.Load():
		return scheduler.Regular
	case d.waiting.Load() > 0:
		return scheduler.StandIn
	}
	return scheduler.Bystander
}
