package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// The streams are read with a plain NATS client, so that a fault in the store cannot hide itself.
const (
	callsStream   = "TOOLPOOL_default_CALLS"
	eventsStream  = "TOOLPOOL_default_EVENTS"
	workersStream = "TOOLPOOL_default_WORKERS"
	eventPrefix   = "toolpool.default.event."
)

// cluster says where a stream is kept, or fails if it has no leader.
func (f *fleet) cluster(ctx context.Context, name string) (jetstream.ClusterInfo, error) {
	stream, err := f.js.Stream(ctx, name)
	if err != nil || len(f.nodes) == 1 {
		return jetstream.ClusterInfo{}, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader != "" {
		return *cluster, nil
	}
	return jetstream.ClusterInfo{}, errors.New("no leader")
}

func (f *fleet) awaitReplicas() {
	for _, name := range []string{callsStream, eventsStream, workersStream} {
		f.until("every node has "+name, func(ctx context.Context) error {
			cluster, err := f.cluster(ctx, name)
			copies := 1
			for _, replica := range cluster.Replicas {
				if replica.Current && !replica.Offline {
					copies++
				}
			}
			if err == nil && copies < len(f.nodes) {
				return fmt.Errorf("%d have caught up", copies)
			}
			return err
		})
	}
}

// awaitEmptyQueues gives every redelivery its chance to do harm.
func (f *fleet) awaitEmptyQueues() {
	for _, spec := range specs() {
		f.until("the queue of "+spec.Name+" is empty", func(ctx context.Context) error {
			consumer, err := f.js.Consumer(ctx, callsStream, spec.Name)
			if err != nil {
				return err
			}
			if info := consumer.CachedInfo(); info.NumPending > 0 || info.NumAckPending > 0 {
				return fmt.Errorf("%d calls wait, and %d are taken", info.NumPending, info.NumAckPending)
			}
			return nil
		})
	}
}

// readEvents adds each call's log to its history.
func (f *fleet) readEvents() error {
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	stream, err := f.js.Stream(ctx, eventsStream)
	if err != nil {
		return err
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for read := uint64(0); read < stream.CachedInfo().State.LastSeq; {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		stored, err := msg.Metadata()
		if err != nil {
			return err
		}
		read = stored.Sequence.Stream
		if key, isEvent := strings.CutPrefix(msg.Subject(), eventPrefix); isEvent {
			event := protocol.Event{Time: stored.Timestamp}
			if err := json.Unmarshal(msg.Data(), &event); err != nil {
				return err
			}
			f.journal.update(protocol.Key(key), func(h *History) { h.Events = append(h.Events, event) })
		}
	}
	return nil
}
