package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

const (
	// viewAge is how stale a caller's idea of the pool may be.
	viewAge = time.Second
	// trimWait is how many leases a caller waits for room. A trim takes one, and may first wait one for a janitor that died.
	trimWait = 4
	// slowPass is added, since the work of a pass does not shrink with the lease.
	slowPass = 10 * time.Second
)

// view is what a caller knows of the pool, beside the store's catalog.
type view struct {
	taken     time.Time
	roster    *store.Roster
	scheduler store.SchedulerLease
	// full is why the pool takes no new call, or nil. trimming says that it is about to have room.
	full     error
	trimming bool
	// noReceipts is a time, by the broker's clock, at which the pool had none. It is zero if it has some.
	noReceipts time.Time
}

// look returns a recent view. Measuring again after each hundredth of the budget bounds how far
// one caller can overshoot it.
func (d *Dispatcher) look(ctx context.Context) (*view, error) {
	recent := func(v *view) bool {
		settings := d.store.Settings()
		return v != nil && time.Since(v.taken) < min(viewAge, settings.Lease/4) && d.submitted.Load() < settings.MaxBytes/100
	}
	if v := d.view.Load(); recent(v) {
		return v, nil
	}
	select {
	case d.looking <- struct{}{}:
		defer func() { <-d.looking }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if v := d.view.Load(); recent(v) {
		return v, nil
	}
	d.submitted.Store(0)
	v := &view{}
	var group errgroup.Group
	group.Go(func() (err error) { v.roster, err = d.store.Presence.Roster(ctx, 0); return err })
	if d.store.Known().Format >= 2 {
		group.Go(func() (err error) { v.scheduler, err = d.store.Scheduling.Lease(ctx); return err })
	}
	group.Go(func() error { return d.measure(ctx, v) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	v.taken = time.Now()
	d.view.Store(v)
	return v, nil
}

// Refresh drops the view, after a change that this process made.
func (d *Dispatcher) Refresh() { d.view.Store(nil) }

// AwaitRoom returns nil once the pool takes new work. It returns ErrFull unless a trim is about to make room.
func (d *Dispatcher) AwaitRoom(ctx context.Context) error {
	for began := time.Now(); ; {
		v, err := d.look(ctx)
		if err != nil {
			return err
		}
		lease := d.store.Settings().Lease
		if v.full == nil || !v.trimming || time.Since(began) > min(trimWait*lease+slowPass, patience) {
			return v.full
		}
		if err := sleep.For(ctx, min(viewAge, lease/4)/2); err != nil {
			return err
		}
	}
}

// measure fills in all of a view but its roster. In a full pool it first has the janitor make a pass.
func (d *Dispatcher) measure(ctx context.Context, v *view) error {
	for passed := false; ; passed = true {
		asked := d.store.Now()
		catalog, err := d.store.Config.Read(ctx)
		if err != nil {
			return err
		}
		if v.noReceipts = asked; len(catalog.Upkeep.Receipts) > 0 {
			v.noReceipts = time.Time{}
		}
		extent, err := d.store.Retention.Extent(ctx)
		if err != nil || janitor.Pressure(extent, catalog.Settings.MaxBytes) < janitor.Full {
			return err
		}
		if passed {
			v.trimming = catalog.Upkeep.Full == ""
			v.full = fmt.Errorf("%w: %s", store.ErrFull, cmp.Or(catalog.Upkeep.Full, "its newest results fill it faster than they can be trimmed: raise the budget"))
			return nil
		}
		if err := janitor.Pass(ctx, d.store, catalog.Settings.Lease/10); err != nil && !errors.Is(err, store.ErrFull) {
			return err
		}
	}
}
