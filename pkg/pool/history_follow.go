package pool

import (
	"context"
	"iter"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// followEvery is the pause between reads. Following reads the streams, so a slow reader misses nothing.
const followEvery = 200 * time.Millisecond

// Follow yields the finished calls of History, and then each match as it finishes, once. If f asks
// for pending calls, it yields each as it enters a state that matches. Limit applies only to the
// history. It ends with an error, which is ctx's if all goes well.
func (p *Pool) Follow(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return p.records(ctx, p.follow(ctx, f))
}

func (p *Pool) follow(ctx context.Context, f Filter) iter.Seq2[*history.Entry, error] {
	return func(yield func(*history.Entry, error) bool) {
		pending := f.status() == protocol.StatusPending
		q, seen, err := p.plan(ctx, &f)
		if f.NewestFirst || f.Before != "" || !f.Until.IsZero() {
			err = dispatch.Errorf(ErrInvalid, "following goes forward and has no end: leave out until, before and newest first")
		}
		// pass yields the matches among entries, but for those that a later event will bring.
		pass := func(entries iter.Seq2[*history.Entry, error], through uint64) bool {
			for e, err := range entries {
				if err == nil && (e.Last.Seq > through || e.Last.Finished() == pending || !f.keeps(e)) {
					continue
				}
				if !yield(e, err) || err != nil {
					return false
				}
			}
			return true
		}
		if err == nil && !pass(p.matches(ctx, f, q), seen.Events) {
			return
		}
		for err == nil {
			var now store.Position
			if now, err = p.nextEnd(ctx); err != nil {
				break
			}
			q.Span = store.Span{From: seen.Calls + 1, To: now.Calls + 1}
			if pending && !pass(p.history().Search(ctx, q), 0) {
				return
			}
			q.Span = store.Span{From: seen.Events + 1, To: now.Events + 1}
			if !pass(p.history().Changed(ctx, q, pending), now.Events) {
				return
			}
			seen = now
		}
		yield(nil, err)
	}
}

func (p *Pool) nextEnd(ctx context.Context) (store.Position, error) {
	if err := sleep.For(ctx, followEvery); err != nil {
		return store.Position{}, err
	}
	extent, err := p.stored().Retention.Extent(ctx)
	return extent.End, err
}
