package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

// whileWatching calls drive with a context that ends, with store.ErrLost, once another process has stored
// a step of the run. The next write would find that out too, but a model or a tool may take long.
func (d *driver) whileWatching(ctx context.Context, drive func(context.Context) error) error {
	stepped := make(chan struct{}, 1)
	stop, err := d.store.Runs.WatchSteps(d.rec.head.ID, func() {
		select {
		case stepped <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() { cancel(d.watch(ctx, stepped)) })
	watching.Go(func() { d.announce(ctx) })

	err = drive(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, store.ErrLost) {
		return cause
	}
	return err
}

// announce renews the driver's presence until ctx ends. It waits for nothing else, as a step may take long to store.
func (d *driver) announce(ctx context.Context) {
	for sleep.For(ctx, d.store.Settings().Lease/4) == nil {
		_ = d.store.Presence.AnnounceDriver(ctx, d.rec.head.ID) // if it is missed, the run looks interrupted for a while
	}
}

// watch returns store.ErrLost once another process has stored a step.
func (d *driver) watch(ctx context.Context, stepped <-chan struct{}) error {
	poll := time.NewTicker(d.store.Settings().Lease / 4)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-stepped:
		case <-poll.C:
		}
		last, err := d.store.Runs.LastStep(ctx, d.rec.head.ID)
		d.storing.Lock()
		foreign := err == nil && last.Seq > d.rec.last.Seq && !slices.Contains(d.rec.inDoubt, last.Token)
		d.storing.Unlock()
		if foreign {
			return store.ErrLost
		}
	}
}
