package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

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

func (s *link) name(of stream) string { return streamName(s.pool, of) }

func (s *link) streamConfigs(settings protocol.Settings) []jetstream.StreamConfig {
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
func (s *link) applyStreams(ctx context.Context, verb string, settings protocol.Settings) error {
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
