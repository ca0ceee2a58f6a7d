package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Entry is a call in the history, in outline.
type Entry struct {
	// Call is the copy that has the final arguments, and Last its last event.
	Call *Call
	Last *Event
	// Place is the sequence of the oldest copy, which is where the call is listed.
	Place uint64
	// Origin is set if the Search asked for it.
	Origin Origin
}

// Search picks calls from the history.
type Search struct {
	// Selection's Tool matches refused calls too.
	Selection
	Span     Span
	Backward bool
	// Want, if set, passes over calls before their events are read. It is called concurrently.
	Want func(*Call) bool
	// Origins asks for each entry's Origin.
	Origins bool
}

// History yields each call once, settled. A message that is no call is passed over.
func (s *Store) History(ctx context.Context, q Search) iter.Seq2[*Entry, error] {
	messages := s.selected(ctx, q.Selection, q.Span, q.Backward)
	if q.Lane == "" && q.Tool != "" && q.Tool != "_" {
		messages = merge(messages, s.selected(ctx, Selection{Lane: Refused, Run: q.Run}, q.Span, q.Backward), q.Backward)
	}
	return entries(messages, func(msg message) (*Entry, error) {
		c, err := s.decodeCall(msg)
		if err != nil || !q.wants(c) {
			return nil, unless(err, ErrDamaged)
		}
		if place, err := s.placeOf(ctx, c); err != nil || place != c.Seq {
			return nil, err
		}
		return s.entry(ctx, c, c.Seq, q.Origins)
	})
}

// selected stops at the last match, which the broker finds in its index. A search past it would
// read the rest of the stream.
func (s *Store) selected(ctx context.Context, sel Selection, span Span, backward bool) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		filter, scan := s.filter(sel), s.forward
		if backward {
			scan = s.backward
		}
		if sel != (Selection{}) && span.To > span.From+readAhead {
			last, err := s.get(ctx, calls, query{Last: filter})
			if unless(err, ErrNotFound) != nil {
				yield(message{}, err)
				return
			}
			span.To = min(span.To, last.Seq+1)
		}
		scan(ctx, calls, filter, span)(yield)
	}
}

func (q Search) wants(c *Call) bool {
	return (q.Tool == "" || q.Tool == c.Name) && (q.Want == nil || q.Want(c))
}

// Finished yields the selected calls whose finished event lies in q.Span of EVENTS, as they
// finished. With others set it yields, instead, those whose last event is any other in that span.
func (s *Store) Finished(ctx context.Context, q Search, others bool) iter.Seq2[*Entry, error] {
	prefix := s.eventSubject("")
	return entries(s.forward(ctx, events, prefix+cmp.Or(q.Run, "*")+".>", q.Span), func(msg message) (*Entry, error) {
		e, err := decodeEvent(msg)
		if err != nil || e.Finished() == others {
			return nil, unless(err, ErrDamaged)
		}
		c, err := s.callOutline(ctx, protocol.Key(strings.TrimPrefix(msg.Subject, prefix)))
		if err != nil || c.Nonce != e.Nonce || !q.wants(c) {
			return nil, unless(err, ErrNotFound)
		}
		if others {
			if last, err := s.Last(ctx, c); err != nil || last.Seq != e.Seq {
				return nil, err
			}
		}
		return &Entry{Call: c, Last: e}, nil
	})
}

// Entry returns the call with a key, settled, or ErrNotFound.
func (s *Store) Entry(ctx context.Context, key protocol.Key) (*Entry, error) {
	c, err := s.callOutline(ctx, key)
	if err != nil {
		return nil, err
	}
	place, err := s.placeOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return s.entry(ctx, c, place, false)
}

func (s *Store) entry(ctx context.Context, c *Call, place uint64, withOrigin bool) (e *Entry, err error) {
	if c.Lane == Held { // only an approval makes a copy that differs
		newest, err := s.callOutline(ctx, c.Key)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if err == nil && newest.Nonce == c.Nonce {
			c = newest
		}
	}
	e = &Entry{Place: place}
	if e.Call, e.Last, err = s.Settle(ctx, c); err == nil && withOrigin {
		e.Origin, err = s.Origin(ctx, c)
	}
	return e, err
}

// placeOf returns the sequence of the oldest stored copy of c.
func (s *Store) placeOf(ctx context.Context, c *Call) (uint64, error) {
	for c.Prev != 0 {
		msg, err := s.get(ctx, calls, query{Seq: c.Prev})
		if err != nil {
			return c.Seq, unless(err, ErrNotFound)
		}
		if c, err = s.decodeCall(msg); err != nil {
			return 0, err
		}
	}
	return c.Seq, nil
}

// Between narrows a span of CALLS to what was stored from since and before until. A zero time sets no bound.
func (s *Store) Between(ctx context.Context, span Span, since, until time.Time) (Span, error) {
	from, fromErr := s.firstSince(ctx, since, span.From, span.To)
	to, toErr := s.firstSince(ctx, until, span.To, span.To)
	return Span{max(span.From, from), min(span.To, to)}, cmp.Or(fromErr, toErr)
}

func (s *Store) firstSince(ctx context.Context, t time.Time, ifZero, ifNone uint64) (uint64, error) {
	switch { // the broker counts nanoseconds in 64 bits
	case t.IsZero():
		return ifZero, nil
	case t.Year() < 1971:
		return 0, nil
	case t.Year() > 2200:
		return ifNone, nil
	}
	msg, err := s.get(ctx, calls, query{Since: t.UTC()})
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
