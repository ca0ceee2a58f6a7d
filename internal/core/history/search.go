package history

import (
	"context"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// Search yields each matching call once.
func (r Reader) Search(ctx context.Context, q Query) iter.Seq2[*Entry, error] {
	calls := func(ctx context.Context) iter.Seq2[*store.Call, error] {
		selected := r.Store.Calls.Range(ctx, q.Selection, q.Span, q.Backward)
		if q.Lane != "" || q.Tool == "" || q.Tool == "_" {
			return selected
		}
		refused := r.Store.Calls.Range(ctx, store.Selection{Lane: lifecycle.Refused, Run: q.Run}, q.Span, q.Backward)
		return merge(selected, refused, q.Backward)
	}
	outcomes := func(ctx context.Context) iter.Seq2[store.Outcome, error] {
		passed := sequences{}
		return r.Store.Events.Outcomes(ctx, calls, func(c *store.Call) bool {
			passed.add(c.Seq)
			return !passed.has(c.Prev) && q.wants(c)
		})
	}
	atHand := func(o store.Outcome) bool {
		return o.NoNotes && q.knowsPlace(o.Call) && o.Call.Lane != lifecycle.Held && (!q.Origins || o.Call.ReplayOf == "")
	}
	return entries(ctx, outcomes, atHand, func(ctx context.Context, o store.Outcome) (*Entry, error) { return r.listed(ctx, q, o) })
}

// knowsPlace reports whether c, unless the search has passed the message that it is a copy of, must be its oldest copy.
func (q Query) knowsPlace(c *store.Call) bool {
	return c.Prev == 0 || !q.Backward && q.Lane == "" && c.Prev >= q.Span.From
}

// listed returns a call's entry, or nil if it is listed at an older copy, or has been removed since it was read.
func (r Reader) listed(ctx context.Context, q Query, o store.Outcome) (*Entry, error) {
	c := o.Call
	if !q.knowsPlace(c) {
		if place, err := r.placeOf(ctx, c); err != nil || place != c.Seq {
			return nil, err
		}
	}
	e, err := r.entry(ctx, o, c.Seq, q.Origins)
	if err == nil && (e.Last.Seq == 0 || !o.NoNotes && e.lacksFinding()) { // its log or its notes may have gone with it
		if now, err := r.Store.Calls.Outline(ctx, c.Key); err != nil || now.Nonce != c.Nonce {
			return nil, unlessGone(err)
		}
	}
	return e, err
}

// sequences is a set that takes about a bit for each of many neighbours.
type sequences map[uint64]uint64

func (s sequences) add(seq uint64)      { s[seq/64] |= 1 << (seq % 64) }
func (s sequences) has(seq uint64) bool { return s[seq/64]&(1<<(seq%64)) != 0 }
