package dispatch

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// WhyTrimmed is what became of a call or a batch that has a receipt.
	WhyTrimmed = "it was made and has ended, and the crowded pool has trimmed it"
	whyExpired = "it was made and has ended, and has expired under the pool's run retention"
)

// WhyCallGone says what became of a call that the pool lacks, or nothing if no receipt covers it.
func (d *Dispatcher) WhyCallGone(ctx context.Context, key protocol.Key) (string, error) {
	receipt, err := d.store.Receipts.Get(ctx, store.PageOf(key))
	if !receipt.Covers(key) {
		return "", err
	}
	return WhyTrimmed, nil
}

// WhyRunGone says what became of a run or a batch that the pool lacks, or nothing if it has no receipt.
func (d *Dispatcher) WhyRunGone(ctx context.Context, run string) (string, error) {
	switch receipt, err := d.store.Receipts.Get(ctx, store.Page{Run: run}); {
	case receipt == nil:
		return "", err
	case len(receipt.Indexes) == 0 && !receipt.Cancelled:
		return whyExpired, nil
	}
	return WhyTrimmed, nil
}

// CountTrimmed counts the calls of a batch that have a receipt, and are no longer stored.
func (d *Dispatcher) CountTrimmed(ctx context.Context, run string) (int, error) {
	trimmed := map[protocol.Key]bool{}
	for page := (store.Page{Run: run}); ; page.Number++ {
		receipt, err := d.store.Receipts.Get(ctx, page)
		if err != nil {
			return 0, err
		}
		if receipt == nil {
			break
		}
		for _, span := range receipt.Indexes {
			for index := span[0]; index <= span[1]; index++ {
				trimmed[protocol.NewKey(run, 0, index)] = true
			}
		}
	}
	if len(trimmed) == 0 {
		return 0, nil
	}
	for c, err := range d.store.Calls.List(ctx, store.Selection{Run: run}, 0) { // a receipt is stored before its calls go
		if err != nil {
			return 0, err
		}
		delete(trimmed, c.Key)
	}
	return len(trimmed), nil
}

// NoRun is the error for a run or a batch that the pool lacks.
func (d *Dispatcher) NoRun(ctx context.Context, run string) error {
	why, err := d.WhyRunGone(ctx, run)
	if err != nil {
		return err
	}
	if why == "" {
		why = "it may be mistyped, deleted or past the retention"
	}
	return Errorf(store.ErrNotFound, "pool %s has no run %s: %s", d.store.Pool(), run, why)
}

func (d *Dispatcher) noCall(ctx context.Context, key protocol.Key) error {
	why, err := d.WhyCallGone(ctx, key)
	if err != nil {
		return err
	}
	if why == "" {
		why = "it may be mistyped, deleted or past the retention"
	}
	return Errorf(store.ErrNotFound, "pool %s has no call %s: %s", d.store.Pool(), key, why)
}

// NoAgentRun is the error for an agent's run that the pool lacks.
func (d *Dispatcher) NoAgentRun(ctx context.Context, id string) error {
	why, err := d.WhyRunGone(ctx, id)
	switch {
	case err != nil:
		return err
	case why != "":
	case d.store.Settings().RunRetention > 0:
		why = "it may be mistyped, deleted or past the run retention, or be a batch of calls"
	default:
		why = "it may be mistyped or deleted, or be a batch of calls"
	}
	return Errorf(store.ErrNotFound, "pool %s has no agent run %s: %s", d.store.Pool(), id, why)
}
