package store

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type settingsRecord struct {
	// Its version is the pool's format, so a release that does not know the format cannot open the pool.
	header
	protocol.Settings
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // the option is go-json-experiment's

	seq uint64
}

// create makes the pool, at the format last seen if a broker has lost it. The settings come last,
// so a pool that has them is whole.
func (s *link) create(ctx context.Context) error {
	if err := s.checkBeforeCreating(ctx); err != nil {
		return err
	}
	settings, sizes, err := s.fitNewPool(ctx)
	if err == nil {
		err = s.applyStreams(ctx, "CREATE", settings, sizes)
	}
	if errors.Is(err, nats.ErrPermissionViolation) {
		return errors.New("it does not exist yet, and this NATS user may not create it: start an orchestrator first, as a user who may")
	} else if err != nil {
		return err
	}
	record := settingsRecord{header: header{Version: NewestFormat}, Settings: settings}
	if known := s.Known(); known != nil {
		record.Version = known.Format
	}
	return unless(s.saveSettings(ctx, record), ErrLost)
}

func (s *link) saveSettings(ctx context.Context, record settingsRecord) error {
	data, err := encode(&record)
	if err == nil {
		_, err = s.swap(ctx, config, record.seq, s.prefix+"settings", data)
	}
	return err
}

// editSettings starts again if another edit comes first, so that neither is lost.
func (s Config) editSettings(ctx context.Context, edit func(*settingsRecord) error) (*Catalog, error) {
	for {
		catalog, err := s.Read(ctx)
		if err != nil {
			return nil, err
		}
		record := catalog.settings
		if err := edit(&record); err != nil {
			return nil, err
		}
		if err := s.saveSettings(ctx, record); err == nil {
			return s.Read(ctx)
		} else if !errors.Is(err, ErrLost) {
			return nil, err
		}
	}
}

// Change sets the fields of change that are not zero, and applies them to the streams and queues.
func (s Config) Change(ctx context.Context, change protocol.Settings) error {
	catalog, err := s.editSettings(ctx, func(record *settingsRecord) error {
		before := record.WithDefaults()
		record.Settings = change.Over(before)
		sizes, err := s.fitChange(ctx, record.Settings)
		if err != nil {
			return err
		}
		// A lone 2.11 server lets an update ask for replicas that it cannot have, but not a create.
		// In a cluster the create changes nothing, as the streams exist.
		if record.Replicas > before.Replicas {
			if err := s.applyStreams(ctx, "CREATE", record.Settings, sizes); err != nil {
				return err
			}
		}
		return s.applyStreams(ctx, "UPDATE", record.Settings, sizes)
	})
	if err != nil {
		return err
	}
	for _, spec := range catalog.Tools {
		if err := s.store.Queues.Ensure(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}

// Upgrade raises the pool to NewestFormat, which shuts out the releases that do not know it.
func (s Config) Upgrade(ctx context.Context) error {
	_, err := s.editSettings(ctx, func(record *settingsRecord) error {
		record.Version = NewestFormat
		return nil
	})
	return err
}
