package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// atOnce bounds the calls, tools or batches that a pass works on at any time.
const atOnce = 32

// each calls work for every entry of a map, many at once.
func each[K comparable, V any](ctx context.Context, entries map[K]V, work func(context.Context, K, V) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for key, value := range entries {
		group.Go(func() error { return work(ctx, key, value) })
	}
	return group.Wait()
}

// cut removes a stretch that begins at the oldest event, with the calls that finished in it and the
// blobs, up to a time, that those leave behind. The calls go first: one without its events would run again.
func (p *pass) cut(ctx context.Context, s *stretch, blobsThrough time.Time) error {
	for _, run := range s.cancelled {
		if err := p.finishCancel(ctx, run); err != nil {
			return err
		}
	}
	pinned, err := p.carry(ctx, s)
	if err == nil {
		err = p.removeCalls(ctx, s)
	}
	if err == nil {
		pinned, err = p.trimNotes(ctx, s, pinned)
	}
	if err == nil {
		err = p.store.Retention.RemoveEvents(ctx, pinned-1, blobsThrough)
	}
	if err != nil {
		return err
	}
	// Past a log that must stay, events go one by one. The results are last, so that a log never seems unfinished.
	var earlier, results []uint64
	for key, result := range s.finished {
		earlier, results = append(earlier, s.superseded[key]...), append(results, result.Seq)
	}
	for _, events := range [][]uint64{earlier, results} {
		if err := p.store.Retention.DeleteEvents(ctx, slices.DeleteFunc(events, func(seq uint64) bool { return seq < pinned })); err != nil {
			return err
		}
	}
	return nil
}

// finishCancel ends the calls that a canceller left when it died, before the record that bars them goes.
func (p *pass) finishCancel(ctx context.Context, run string) error {
	if cancellation, err := p.store.Cancels.Get(ctx, run); cancellation == nil {
		return err
	}
	ending, ctx := errgroup.WithContext(ctx)
	ending.SetLimit(atOnce)
	for c, err := range p.store.Calls.ListMany(ctx, store.Selection{Run: run}, 0) {
		ending.Go(func() error {
			if err == nil {
				_, err = p.store.End(ctx, c, store.ErrCancelled)
			}
			if errors.Is(err, store.ErrNewer) || errors.Is(err, store.ErrFull) {
				return nil
			}
			return err
		})
	}
	return ending.Wait()
}

// carry takes the logs of unfinished calls out of a stretch. It returns the sequence of the first event
// that must stay: the one after the stretch, unless a log cannot be carried.
func (p *pass) carry(ctx context.Context, s *stretch) (pinned uint64, err error) {
	var mu sync.Mutex
	pinned = s.through + 1
	err = each(ctx, s.open, func(ctx context.Context, key protocol.Key, events []uint64) error {
		c, err := p.store.Calls.Outline(ctx, key)
		if err == nil {
			err = p.store.Events.Carry(ctx, c)
		}
		if err == nil {
			err = p.removeIfEndedBy(ctx, c, s)
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
		case errors.Is(err, store.ErrFormat), errors.Is(err, store.ErrNewer), errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrFull):
			mu.Lock()
			defer mu.Unlock()
			pinned = min(pinned, events[0])
		default:
			return err
		}
		return nil
	})
	return pinned, err
}

// removeCalls removes every copy of the calls that finished in a stretch.
//
// A call is stored before its result, and so is a copy, unless its maker stalled. Such a copy of an
// approved call never runs on an empty log. One that a first-release janitor makes would, so while
// it may be moving calls, the whole stream is searched until none is left.
func (p *pass) removeCalls(ctx context.Context, s *stretch) error {
	moving := p.upkeep.Moving >= p.extent.FirstCall && p.upkeep.Moving > 0
	unseen := maps.Clone(s.finished)
	for again := len(unseen) > 0; again; {
		var removal store.Removal
		for c, err := range p.store.Retention.Calls(ctx) {
			if err != nil {
				return err
			}
			if !moving && c.Time.After(s.until.Add(p.settings.Lease/2)) {
				break
			}
			removal.Add(c, s.has(c.Key))
			delete(unseen, c.Key)
		}
		if err := p.store.Retention.RemoveCalls(ctx, &removal); err != nil {
			return err
		}
		again = moving && removal.Calls > 0
	}
	// These are gone already, unless the two streams' clocks are far apart, or their keys have been tried again.
	return each(ctx, unseen, func(ctx context.Context, key protocol.Key, _ store.EventMark) error {
		c, err := p.store.Calls.Outline(ctx, key)
		if err == nil {
			err = p.removeIfEndedBy(ctx, c, s)
		}
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
}

// removeIfEndedBy removes a call that only a stretch's events keep from running: its own result, or an earlier call's log under its key.
func (p *pass) removeIfEndedBy(ctx context.Context, c *store.Call, s *stretch) error {
	last, err := p.store.Events.Last(ctx, c)
	if err == nil && last.Finished() && last.Seq <= s.through {
		err = p.store.Retention.RemoveCall(ctx, c)
	}
	return err
}

// removeStrays removes the calls from before a time that no result will ever take along: a copy that
// came after its log had gone, or a message that is no call.
func (p *pass) removeStrays(ctx context.Context, before time.Time) error {
	var removal store.Removal
	for mark, err := range p.store.Retention.Calls(ctx) {
		if err != nil {
			return err
		}
		if mark.Time.After(before) {
			break
		}
		c, err := p.store.Calls.At(ctx, mark.Seq)
		stray := errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotFound)
		if err == nil {
			var last *store.Event
			_, last, err = p.store.Reconcile(ctx, c, lifecycle.Situation{})
			stray = err == nil && last.Finished() && last.Seq == 0
		}
		if err != nil && !stray && !errors.Is(err, store.ErrNewer) {
			return err
		}
		removal.Add(mark, stray)
	}
	return p.store.Retention.RemoveCalls(ctx, &removal)
}
