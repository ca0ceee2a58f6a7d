package store

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Upkeep is what one pass of the janitor leaves for the next. Writing it is the janitor's lease.
type Upkeep struct {
	header
	// Writer tells one janitor's write from another's.
	Writer      string       `json:"writer"`
	Checkpoints []Checkpoint `json:"checkpoints,omitempty"`
	// Floors has, for each tool, a sequence through which all of its ready calls are finished.
	Floors map[string]uint64 `json:"floors,omitempty"`
	// The same for the refused lane, for the lanes of newer releases, and for the held lane.
	RefusedFloor uint64 `json:"refused_floor,omitempty"`
	OtherFloor   uint64 `json:"other_floor,omitempty"`
	HeldFloor    uint64 `json:"held_floor,omitempty"`
	// Unserved has, for each tool with no live worker, when that was first seen.
	Unserved map[string]time.Time `json:"unserved,omitempty"`
	// Moving is the sequence of the newest call that a janitor has set out to copy to the tail.
	Moving uint64 `json:"moving,omitempty"`
	// Trimmed is the time of the newest call that may have been trimmed.
	Trimmed time.Time `json:"trimmed,omitzero"`

	// Time is when the record was stored.
	Time time.Time `json:"-"`
	seq  uint64
}

// Checkpoint is a place where the streams may be cut: every event through Events belongs to a
// call that was first stored no later than Calls.
type Checkpoint struct {
	Events uint64 `json:"events"`
	Calls  uint64 `json:"calls"`
	// Time is that of the newest message before the cut.
	Time time.Time `json:"time"`
}

// SaveUpkeep stores u, unless another janitor has written since u was read: that is ErrLost.
func (s Retention) SaveUpkeep(ctx context.Context, u *Upkeep) error {
	data, err := encode(u)
	if err != nil {
		return err
	}
	u.seq, err = s.swap(ctx, config, u.seq, s.prefix+"upkeep", data)
	return err
}

// Extent is how much a pool holds.
type Extent struct {
	// End is a checkpoint after all that is stored.
	End Checkpoint
	// FirstCall is the sequence of the oldest stored call, and Calls their number.
	FirstCall, Calls uint64
	// Bytes counts calls, events and blobs, and CallBytes the calls among them.
	Bytes, CallBytes int64
}

// Extent measures the pool.
func (s Retention) Extent(ctx context.Context) (Extent, error) {
	var e, c, b streamState
	var group errgroup.Group
	group.Go(func() (err error) { b, err = s.state(ctx, blobs, ""); return err })
	group.Go(func() (err error) {
		if e, err = s.state(ctx, events, ""); err == nil { // events first, or End would be no checkpoint
			c, err = s.state(ctx, calls, "")
		}
		return err
	})
	err := group.Wait()
	end := Checkpoint{Events: e.Last, Calls: c.Last, Time: c.LastTime}
	if e.LastTime.After(end.Time) {
		end.Time = e.LastTime
	}
	return Extent{End: end, FirstCall: c.First, Calls: c.Messages, Bytes: e.Bytes + c.Bytes + b.Bytes, CallBytes: c.Bytes}, err
}

// Trim removes all that precedes a checkpoint. Calls go first: one without its events would run again.
func (s Retention) Trim(ctx context.Context, cut Checkpoint) error {
	if err := s.purge(ctx, calls, "", cut.Calls); err != nil {
		return err
	}
	if err := s.purge(ctx, events, "", cut.Events); err != nil {
		return err
	}
	return s.purgeBlobs(ctx, cut.Time)
}

// Any reports whether a run has any events, which an interrupted Delete leaves behind.
func (s Events) Any(ctx context.Context, run string) (bool, error) {
	_, err := s.get(ctx, events, query{Next: s.prefix + "event." + run + ".>", Seq: 1})
	return err == nil, unless(err, ErrNotFound)
}

// Delete removes a run and its calls through sequence lastCall, which must all be finished.
// Calls go before their events, and the run last, so that an interrupted delete can be repeated.
func (s Retention) Delete(ctx context.Context, run string, lastCall uint64) error {
	if err := s.purge(ctx, calls, s.filter(Selection{Run: run}), lastCall); err != nil {
		return err
	}
	for _, part := range []struct {
		stream  stream
		subject string
	}{{blobs, "blob."}, {events, "note."}, {events, "event."}, {runs, "run."}} {
		extent, err := s.state(ctx, part.stream, "")
		if err != nil {
			return err
		}
		if newest, err := s.store.Calls.Newest(ctx, Selection{Run: run}); err != nil || newest > lastCall {
			return cmp.Or(err, ErrLost) // the run has gained a call, whose events must stay
		}
		if err := s.purge(ctx, part.stream, s.prefix+part.subject+run+".>", extent.Last); err != nil {
			return err
		}
	}
	return nil
}
