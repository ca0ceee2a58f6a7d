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
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// lastPass is how long a pass may go on once its janitor is stopped. Without it a pool that
// sees only short commands would never be trimmed.
const lastPass = 2 * time.Second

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
}

// Pass makes a pass, unless some janitor has made one within rest.
func Pass(ctx context.Context, st *store.Store, rest time.Duration) error {
	catalog, err := st.Config.Read(ctx)
	if err != nil || st.Now().Sub(catalog.Upkeep.Time) < rest {
		return err
	}
	p := &pass{store: st, catalog: catalog, settings: catalog.Settings, upkeep: catalog.Upkeep}
	p.upkeep.Writer = protocol.NewID()
	if st.Now().Sub(p.upkeep.Time) > 4*p.settings.Lease { // a wait for workers counts only while it is watched
		p.upkeep.Unserved = nil
	}
	p.upkeep.Floors = map[string]uint64{}
	maps.Copy(p.upkeep.Floors, catalog.Upkeep.Floors)
	if err := p.run(ctx); !errors.Is(err, store.ErrLost) {
		return err
	}
	return nil
}

func (p *pass) run(ctx context.Context) (err error) {
	if p.extent, err = p.store.Retention.Extent(ctx); err != nil {
		return err
	}
	// Read after the extent, the catalog has the tool of every call within it.
	if p.catalog, err = p.store.Config.Read(ctx); err != nil {
		return err
	}
	// A call may finish while a slow janitor is moving it. A checkpoint between its events and its
	// copy would let the copy run again, so none is taken until the original, and so the move, is over.
	if p.upkeep.Moving < p.extent.FirstCall {
		p.upkeep.Checkpoints = withCheckpoint(p.upkeep.Checkpoints, p.extent.End)
	}
	if err := p.store.Retention.SaveUpkeep(ctx, &p.upkeep); err != nil || p.extent.Calls == 0 && p.extent.Bytes == 0 {
		return err
	}
	if err := p.sweep(ctx); err != nil {
		return err
	}
	if err := p.trim(ctx); err != nil {
		return err
	}
	return p.store.Retention.SaveUpkeep(ctx, &p.upkeep)
}

// tools names every tool that may have calls.
func (p *pass) tools() []string {
	names := slices.AppendSeq(slices.Clone(p.catalog.Removed), maps.Keys(p.catalog.Tools))
	slices.Sort(names)
	return slices.Compact(names)
}
