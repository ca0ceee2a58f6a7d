package store

import (
	"context"
	"errors"
	"iter"
	"slices"
)

// backSpan is the widest span of sequences that is read forwards, and then reversed.
const backSpan = 32

// Span is the sequences from From up to, but not including, To.
type Span struct{ From, To uint64 }

// scanBack yields the messages that match filter, the newest first.
func (s *Store) scanBack(ctx context.Context, from stream, filter string) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		extent, err := s.state(ctx, from, "")
		if err != nil {
			yield(message{}, err)
			return
		}
		s.backward(ctx, from, filter, Span{extent.First, extent.Last + 1})(yield)
	}
}

// backward yields a span's messages that match filter, the newest first. The broker reads only
// forwards, so spans are halved, and one read shows a span to be empty.
func (s *Store) backward(ctx context.Context, from stream, filter string, whole Span) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for spans := []Span{whole}; len(spans) > 0; {
			at := spans[len(spans)-1]
			spans = spans[:len(spans)-1]
			var found []message
			for msg, err := range s.forward(ctx, from, filter, at) {
				if err != nil {
					yield(message{}, err)
					return
				}
				if at.To-msg.Seq > backSpan {
					middle := (msg.Seq + at.To) / 2
					spans = append(spans, Span{msg.Seq, middle}, Span{middle, at.To})
					break
				}
				found = append(found, msg)
			}
			for _, msg := range slices.Backward(found) {
				if !yield(msg, nil) {
					return
				}
			}
		}
	}
}

// forward yields a span's messages that match filter, in order. Where they lie close together it
// asks for many at once, each as the first match from a sequence of its own.
func (s *Store) forward(ctx context.Context, from stream, filter string, span Span) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for next, width := max(span.From, 1), uint64(1); next < span.To; {
			window := Span{next, min(next+width, span.To)}
			found := make([]message, window.To-window.From)
			err := together(len(found), func(i int) (err error) {
				found[i], err = s.get(ctx, from, query{Next: filter, Seq: window.From + uint64(i)})
				if errors.Is(err, ErrNotFound) {
					found[i].Seq, err = span.To, nil
				}
				return err
			})
			if err != nil {
				yield(message{}, err)
				return
			}
			width = 0
			for _, msg := range found {
				if msg.Seq < next {
					continue
				}
				if msg.Seq >= span.To || !yield(msg, nil) {
					return
				}
				if next = msg.Seq + 1; msg.Seq < window.To {
					width += 2
				}
			}
			width = min(max(width, 1), readAhead)
		}
	}
}
