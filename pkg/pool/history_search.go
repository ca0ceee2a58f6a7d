package pool

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// search yields the outlines of the calls that match f, and explains an unknown run or tool.
func (p *Pool) search(ctx context.Context, f Filter, origins bool) iter.Seq2[*history.Entry, error] {
	return func(yield func(*history.Entry, error) bool) {
		q, _, err := p.plan(ctx, &f)
		if err != nil {
			yield(nil, err)
			return
		}
		q.Origins = origins
		found := false
		for e, err := range p.matches(ctx, f, q) {
			found = true
			if !yield(e, err) || err != nil {
				return
			}
		}
		if !found {
			if err := p.unknownIn(ctx, f); err != nil {
				yield(nil, err)
			}
		}
	}
}

// plan returns the narrowest search that holds every match of f, and the pool's present end.
// It fills in f's threadRuns.
func (p *Pool) plan(ctx context.Context, f *Filter) (q history.Query, end store.Position, err error) {
	if err := f.Validate(); err != nil {
		return q, end, err
	}
	extent, err := p.stored().Retention.Extent(ctx)
	if err != nil {
		return q, end, err
	}
	if f.threadRuns, err = p.runsOfThread(ctx, f.Thread); err != nil {
		return q, end, err
	}
	q = history.Query{Selection: store.Selection{Run: f.Run, Tool: f.Tool}, Want: f.wants, Backward: f.NewestFirst}
	q.Span = store.Span{From: extent.FirstCall, To: extent.End.Calls + 1}
	if f.Before != "" {
		before, err := p.entryIn(ctx, f.Scope, f.Before)
		if err != nil {
			return q, end, err
		}
		q.Span.To = before.Place
	}
	if f.State == protocol.StateHeld {
		q.Lane = lifecycle.Held
	}
	if f.status() == protocol.StatusPending {
		catalog, err := p.stored().Config.Read(ctx)
		if err != nil {
			return q, end, err
		}
		floor := catalog.Upkeep.HeldFloor
		if first := catalog.Upkeep.FirstWaiting; first > 0 {
			floor = min(floor, first-1)
		}
		for tool := range catalog.Tools {
			floor = min(floor, catalog.Upkeep.Floors[tool])
		}
		q.Span.From = max(q.Span.From, floor+1)
	}
	q.Span, err = p.stored().Calls.Between(ctx, q.Span, f.Since, f.Until)
	return q, extent.End, err
}

// runsOfThread returns the ids of the runs that are stored in a thread.
func (p *Pool) runsOfThread(ctx context.Context, thread string) (map[string]bool, error) {
	ids := map[string]bool{}
	if isName := protocol.CheckName("thread name", thread) == nil; !isName { // only a call's thread may be any text
		return ids, nil
	}
	links, err := p.stored().Runs.Thread(ctx, thread)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if protocol.CheckName("run id", link.Run) != nil { // the mark of an expired conversation
			continue
		}
		switch head, err := p.stored().Runs.Get(ctx, link.Run); {
		case err == nil:
			ids[link.Run] = head.Thread == thread // the id of a deleted run may have been used again
		case !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged):
			return nil, err
		}
	}
	return ids, nil
}

func (p *Pool) matches(ctx context.Context, f Filter, q history.Query) iter.Seq2[*history.Entry, error] {
	if len(f.Keys) > 0 {
		return seqs.Lazy(func() (iter.Seq2[*history.Entry, error], error) { return p.named(ctx, f, q.Span) })
	}
	return func(yield func(*history.Entry, error) bool) {
		if f.Limit > 0 && !q.Backward { // find where the newest begin, rather than hold them all
			back, from := q, q.Span.To
			back.Backward, back.Origins = true, false
			for e, err := range p.matches(ctx, f, back) {
				if err != nil {
					yield(nil, err)
					return
				}
				from = e.Place
			}
			q.Span.From = from
		}
		count := 0
		for e, err := range p.history().Search(ctx, q) {
			if err == nil && !f.keeps(e) {
				continue
			}
			count++
			if !yield(e, err) || err != nil || count == f.Limit {
				return
			}
		}
	}
}

// named finds all of f's keys before it yields any, so that a mistyped one replays nothing.
func (p *Pool) named(ctx context.Context, f Filter, span store.Span) (iter.Seq2[*history.Entry, error], error) {
	keys := slices.Compact(slices.Sorted(slices.Values(f.Keys)))
	f.Keys = nil
	var found []*history.Entry
	for _, key := range keys {
		e, err := p.entryIn(ctx, f.Scope, key)
		if err != nil {
			return nil, err
		}
		if e.Place < span.To && f.wants(e.Call) && f.keeps(e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *history.Entry) int { return cmp.Compare(a.Place, b.Place) })
	if f.Limit > 0 {
		found = found[max(len(found)-f.Limit, 0):]
	}
	if f.NewestFirst {
		slices.Reverse(found)
	}
	return seqs.Of(found), nil
}
