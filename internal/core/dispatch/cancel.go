package dispatch

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Cancel ends a call with cause, unless it has a result, and returns its result.
func (d *Dispatcher) Cancel(ctx context.Context, key protocol.Key, cause *protocol.Error) (protocol.Result, error) {
	c, err := d.Find(ctx, key)
	if err != nil {
		return protocol.Result{}, err
	}
	last, err := d.store.End(ctx, c, cause)
	if err != nil {
		return protocol.Result{}, err
	}
	return d.Result(ctx, c, last)
}

// CancelRun ends a run or a batch, and returns the results of the calls that it ended. Workers hear
// of it first, and from then on begin none of its calls, even if this process dies.
func (d *Dispatcher) CancelRun(ctx context.Context, run string) ([]protocol.Result, error) {
	if err := protocol.CheckName("run id", run); err != nil {
		return nil, Invalid(err)
	}
	sel := store.Selection{Run: run}
	var (
		looking errgroup.Group
		before  store.Extent
		newest  uint64
		isRun   bool
	)
	looking.Go(func() (err error) { newest, err = d.store.Calls.Newest(ctx, sel); return err })
	looking.Go(func() (err error) {
		if before, err = d.store.Retention.Extent(ctx); err == nil { // first, as the fence has the driver cancel too
			isRun, err = d.fence(ctx, run)
		}
		return err
	})
	if err := looking.Wait(); err != nil {
		return nil, err
	}
	if !isRun && newest == 0 {
		return nil, d.NoRun(ctx, run)
	}
	if err := d.store.Cancels.Add(ctx, store.Cancellation{Run: run, Through: newest}); err != nil {
		return nil, err
	}
	return d.endAll(ctx, sel, 0, store.ErrCancelled, before)
}

// fence stops an agent's driver from storing another step, and reports whether there is such a run.
func (d *Dispatcher) fence(ctx context.Context, run string) (bool, error) {
	for {
		head, last, err := d.store.Runs.Latest(ctx, run)
		if head != nil && err == nil && !last.Ended() {
			err = d.store.Runs.AppendStep(ctx, run, last, &store.Step{Status: protocol.RunCancelled, Next: last.Next, Usage: last.Usage})
		}
		if !errors.Is(err, store.ErrLost) {
			return head != nil, err
		}
	}
}
