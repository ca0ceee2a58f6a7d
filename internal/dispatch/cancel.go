package dispatch

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var errRunCancelled = protocol.Errorf(protocol.KindCancelled, "its run was cancelled")

// CancelRun ends a run or a batch, and returns the results of the calls that it ended.
func (d *Dispatcher) CancelRun(ctx context.Context, run string) ([]protocol.Result, error) {
	isRun, err := d.fence(ctx, run)
	if err != nil {
		return nil, err
	}
	if !isRun {
		d.store.ReportCancelled(run)
	}
	ended, found, err := d.EndAll(ctx, store.Selection{Run: run}, 0, errRunCancelled)
	if err == nil && !isRun && !found {
		err = d.NoRun(run)
	}
	return ended, err
}

// NoRun is the error for a run that the pool lacks.
func (d *Dispatcher) NoRun(run string) error {
	return Errorf(store.ErrNotFound, "pool %s has no run %s: it may be mistyped, deleted or past the retention", d.store.Pool(), run)
}

// fence stops an agent's driver from storing another step, and reports whether there is such a run.
func (d *Dispatcher) fence(ctx context.Context, run string) (bool, error) {
	if _, err := d.store.Run(ctx, run); err != nil {
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return false, err
	}
	for {
		last, err := d.store.LastStep(ctx, run)
		if err == nil && !last.Ended() {
			err = d.store.AppendStep(ctx, run, last, &store.Step{Status: protocol.RunCancelled, Next: last.Next, Usage: last.Usage})
		}
		if !errors.Is(err, store.ErrLost) {
			return true, err
		}
	}
}

// EndAll ends the selected calls from sequence seq on. It returns the results that it gave, in
// call order, and whether it found any call.
func (d *Dispatcher) EndAll(ctx context.Context, sel store.Selection, seq uint64, cause *protocol.Error) ([]protocol.Result, bool, error) {
	var (
		mu    sync.Mutex
		ended []protocol.Result
		found bool
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for c, err := range d.store.Calls(ctx, sel, seq) {
		found = true
		group.Go(func() error {
			if err != nil {
				return err
			}
			last, mine, err := d.store.End(ctx, c, cause)
			if mine {
				mu.Lock()
				defer mu.Unlock()
				ended = append(ended, *last.Result)
			}
			return err
		})
	}
	err := group.Wait()
	slices.SortFunc(ended, func(a, b protocol.Result) int { return a.Key.Compare(b.Key) })
	return ended, found, err
}
