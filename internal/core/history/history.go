// Package history reads what a pool has stored of its calls: searches, and the chains that replays
// form. It never writes, so a call that is overdue shows as pending until someone ends it.
package history

import (
	"context"
	"errors"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// readAhead bounds the calls whose events are being read at once.
const readAhead = 64

// Reader reads one pool's history.
type Reader struct{ Store *store.Store }

// Entry is a call in the history, in outline.
type Entry struct {
	// Call is the copy that has the final arguments, and Last its last event.
	Call *store.Call
	Last *store.Event
	// Place is the sequence of the oldest copy, which is where the call is listed.
	Place uint64
	// Origin is set if the Query asked for it.
	Origin Origin
	// Happened says whether a failed call took effect, if that has become known.
	Happened *bool
}

// Unresolved reports whether the call ended as outcome_unknown, and still nobody knows.
func (e *Entry) Unresolved() bool { return e.Last.Unknown() && e.Happened == nil }

// lacksFinding reports whether the call failed, and no note says whether it took effect.
func (e *Entry) lacksFinding() bool {
	return e.Last.Finished() && e.Last.Result.Error != nil && e.Happened == nil
}

// Query picks calls from the history.
type Query struct {
	// Selection's Tool matches refused calls too.
	store.Selection
	Span     store.Span
	Backward bool
	// Want, if set, passes over calls before their events are read.
	Want func(*store.Call) bool
	// Origins asks for each entry's Origin.
	Origins bool
}

func (q Query) wants(c *store.Call) bool {
	return (q.Tool == "" || q.Tool == c.Name) && (q.Want == nil || q.Want(c))
}

// Changed yields the matching calls whose last event lies in q.Span of the events, in the order of
// those events: the calls that are pending, or else those that are finished.
func (r Reader) Changed(ctx context.Context, q Query, pending bool) iter.Seq2[*Entry, error] {
	events := func(ctx context.Context) iter.Seq2[store.KeyedEvent, error] {
		return r.Store.Events.Range(ctx, q.Run, q.Span)
	}
	return entries(ctx, events, nil, func(ctx context.Context, e store.KeyedEvent) (*Entry, error) {
		if e.Finished() == pending || e.Type == protocol.EventCheckpoint && !e.Carried {
			return nil, nil
		}
		c, err := r.Store.Calls.Outline(ctx, e.Key)
		if err != nil || c.Nonce != e.Nonce || !q.wants(c) {
			return nil, unlessGone(err)
		}
		if pending {
			if last, err := r.Store.Events.Last(ctx, c); err != nil || !isCurrent(e.Event, last) {
				return nil, err
			}
		}
		found, err := r.Store.Events.Finding(ctx, c, e.Event)
		return &Entry{Call: c, Last: e.Event, Happened: found.Happened()}, err
	})
}

// isCurrent reports whether e is still its call's state. Checkpoints do not change that.
func isCurrent(e, last *store.Event) bool {
	return last.Seq == e.Seq || last.Type == protocol.EventCheckpoint && !last.Carried && e.UnderWay() && last.Try == e.Try
}

// Get returns the call with a key, or store.ErrNotFound.
func (r Reader) Get(ctx context.Context, key protocol.Key) (*Entry, error) {
	c, err := r.Store.Calls.Outline(ctx, key)
	if err != nil {
		return nil, err
	}
	place, err := r.placeOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return r.entry(ctx, store.Outcome{Call: c}, place, false)
}

// entry reads whatever o lacks.
func (r Reader) entry(ctx context.Context, o store.Outcome, place uint64, withOrigin bool) (e *Entry, err error) {
	c := o.Call
	e = &Entry{Call: c, Last: o.Finished, Place: place}
	if e.Last == nil {
		if e.Last, err = r.Store.Events.Current(ctx, c); err != nil {
			return nil, err
		}
	}
	if c.Lane == lifecycle.Held && e.Last.Type != "" { // only an approval makes a copy that differs
		newest, err := r.Store.Calls.Outline(ctx, c.Key)
		if unlessGone(err) != nil {
			return nil, err
		}
		if err == nil && newest.Nonce == c.Nonce {
			e.Call = newest
		}
	}
	if !o.NoNotes {
		found, err := r.Store.Events.Finding(ctx, c, e.Last)
		if err != nil {
			return nil, err
		}
		e.Happened = found.Happened()
	}
	if withOrigin {
		e.Origin, err = r.Origin(ctx, e.Call)
	}
	return e, err
}

// placeOf returns the sequence of the oldest stored copy of c.
func (r Reader) placeOf(ctx context.Context, c *store.Call) (uint64, error) {
	for c.Prev != 0 {
		earlier, err := r.Store.Calls.At(ctx, c.Prev)
		if err != nil {
			return c.Seq, unlessGone(err)
		}
		c = earlier
	}
	return c.Seq, nil
}

// unlessGone drops the error of reading what has been trimmed or deleted.
func unlessGone(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// Size is about the memory that a call's arguments and result take.
func Size(args []byte, r protocol.Result) int {
	size := len(args) + len(r.Content) + len(r.Value) + len(r.Artifact)
	for _, part := range r.Parts {
		size += len(part.Data)
	}
	return size
}
