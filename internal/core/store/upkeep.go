package store

import (
	"context"
	"time"
)

// Upkeep is what one pass of the janitor leaves for the next. Writing it is the janitor's lease.
// Its maps and slices are shared, so they are replaced and never changed.
type Upkeep struct {
	header
	// Writer tells one janitor's write from another's, and Busy says that its pass is not over.
	Writer string `json:"writer"`
	Busy   bool   `json:"busy,omitempty"`
	// Floors has, for each tool, a sequence through which all of its ready calls are finished or set aside.
	Floors map[string]uint64 `json:"floors,omitempty"`
	// The same for the refused, the held and the waiting lane.
	RefusedFloor uint64 `json:"refused_floor,omitempty"`
	HeldFloor    uint64 `json:"held_floor,omitempty"`
	WaitingFloor uint64 `json:"waiting_floor,omitempty"`
	// FirstWaiting is the least Place of an unfinished call in the waiting lane, or zero. It may lie below its tool's floor.
	FirstWaiting uint64 `json:"first_waiting,omitempty"`
	// Unserved has, for each tool with no live worker, when that was first seen.
	Unserved map[string]time.Time `json:"unserved,omitempty"`
	// Moving is the sequence of the newest call that a janitor of the first release has set out to copy.
	Moving uint64 `json:"moving,omitempty"`
	// Trimmed is the time of the newest result that may have been trimmed.
	Trimmed time.Time `json:"trimmed,omitzero"`
	// Expired is when all that was past its retention had last been removed.
	Expired time.Time `json:"expired,omitzero"`
	// Cuts are the early trims that are planned, in order.
	Cuts []Cut `json:"cuts,omitempty"`
	// Receipts counts the stored receipts, the oldest first.
	Receipts []Tally `json:"receipts,omitempty"`
	// Full says what fills the pool, if it is full and no cut is about to help.
	Full string `json:"full,omitempty"`

	// Time and Seq say when and where the record was stored.
	Time time.Time `json:"-"`
	Seq  uint64    `json:"-"`
}

// Cut is a trim to come, of the calls whose results lie in EVENTS through a sequence.
type Cut struct {
	Events uint64 `json:"events"`
	// Calls counts those that no earlier cut takes.
	Calls int       `json:"calls"`
	Due   time.Time `json:"due"`
}

// Tally is the size of the receipts that were stored between two times.
type Tally struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Bytes int64     `json:"bytes"`
}

// SaveUpkeep stores u, unless another janitor has written since u was read: that is ErrLost.
func (s Retention) SaveUpkeep(ctx context.Context, u *Upkeep) error {
	data, err := encode(u)
	if err != nil {
		return err
	}
	seq, err := s.swap(ctx, config, u.Seq, s.prefix+"upkeep", data)
	if err == nil {
		u.Seq = seq
	}
	return err
}

// MayHaveTrimmed reports whether a call that was stored after t could be gone. An early trim is
// recorded before it is made, so the catalog must be read after the call was found missing.
func (s Retention) MayHaveTrimmed(catalog *Catalog, t time.Time) bool {
	return !catalog.Upkeep.Trimmed.Before(t) || s.Now().Sub(t) >= catalog.Settings.Retention
}
