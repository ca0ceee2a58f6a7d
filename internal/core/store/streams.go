package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// stream is the last part of a stream's name.
type stream string

const (
	calls   stream = "CALLS"   // call.<lane>.<tool>.<key>
	events  stream = "EVENTS"  // event.<key>, republished as live.<key>; note.<key>
	blobs   stream = "BLOBS"   // blob.<key>.<unique>.<chunk>
	runs    stream = "RUNS"    // run.<id>.head, run.<id>.log, run.<id>.blob.<unique>.<chunk>; thread.<name>
	config  stream = "CONFIG"  // the last value of tool.<name>, settings and upkeep
	workers stream = "WORKERS" // the last value of worker.<id> and driver.<run>, for a lease
)

func streamName(pool string, of stream) string { return "TOOLPOOL_" + pool + "_" + string(of) }

func (s *Store) name(of stream) string { return streamName(s.pool, of) }

func (s *Store) streamConfigs(settings protocol.Settings) []jetstream.StreamConfig {
	base := func(of stream, subjects ...string) jetstream.StreamConfig {
		for i := range subjects {
			subjects[i] = s.prefix + subjects[i]
		}
		return jetstream.StreamConfig{
			Name: s.name(of), Subjects: subjects, Replicas: settings.Replicas,
			Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
			Duplicates: 100 * time.Millisecond, // unused, and may not exceed MaxAge
		}
	}
	eventLog := base(events, "event.>", "note.>")
	eventLog.RePublish = &jetstream.RePublish{Source: s.prefix + "event.>", Destination: s.prefix + "live.>"}
	runLog := base(runs, "run.>", "thread.*")
	runLog.RePublish = &jetstream.RePublish{Source: s.prefix + "run.*.log", Destination: s.prefix + "liverun.{{wildcard(1)}}"}
	values := base(config, "tool.*", "settings", "upkeep")
	values.MaxMsgsPerSubject = 1
	leases := base(workers, "worker.*", "driver.*")
	leases.MaxMsgsPerSubject, leases.MaxAge = 1, settings.Lease
	return []jetstream.StreamConfig{base(calls, "call.>"), eventLog, base(blobs, "blob.>"), runLog, values, leases}
}

// applyStreams creates or updates every stream, as verb says.
func (s *Store) applyStreams(ctx context.Context, verb string, settings protocol.Settings) error {
	group, ctx := errgroup.WithContext(ctx) // a connection remembers only its latest denial, so the others would wait
	for _, stream := range s.streamConfigs(settings) {
		group.Go(func() error {
			body, err := json.Marshal(stream)
			if err != nil {
				return err
			}
			err = s.api(ctx, "STREAM."+verb+"."+stream.Name, json.RawMessage(body), &status{})
			if err != nil && !refused(err, codeStreamExists) {
				return fmt.Errorf("stream %s: %w", stream.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

type settingsRecord struct {
	header
	protocol.Settings
}

// create makes the pool. The settings come last, so a pool that has them is whole.
func (s *Store) create(ctx context.Context) error {
	if err := s.checkBeforeCreating(ctx); err != nil {
		return err
	}
	settings := protocol.Settings{}.WithDefaults()
	if err := s.applyStreams(ctx, "CREATE", settings); errors.Is(err, nats.ErrPermissionViolation) {
		return errors.New("it does not exist yet, and this NATS user may not create it: start an orchestrator first")
	} else if err != nil {
		return err
	}
	data, err := encode(&settingsRecord{Settings: settings})
	if err != nil {
		return err
	}
	if _, err := s.swap(ctx, config, 0, s.prefix+"settings", data); !errors.Is(err, ErrLost) {
		return err
	}
	return nil
}

// Configure stores new settings, and applies them to the streams and queues.
func (s *Store) Configure(ctx context.Context, settings protocol.Settings) error {
	// A lone 2.11 server lets an update ask for replicas that it cannot have, but not a create.
	// In a cluster the create changes nothing, as the streams exist.
	if settings.Replicas > s.Settings().Replicas {
		if err := s.applyStreams(ctx, "CREATE", settings); err != nil {
			return err
		}
	}
	if err := s.applyStreams(ctx, "UPDATE", settings); err != nil {
		return err
	}
	if err := s.putValue(ctx, "settings", &settingsRecord{Settings: settings}); err != nil {
		return err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	for _, spec := range catalog.Tools {
		if err := s.EnsureQueue(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}
