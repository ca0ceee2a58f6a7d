package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Catalog is a snapshot of a pool's settings and tools. It must not be changed.
type Catalog struct {
	Settings protocol.Settings
	// Format is the pool's. It says what may be stored, and so which releases can share the pool.
	Format int
	Tools  map[string]protocol.ToolSpec
	// Removed names the tools that were once known. Some may be known again.
	Removed []string
	Upkeep  Upkeep
	// Read is when the snapshot was taken.
	Read time.Time

	seq         uint64
	settings    settingsRecord // as stored
	records     map[string]toolRecord
	reconnected <-chan struct{}
	// demandedBefore is what Demanded said before the catalog was last read afresh.
	demandedBefore map[string]bool
}

// Known returns the catalog as it was last read.
func (s *link) Known() *Catalog { return s.catalog.Load() }

// Settings returns the settings as they were last read.
func (s *link) Settings() protocol.Settings { return s.Known().Settings }

// Read reads what has changed, which costs little if nothing has.
// It creates the pool if the broker lacks it, and fails while the broker is unfit.
func (s Config) Read(ctx context.Context) (*Catalog, error) {
	if err := s.fitness(); err != nil {
		return nil, err
	}
	for afresh := false; ; afresh = true {
		known := s.Known()
		next := Catalog{Tools: map[string]protocol.ToolSpec{}, records: map[string]toolRecord{}, reconnected: s.Reconnected()}
		if !afresh && known != nil && known.reconnected == next.reconnected { // a broker may come back empty
			next = *known
		} else {
			next.demandedBefore = known.demands()
		}
		next.Read = time.Now()
		switch err := s.readChanges(ctx, &next); {
		case refused(err, codeNoStream):
		case err != nil:
			return nil, err
		case next.reconnected != s.Reconnected(): // the changes may be those of another broker
			continue
		case next.Settings != (protocol.Settings{}):
			s.catalog.CompareAndSwap(known, &next)
			return &next, nil
		}
		if err := s.create(ctx); err != nil {
			return nil, err
		}
	}
}

func (s *link) readChanges(ctx context.Context, c *Catalog) error {
	shared := true // whether c.Tools still belongs to an earlier snapshot
	afresh, upkeeps := c.seq == 0, 0
	for msg, err := range s.scan(ctx, config, s.prefix+">", c.seq+1) {
		if err != nil {
			return err
		}
		c.seq = msg.Seq
		switch kind, name, _ := strings.Cut(strings.TrimPrefix(msg.Subject, s.prefix), "."); kind {
		case "settings":
			c.settings = settingsRecord{seq: msg.Seq}
			err = decode(msg.Data, &c.settings)
			c.Settings, c.Format = c.settings.WithDefaults(), c.settings.Version
		case "upkeep":
			c.Upkeep = Upkeep{Seq: msg.Seq, Time: msg.Time}
			err = decode(msg.Data, &c.Upkeep)
			upkeeps++
		case "tool":
			if shared {
				c.Tools, c.records, shared = maps.Clone(c.Tools), maps.Clone(c.records), false
			}
			record := toolRecord{seq: msg.Seq}
			delete(c.Tools, name)
			if decode(msg.Data, &record) == nil && record.Spec != nil {
				c.Tools[name] = *record.Spec
			} else {
				c.Removed = append(slices.Clip(c.Removed), name)
			}
			if record.Raises {
				record.Raised = msg.Time
			}
			c.records[name] = record
		}
		// A second upkeep record was written during this read, so all changes from before it have been seen.
		// Over a slow link, a janitor can write them faster than the end of the stream is found.
		if err != nil || upkeeps > 1 && !afresh {
			return err
		}
	}
	return nil
}
