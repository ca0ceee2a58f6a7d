package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Catalog is a snapshot of a pool's settings and tools. It must not be changed.
type Catalog struct {
	Settings protocol.Settings
	Tools    map[string]protocol.ToolSpec
	// Removed names the tools that were once known. Some may be known again.
	Removed []string
	Upkeep  Upkeep
	// Read is when the snapshot was taken.
	Read time.Time

	seq         uint64
	reconnected <-chan struct{}
}

type catalogCache = atomic.Pointer[Catalog]

type toolRecord struct {
	header
	// Spec is nil once the tool has been removed.
	Spec *protocol.ToolSpec `json:"spec,omitempty"`
}

// Known returns the catalog as it was last read.
func (s *Store) Known() *Catalog { return s.catalog.Load() }

// Settings returns the settings as they were last read.
func (s *Store) Settings() protocol.Settings { return s.Known().Settings }

// Catalog reads what has changed, which costs little if nothing has.
// It creates the pool if the broker lacks it, and fails while the broker is unfit.
func (s *Store) Catalog(ctx context.Context) (*Catalog, error) {
	if err := s.fitness(); err != nil {
		return nil, err
	}
	for afresh := false; ; afresh = true {
		known := s.Known()
		next := Catalog{Tools: map[string]protocol.ToolSpec{}, reconnected: s.Reconnected()}
		if !afresh && known != nil && known.reconnected == next.reconnected { // a broker may come back empty
			next = *known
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

func (s *Store) readChanges(ctx context.Context, c *Catalog) error {
	shared := true // whether c.Tools still belongs to an earlier snapshot
	for msg, err := range s.scan(ctx, config, s.prefix+">", c.seq+1) {
		if err != nil {
			return err
		}
		c.seq = msg.Seq
		switch kind, name, _ := strings.Cut(strings.TrimPrefix(msg.Subject, s.prefix), "."); kind {
		case "settings":
			var record settingsRecord
			err = decode(msg.Data, &record)
			c.Settings = record.WithDefaults()
		case "upkeep":
			c.Upkeep = Upkeep{seq: msg.Seq, Time: msg.Time}
			err = decode(msg.Data, &c.Upkeep)
		case "tool":
			if shared {
				c.Tools, shared = maps.Clone(c.Tools), false
			}
			var record toolRecord
			if delete(c.Tools, name); decode(msg.Data, &record) == nil && record.Spec != nil {
				c.Tools[name] = *record.Spec
			} else {
				c.Removed = append(slices.Clip(c.Removed), name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Register makes a tool known. Its queue comes first, so that a known tool has one.
func (s *Store) Register(ctx context.Context, spec protocol.ToolSpec) error {
	if err := s.EnsureQueue(ctx, spec); err != nil {
		return err
	}
	return s.putValue(ctx, "tool."+spec.Name, &toolRecord{Spec: &spec})
}

// Unregister forgets a tool. Its history stays.
func (s *Store) Unregister(ctx context.Context, tool string) error {
	if err := s.putValue(ctx, "tool."+tool, &toolRecord{}); err != nil {
		return err
	}
	err := s.api(ctx, "CONSUMER.DELETE."+s.queueName(tool), nil, &status{})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	_, err = s.Catalog(ctx)
	return err
}
