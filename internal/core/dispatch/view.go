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
)

// view is what a caller knows of the pool, beside the store's catalog.
type view struct {
	taken  time.Time
	roster *store.Roster
	// full is why the pool takes no new call, or nil.
	full error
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

// CheckRoom returns ErrFull if the pool takes no new work.
func (d *Dispatcher) CheckRoom(ctx context.Context) error {
	v, err := d.look(ctx)
	if err != nil {
		return err
	}
	return v.full
}

// measure fills in all of a view but its roster. In a full pool it waits for as long as a trim is about to make room.
func (d *Dispatcher) measure(ctx context.Context, v *view) error {
	for began, passed := time.Now(), false; ; passed = true {
		asked := d.store.Now()
		catalog, err := d.store.Config.Read(ctx)
		if err != nil {
			return err
		}
		if v.noReceipts = asked; len(catalog.Upkeep.Receipts) > 0 {
			v.noReceipts = time.Time{}
		}
		settings := catalog.Settings
		extent, err := d.store.Retention.Extent(ctx)
		if err != nil || janitor.Pressure(extent, settings.MaxBytes) < janitor.Full {
			return err
		}
		if passed && catalog.Upkeep.Full != "" || time.Since(began) > trimWait*settings.Lease {
			v.full = fmt.Errorf("%w: %s", store.ErrFull, cmp.Or(catalog.Upkeep.Full, "its newest results fill it faster than they can be trimmed: raise the budget"))
			return nil
		}
		if passed {
			err = sleep.For(ctx, settings.Lease/10)
		}
		if err == nil {
			err = janitor.Pass(ctx, d.store, settings.Lease/10)
		}
		if err != nil && !errors.Is(err, store.ErrFull) {
			return err
		}
	}
}
