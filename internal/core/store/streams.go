package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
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
	blobs   stream = "BLOBS"   // blob.<key>.<unique>.<chunk>; blob.<run>.receipt.<page>; blob.~ids.<hash>
	runs    stream = "RUNS"    // run.<id>.head, run.<id>.log, run.<id>.forks.>, run.<id>.blob.<unique>.<chunk>; thread.<name>; run.~threads.<name>.>; run.~tokens.<name>.<id>; run.~takeover.bookmark
	config  stream = "CONFIG"  // the last value of tool.<name>, settings and upkeep
	workers stream = "WORKERS" // the last value of worker.<id> and driver.<run>, for a lease
)

func streamName(pool string, of stream) string { return "TOOLPOOL_" + pool + "_" + string(of) }

func (s *link) name(of stream) string { return streamName(s.pool, of) }

// streamOf returns the stream that takes one of the pool's subjects.
func (s *link) streamOf(subject string) stream {
	kind, _, _ := strings.Cut(strings.TrimPrefix(subject, s.prefix), ".")
	return map[string]stream{
		"call": calls, "event": events, "note": events, "blob": blobs, "run": runs, "thread": runs,
		"tool": config, "settings": config, "upkeep": config, "worker": workers, "driver": workers,
	}[kind]
}

func (s *link) streamConfigs(settings protocol.Settings, z sizes) []jetstream.StreamConfig {
	base := func(of stream, subjects ...string) jetstream.StreamConfig {
		for i := range subjects {
			subjects[i] = s.prefix + subjects[i]
		}
		return jetstream.StreamConfig{
			Name: s.name(of), Subjects: subjects, Replicas: settings.Replicas, MaxBytes: z[of],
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
func (s *link) applyStreams(ctx context.Context, verb string, settings protocol.Settings, z sizes) error {
	group, ctx := errgroup.WithContext(ctx) // a connection remembers only its latest denial, so the others would wait
	for _, stream := range s.streamConfigs(settings, z) {
		group.Go(func() error {
			body, err := json.Marshal(stream)
			if err != nil {
				return err
			}
			err = s.api(ctx, "STREAM."+verb+"."+stream.Name, json.RawMessage(body), &status{})
			if err != nil && !refused(err, codeStreamExists) {
				return fmt.Errorf("stream %s: %w", stream.Name, nameLimit(err))
			}
			return nil
		})
	}
	return group.Wait()
}

type streamInfo struct {
	status
	State  streamState `json:"state"`
	Config struct {
		MaxBytes int64 `json:"max_bytes"`
		Replicas int   `json:"num_replicas"`
	} `json:"config"`
}

// describe returns the zero streamInfo for a missing stream, and never makes the pool.
func (s *link) describe(ctx context.Context, of stream) (info streamInfo, _ error) {
	request := s.send(&nats.Msg{Subject: s.apiPrefix + "STREAM.INFO." + s.name(of)})
	request.mayBeMissing = true
	if err := request.await(ctx, &info); err != nil && !refused(err, codeNoStream) {
		return info, err
	}
	return info, nil
}
