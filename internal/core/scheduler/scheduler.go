// Package scheduler decides which of the calls that wait goes next.
//
// Workers pull from each tool's ready lane, first in, first out. When that would take long to drain, the
// scheduler sets its calls aside in the waiting lane, and releases them as slots come free. Calls with a
// key or a limit by scope start there. docs/scheduling.md has the rules, as users see them.
//
// One process at a time has the lease. It holds only what it can read again from the streams, and two at
// once do no harm to the order of a key: each releases a call only when it knows all earlier ones to be finished.
package scheduler

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

// Role says how much a process wants to be the scheduler.
type Role int

// The roles.
const (
	Bystander  Role = iota
	LastResort      // a worker whose login is likely to be restricted: it tries only for calls that have no scheduler
	StandIn         // a caller that is waiting: it takes the lease only if nobody has it
	Regular         // a worker or a server
)

const (
	// handOver bounds a write of the lease.
	handOver = 2 * time.Second
	// lastReleases is how long a caller that leaves spends on putting the backlog back.
	lastReleases = 10 * time.Second
)

// Run is the scheduler whenever role allows and the lease is free. It returns when ctx ends, or
// once it finds that its login may not store calls. The lease names it by id, which must be its own.
func Run(ctx context.Context, st *store.Store, id string, log zerolog.Logger, role func() Role) {
	c := &candidate{store: st, log: log, role: role, id: id}
	for {
		err := c.stand(ctx)
		if errors.Is(err, nats.ErrPermissionViolation) {
			log.Debug().Msg("this NATS user may not schedule calls, so that is left to the orchestrators")
			return
		}
		if err != nil && ctx.Err() == nil && st.Ready() == nil {
			log.Warn().Err(err).Msg("the scheduler has stopped, and starts again")
		}
		pause := max(st.Scheduling.Term()/6, 100*time.Millisecond)
		if sleep.For(ctx, pause/2+rand.N(pause)) != nil {
			return
		}
	}
}

type candidate struct {
	store *store.Store
	log   zerolog.Logger
	role  func() Role
	id    string
}

// stand takes the lease if it can, and then schedules until it loses it.
func (c *candidate) stand(ctx context.Context) error {
	role := c.role()
	if role == Bystander || c.store.Known().Format < 2 {
		return nil
	}
	lease, err := c.store.Scheduling.Lease(ctx)
	if err != nil || lease.Live && lease.Holder != c.id && (role != Regular || !lease.StandIn) {
		return err
	}
	if role == LastResort {
		if newest, err := c.store.Calls.Newest(ctx, store.Selection{Lane: lifecycle.Waiting}); err != nil || newest <= c.store.Known().Upkeep.WaitingFloor {
			return err
		}
	}
	lease.Holder, lease.StandIn, lease.Crowded = c.id, role == StandIn, nil
	if err = c.store.Scheduling.SaveLease(ctx, &lease); err == nil {
		c.log.Debug().Msg("scheduling")
		err = c.hold(ctx, &lease)
	}
	if errors.Is(err, store.ErrLost) || errors.Is(err, errReconnected) {
		return nil
	}
	return err
}

// hold runs one term. If this process cannot go on, it resigns, so that another need not wait.
func (c *candidate) hold(ctx context.Context, lease *store.SchedulerLease) error {
	t := newTerm(c.store)
	err := t.run(ctx, func(crowded []string) error {
		// A write that was cut short would leave the lease's sequence unknown.
		renewing, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOver)
		defer cancel()
		lease.StandIn, lease.Crowded = c.role() == StandIn || c.role() == Bystander, crowded
		return c.store.Scheduling.SaveLease(renewing, lease)
	})
	if errors.Is(err, store.ErrLost) || errors.Is(err, errReconnected) || errors.Is(err, context.DeadlineExceeded) || !c.store.Connected() {
		return err
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOver)
	defer cancel()
	lease.Holder, lease.Crowded = "", nil
	if c.store.Scheduling.SaveLease(leaving, lease) == nil && lease.StandIn && ctx.Err() != nil {
		releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReleases)
		defer cancel()
		if t.count() > 0 && !t.releaseAll(releasing) {
			c.log.Warn().Msg("some calls are left waiting for a scheduler: start a server, or attach to them")
		}
	}
	return err
}
