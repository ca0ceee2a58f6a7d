package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// These bound the span of sequences that is read forwards, and then reversed.
	narrowestBack, widestBack = 32, 16384
	// readAhead bounds the reads in flight in a scan, and so the messages held.
	readAhead = 64
)

// Span is the sequences from From up to, but not including, To.
type Span struct{ From, To uint64 }

// backward yields a span's messages that match filter, the newest first. The broker reads only
// forwards, so spans are halved until one is narrow enough to hold, and one read shows a span to be
// empty. The more has been yielded, the wider a span may be.
func (s *link) backward(ctx context.Context, from stream, filter string, whole Span) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		width := uint64(narrowestBack)
		for spans := []Span{whole}; len(spans) > 0; {
			at := spans[len(spans)-1]
			spans = spans[:len(spans)-1]
			var found []message
			bytes := 0
			for msg, err := range s.fewOrMany(ctx, from, filter, at) {
				if err != nil {
					yield(message{}, err)
					return
				}
				found, bytes = append(found, msg), bytes+len(msg.Data)
				first := found[0].Seq
				if bytes > bulkBytes {
					width = max(msg.Seq-first, 1)
				}
				if at.To-first > width {
					middle := (first + at.To) / 2
					spans, found = append(spans, Span{first, middle}, Span{middle, at.To}), nil
					break
				}
			}
			for _, msg := range slices.Backward(found) {
				if !yield(msg, nil) {
					return
				}
			}
			if bytes < bulkBytes/4 {
				width = min(width+2*uint64(len(found)), widestBack)
			}
		}
	}
}

// forward yields a span's messages that match filter, in order. A search reads the stream as far as
// the next match, so only one is made at a time. Where matches lie close together, the sequences
// after one are read directly, many at once.
func (s *link) forward(ctx context.Context, from stream, filter string, span Span) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for next, width := max(span.From, 1), uint64(0); next < span.To; {
			head, err := s.get(ctx, from, query{Next: filter, Seq: next})
			if errors.Is(err, ErrNotFound) || head.Seq >= span.To || !yield(head, err) || err != nil {
				return
			}
			if head.Seq-next < 2 {
				width = max(width, 1)
			}
			next = min(head.Seq+1+width, span.To)
			found, err := s.matchesIn(ctx, from, filter, Span{head.Seq + 1, next})
			if err != nil {
				yield(message{}, err)
				return
			}
			for _, msg := range found {
				if !yield(msg, nil) {
					return
				}
			}
			width = min(3*uint64(len(found)), readAhead)
		}
	}
}

// matchesIn reads all of a short span at once, and returns the messages that match filter.
func (s *link) matchesIn(ctx context.Context, from stream, filter string, span Span) ([]message, error) {
	found := make([]message, span.To-span.From)
	var reading errgroup.Group
	for i := range found {
		reading.Go(func() (err error) {
			found[i], err = s.get(ctx, from, query{Seq: span.From + uint64(i)})
			return unless(err, ErrNotFound)
		})
	}
	err := reading.Wait()
	return slices.DeleteFunc(found, func(msg message) bool { return !subjectMatches(filter, msg.Subject) }), err
}

func subjectMatches(filter, subject string) bool {
	for want := range strings.SplitSeq(filter, ".") {
		if subject == "" || want == ">" {
			return subject != ""
		}
		var token string
		if token, subject, _ = strings.Cut(subject, "."); want != "*" && want != token {
			return false
		}
	}
	return subject == ""
}
