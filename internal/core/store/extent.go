package store

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Position is a place in a pool's history: every event through Events belongs to a call that was
// first stored no later than Calls.
type Position struct{ Events, Calls uint64 }

// Extent is how much a pool holds.
type Extent struct {
	// End lies after all that is stored.
	End Position
	// FirstCall and FirstEvent are the sequences of the oldest of each, and Calls counts the calls.
	FirstCall, FirstEvent, Calls uint64
	// Oldest is when the oldest call, event or blob was stored. It is zero if there is none.
	Oldest time.Time
	// Bytes counts all that the size budget covers, CallBytes and RunBytes among it.
	Bytes, CallBytes, RunBytes int64
	// ReceiptBytes lie outside the budget, or a busy pool would fill with what it may not trim.
	ReceiptBytes int64
}

// Extent measures the pool.
func (s Retention) Extent(ctx context.Context) (Extent, error) {
	var e, c, b, r streamState
	var group errgroup.Group
	group.Go(func() (err error) { b, err = s.state(ctx, blobs, ""); return err })
	group.Go(func() (err error) { r, err = s.state(ctx, runs, ""); return err })
	group.Go(func() (err error) {
		if e, err = s.state(ctx, events, ""); err == nil { // events first, or End would be no Position
			c, err = s.state(ctx, calls, "")
		}
		return err
	})
	err := group.Wait()
	extent := Extent{
		End: Position{Events: e.Last, Calls: c.Last}, FirstCall: c.First, FirstEvent: e.First, Calls: c.Messages,
		CallBytes: c.Bytes, RunBytes: r.Bytes,
	}
	for _, tally := range s.Known().Upkeep.Receipts {
		extent.ReceiptBytes = min(extent.ReceiptBytes+tally.Bytes, b.Bytes) // a tally knows nothing of deletes
	}
	extent.Bytes = e.Bytes + c.Bytes + b.Bytes + r.Bytes - extent.ReceiptBytes
	for _, state := range []streamState{e, c, b} {
		if state.Messages > 0 && (extent.Oldest.IsZero() || state.FirstTime.Before(extent.Oldest)) {
			extent.Oldest = state.FirstTime
		}
	}
	return extent, err
}
