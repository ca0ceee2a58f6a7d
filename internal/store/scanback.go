package store

import (
	"context"
	"errors"
	"iter"
	"slices"
)

// backSpan is the widest span of sequences that is read forwards, and then reversed.
const backSpan = 32

// scanBack yields the messages that match filter, the newest first. The broker reads only forwards,
// so spans are halved, and one read shows a span to be empty.
func (s *Store) scanBack(ctx context.Context, from stream, filter string) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		extent, err := s.state(ctx, from, "")
		if err != nil {
			yield(message{}, err)
			return
		}
		type span struct{ from, to uint64 }
		for spans := []span{{max(extent.First, 1), extent.Last + 1}}; len(spans) > 0; {
			at := spans[len(spans)-1]
			spans = spans[:len(spans)-1]
			var found []message
			for at.from < at.to {
				msg, err := s.get(ctx, from, query{Next: filter, Seq: at.from})
				if errors.Is(err, ErrNotFound) || msg.Seq >= at.to {
					break
				}
				if err != nil {
					yield(message{}, err)
					return
				}
				if at.to-msg.Seq > backSpan {
					middle := (msg.Seq + at.to) / 2
					spans = append(spans, span{msg.Seq, middle}, span{middle, at.to})
					break
				}
				found, at.from = append(found, msg), msg.Seq+1
			}
			for _, msg := range slices.Backward(found) {
				if !yield(msg, nil) {
					return
				}
			}
		}
	}
}
