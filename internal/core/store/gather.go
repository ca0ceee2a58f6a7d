package store

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// readsPerRequest is about how many messages a consumer delivers for the cost of asking for one.
	readsPerRequest = 16
	// leastMargin is how far beyond a sample is read, since calls that run together finish in any order.
	leastMargin = 256
	// mostPassed bounds the bytes that one gather reads, wanted or not.
	mostPassed = 4 * bulkBytes
)

// sought says which message of a stream to find for a key.
type sought struct {
	in stream
	// subject is the filter whose last message is the one, if keyOf accepts it.
	subject func(protocol.Key) string
	// keyOf returns the key that a message is the one for, or nothing.
	keyOf func(message) protocol.Key
}

// gather finds a message for as many of the keys as it cheaply can, and stops at about bulkBytes.
// A key that it leaves out may well have one.
//
// Keys that are neighbours mostly have messages that are neighbours. So it asks for a sample of them,
// and reads in bulk the stretches of the stream where the sample lies close together.
func (s *link) gather(ctx context.Context, what sought, keys []protocol.Key) (map[protocol.Key]message, error) {
	stride := (len(keys) + readAhead - 1) / readAhead
	sample, err := s.sample(ctx, what, keys)
	if err != nil {
		return nil, err
	}
	found, missing, bytes := make(map[protocol.Key]message, len(keys)), make(map[protocol.Key]bool, len(keys)), 0
	for _, key := range keys {
		missing[key] = true
	}
	passed := 0
	take := func(msg message) (more bool) {
		passed += len(msg.Data)
		if key := what.keyOf(msg); missing[key] {
			delete(missing, key)
			found[key], bytes = msg, bytes+len(msg.Data)
		}
		return len(missing) > 0 && bytes < bulkBytes && passed < mostPassed
	}
	var places []uint64
	for _, msg := range sample {
		if places = append(places, msg.Seq); !take(msg) {
			return found, nil
		}
	}
	for _, span := range crowded(places, stride) {
		for msg, err := range s.bulkSpan(ctx, what.in, s.everything(), span) {
			if err != nil || !take(msg) {
				return found, err
			}
		}
	}
	return found, nil
}

// sample asks for the messages of up to readAhead keys, evenly spread, and returns those that exist.
func (s *link) sample(ctx context.Context, what sought, keys []protocol.Key) ([]message, error) {
	sample := make([]message, min(len(keys), readAhead))
	var reading errgroup.Group
	for i := range sample {
		key := keys[i*(len(keys)-1)/max(len(sample)-1, 1)]
		reading.Go(func() error {
			msg, err := s.get(ctx, what.in, query{Last: what.subject(key)})
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			if err == nil && what.keyOf(msg) == key {
				sample[i] = msg
			}
			return err
		})
	}
	err := reading.Wait()
	return slices.DeleteFunc(sample, func(msg message) bool { return msg.Seq == 0 }), err
}

// crowded returns the spans that are cheaper to read whole than to ask for the messages in them,
// given the sequences of one wanted message in every stride.
func crowded(places []uint64, stride int) (spans []Span) {
	slices.Sort(places)
	gap := uint64(stride * readsPerRequest)
	margin := max(gap/2, leastMargin)
	for len(places) > 0 {
		n := 1
		for n < len(places) && places[n]-places[n-1] <= gap {
			n++
		}
		if n*(stride-1) >= fewMessages/2 {
			spans = append(spans, Span{places[0] - min(places[0], margin), places[n-1] + margin})
		}
		places = places[n:]
	}
	return spans
}
