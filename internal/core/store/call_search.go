package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
)

// Selection picks calls by subject. An empty field matches all, and the rest must be valid names.
type Selection struct {
	Lane      lifecycle.Lane
	Tool, Run string
}

func (s *link) filter(sel Selection) string {
	return s.prefix + "call." + cmp.Or(string(sel.Lane), "*") + "." + cmp.Or(sel.Tool, "*") + "." + cmp.Or(sel.Run, "*") + ".>"
}

// List yields the outlines of the selected calls from sequence seq on, copies included.
// A message that is no call is passed over.
func (s Calls) List(ctx context.Context, sel Selection, seq uint64) iter.Seq2[*Call, error] {
	return s.decodeCalls(s.scan(ctx, calls, s.filter(sel), seq))
}

func (s *link) decodeCalls(messages iter.Seq2[message, error]) iter.Seq2[*Call, error] {
	return seqs.Map(messages, s.decodeCall, ErrDamaged)
}

// ListMany is List for a selection that may be large. It does not take a round trip for each call.
func (s Calls) ListMany(ctx context.Context, sel Selection, seq uint64) iter.Seq2[*Call, error] {
	return s.decodeCalls(s.bulk(ctx, calls, s.filter(sel), seq))
}

// Newest returns the sequence of the last selected call, or zero if there is none.
func (s Calls) Newest(ctx context.Context, sel Selection) (uint64, error) {
	msg, err := s.get(ctx, calls, query{Last: s.filter(sel)})
	return msg.Seq, unless(err, ErrNotFound)
}

// NewestOf returns the outline of a run's last call, or ErrNotFound.
func (s Calls) NewestOf(ctx context.Context, run string) (*Call, error) {
	msg, err := s.get(ctx, calls, query{Last: s.filter(Selection{Run: run})})
	if err != nil {
		return nil, err
	}
	return s.decodeCall(msg)
}

// Range yields the selected calls in a span, in either order. It stops at the last match, which the
// broker finds in its index: a search past it would read the rest of the stream.
func (s Calls) Range(ctx context.Context, sel Selection, span Span, backward bool) iter.Seq2[*Call, error] {
	return s.decodeCalls(seqs.Lazy(func() (iter.Seq2[message, error], error) {
		if sel != (Selection{}) && span.To > span.From+readAhead {
			newest, err := s.Newest(ctx, sel)
			if err != nil {
				return nil, err
			}
			span.To = min(span.To, newest+1)
		}
		filter := s.filter(sel)
		if sel == (Selection{}) {
			filter = s.everything()
		}
		if backward {
			return s.backward(ctx, calls, filter, span), nil
		}
		return s.fewOrMany(ctx, calls, filter, span), nil
	}))
}

// Between narrows a span of CALLS to what was stored from since and before until. A zero time sets no bound.
func (s Calls) Between(ctx context.Context, span Span, since, until time.Time) (Span, error) {
	from, fromErr := s.firstSince(ctx, calls, since, span.From, span.To)
	to, toErr := s.firstSince(ctx, calls, until, span.To, span.To)
	return Span{max(span.From, from), min(span.To, to)}, cmp.Or(fromErr, toErr)
}

func (s *link) firstSince(ctx context.Context, in stream, t time.Time, ifZero, ifNone uint64) (uint64, error) {
	switch { // the broker counts nanoseconds in 64 bits
	case t.IsZero():
		return ifZero, nil
	case t.Year() < 1971:
		return 0, nil
	case t.Year() > 2200:
		return ifNone, nil
	}
	msg, err := s.get(ctx, in, query{Since: t.UTC()})
	if errors.Is(err, ErrNotFound) {
		return ifNone, nil
	}
	return msg.Seq, err
}

func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
