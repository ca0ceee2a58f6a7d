package dispatch

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// viewAge is how stale a caller's idea of the pool may be.
const viewAge = time.Second

// view is what a caller knows of the pool, beside the store's catalog.
type view struct {
	taken  time.Time
	roster *store.Roster
	full   bool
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
	group.Go(func() (err error) { v.full, err = d.measure(ctx); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	v.taken = time.Now()
	d.view.Store(v)
	return v, nil
}

// Refresh drops the view, after a change that this process made.
func (d *Dispatcher) Refresh() { d.view.Store(nil) }

// measure reports whether the pool is full, even after making room.
func (d *Dispatcher) measure(ctx context.Context) (bool, error) {
	catalog, err := d.store.Config.Read(ctx)
	if err != nil {
		return false, err
	}
	settings := catalog.Settings
	extent, err := d.store.Retention.Extent(ctx)
	if err != nil || janitor.Pressure(extent, settings.MaxBytes) < janitor.Full {
		return false, err
	}
	if err := janitor.Pass(ctx, d.store, settings.Lease/10); err != nil {
		return false, err
	}
	extent, err = d.store.Retention.Extent(ctx)
	return janitor.Pressure(extent, settings.MaxBytes) >= janitor.Full, err
}
