package chaos

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// The streams are read with a plain NATS client, so that a fault in the store cannot hide itself.
const (
	callsStream   = "TOOLPOOL_default_CALLS"
	eventsStream  = "TOOLPOOL_default_EVENTS"
	workersStream = "TOOLPOOL_default_WORKERS"
	eventPrefix   = "toolpool.default.event."

	waitingSubjects = "toolpool.default.call.waiting.>"
	leaseSubject    = "toolpool.default.driver.~scheduler"
)

// ledStream fails if the stream has no leader, as its state may then be an old one.
func (f *fleet) ledStream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := f.js.Stream(ctx, name)
	if err != nil || len(f.nodes) == 1 {
		return stream, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster == nil || cluster.Leader == "" {
		return nil, errors.New("no leader")
	}
	return stream, nil
}

// cluster says where a stream is kept, or fails if it has no leader.
func (f *fleet) cluster(ctx context.Context, name string) (jetstream.ClusterInfo, error) {
	stream, err := f.ledStream(ctx, name)
	if err != nil || len(f.nodes) == 1 {
		return jetstream.ClusterInfo{}, err
	}
	return *stream.CachedInfo().Cluster, nil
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
