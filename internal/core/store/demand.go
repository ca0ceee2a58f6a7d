package store

import (
	"context"
	"time"
)

// noticePeriod is how long a new demand for approval takes to hold everywhere, since no call is admitted
// or begun by an older catalog. It does not follow the lease, on which processes may disagree. At the
// default lease, heartbeats keep a worker's catalog younger than this.
const noticePeriod = 3 * time.Second

// demand is what a tool's record says of its need for approval.
type demand struct {
	// Demanded says that a worker demands approval, and has not said that it stopped.
	Demanded bool `json:"demanded,omitempty"`
	// Raises says that this record adds the need. Later records carry its time in Raised.
	Raises bool      `json:"raises,omitempty"`
	Raised time.Time `json:"raised,omitzero"`
}

// nextDemand returns the demand of the record that replaces a tool's.
func (c *Catalog) nextDemand(r Registration) demand {
	if !r.Spec.Approval {
		return demand{}
	}
	before, known := c.records[r.Spec.Name]
	return demand{Demanded: r.Demanded, Raises: known && !c.Tools[r.Spec.Name].Approval, Raised: before.Raised}
}

// Demanded reports whether a worker that may still be alive demands approval of a tool.
// For a tool that the broker has lost, it says what was last known.
func (c *Catalog) Demanded(tool string) bool {
	if record, known := c.records[tool]; known {
		return record.Demanded
	}
	return c.demandedBefore[tool]
}

// demands is Demanded for every tool. c may be nil.
func (c *Catalog) demands() map[string]bool {
	all := map[string]bool{}
	if c == nil {
		return all
	}
	for tool := range c.demandedBefore {
		all[tool] = c.Demanded(tool)
	}
	for tool := range c.records {
		all[tool] = c.Demanded(tool)
	}
	return all
}

// ApprovalHoldsFrom is when every process goes by a tool's need for approval, by the broker's clock.
func (c *Catalog) ApprovalHoldsFrom(tool string) time.Time {
	return c.records[tool].Raised.Add(noticePeriod)
}

// Recent returns a catalog that has every need for approval that holds by now. It seldom has to read,
// and all who ask meanwhile share that read.
func (s Config) Recent(ctx context.Context) (*Catalog, error) {
	if known := s.Known(); s.isRecent(known) {
		return known, nil
	}
	mine := new(make(chan struct{}))
	if s.reading.CompareAndSwap(nil, mine) {
		defer close(*mine)
		defer s.reading.Store(nil)
	} else if theirs := s.reading.Load(); theirs != nil {
		select {
		case <-*theirs:
		case <-time.After(noticePeriod): // by when their catalog would be too old
		case <-ctx.Done():
		}
	}
	if known := s.Known(); s.isRecent(known) {
		return known, nil
	}
	return s.Read(ctx)
}

func (s *link) isRecent(c *Catalog) bool {
	return time.Since(c.Read) < noticePeriod && c.reconnected == s.Reconnected()
}
