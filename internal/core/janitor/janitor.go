// Package janitor looks after a pool: it ends the calls that nobody else will, and trims history.
//
// Every orchestrator has a janitor. Whichever first writes the pool's upkeep record, once a lease
// has passed, makes that pass. A pass that stops at any point does no harm.
package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// lastPass is how long a pass may go on once its janitor is stopped. Without it a pool that
// sees only short commands would never be trimmed.
const lastPass = 2 * time.Second

// slowRenewal keeps janitors with a short lease from taking passes from each other on a broker that is behind.
const slowRenewal = 5 * time.Second

// Run makes a pass whenever one is due, until ctx ends.
func Run(ctx context.Context, st *store.Store, log zerolog.Logger) {
	passing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go func() {
		<-ctx.Done()
		if st.Connected() {
			_ = sleep.For(passing, lastPass)
		}
		stop()
	}()
	for {
		lease := st.Settings().Lease
		if err := Pass(passing, st, lease); err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("the janitor's pass failed")
		}
		if sleep.For(ctx, lease/2) != nil {
			return
		}
	}
}

// pass is one round of upkeep.
type pass struct {
	store    *store.Store
	catalog  *store.Catalog
	settings protocol.Settings
	roster   *store.Roster
	upkeep   store.Upkeep
	extent   store.Extent
	// outOfSpace says that the broker has less room than the budget allows.
	outOfSpace bool
	// owedReceipts counts the calls that were shed for want of room.
	owedReceipts int
	// swept has what the sweep found of each tool.
	swept map[string]*toolSweep

	saving sync.Mutex
	saved  store.Upkeep
}

// Pass makes a pass, unless some janitor is making one, or has made one within rest.
func Pass(ctx context.Context, st *store.Store, rest time.Duration) error {
	catalog, err := st.Config.Read(ctx)
	if err != nil {
		return err
	}
	if catalog.Upkeep.Busy {
		rest = max(catalog.Settings.Lease, slowRenewal)
	}
	if st.Now().Sub(catalog.Upkeep.Time) < rest {
		return nil
	}
	p := &pass{store: st, catalog: catalog, settings: catalog.Settings, upkeep: catalog.Upkeep, saved: catalog.Upkeep}
	p.upkeep.Writer, p.upkeep.Busy = protocol.NewID(), true
	if st.Now().Sub(p.upkeep.Time) > 4*p.settings.Lease { // a wait for workers counts only while it is watched
		p.upkeep.Unserved = nil
	}
	if err := p.run(ctx); !errors.Is(err, store.ErrLost) {
		return err
	}
	return nil
}

func (p *pass) run(ctx context.Context) (err error) {
	p.outOfSpace = p.store.OutOfSpace() != nil
	if p.extent, err = p.store.Retention.Extent(ctx); err != nil {
		return err
	}
	// Read after the extent, the catalog has the tool of every call within it.
	if p.catalog, err = p.store.Config.Read(ctx); err != nil {
		return err
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	defer p.keepLease(ctx)()
	if p.extent.Calls > 0 {
		err = p.sweep(ctx)
	}
	if err == nil || errors.Is(err, store.ErrFull) {
		err = p.trim(ctx)
	}
	p.upkeep.Busy = false
	return errors.Join(err, p.save(ctx))
}

// save stores the upkeep record. On a broker that has no room for it, it makes some.
func (p *pass) save(ctx context.Context) error {
	return p.withRoom(ctx, func() error { return p.saveOnce(ctx) })
}

func (p *pass) saveOnce(ctx context.Context) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	next := p.upkeep
	next.Seq = p.saved.Seq
	err := p.store.Retention.SaveUpkeep(ctx, &next)
	if err == nil {
		p.saved = next
	}
	return err
}

// keepLease keeps other janitors from taking over a long pass. If one does anyway, the next save finds out.
func (p *pass) keepLease(ctx context.Context) (stop func()) {
	waiting, stopWaiting := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep.For(waiting, p.settings.Lease/3) == nil {
			p.saving.Lock()
			if p.saved.Busy {
				_ = p.store.Retention.SaveUpkeep(ctx, &p.saved)
			}
			p.saving.Unlock()
		}
	})
	return func() { stopWaiting(); renewing.Wait() }
}

// tools names every tool that may have calls.
func (p *pass) tools() []string {
	names := slices.AppendSeq(slices.Clone(p.catalog.Removed), maps.Keys(p.catalog.Tools))
	slices.Sort(names)
	return slices.Compact(names)
}
