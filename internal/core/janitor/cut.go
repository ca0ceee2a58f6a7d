package janitor

import (
	"context"
	"errors"
	"maps"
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
	if err := p.carry(ctx, s); err != nil {
		return err
	}
	if err := p.removeCalls(ctx, s); err != nil {
		return err
	}
	return p.store.Retention.RemoveEvents(ctx, s.through, blobsThrough)
}

// carry takes the logs of unfinished calls out of a stretch. It ends the stretch before one that must stay.
func (p *pass) carry(ctx context.Context, s *stretch) error {
	var mu sync.Mutex
	p.upkeep.Pinned = ""
	return each(ctx, s.open, func(ctx context.Context, key protocol.Key, first uint64) error {
		c, err := p.store.Calls.Outline(ctx, key)
		if err == nil {
			err = p.store.Events.Carry(ctx, c)
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
		case errors.Is(err, store.ErrFormat), errors.Is(err, store.ErrNewer), errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrFull):
			mu.Lock()
			defer mu.Unlock()
			if first <= s.through {
				s.endBefore(first)
				p.upkeep.Pinned = key
			}
		default:
			return err
		}
		return nil
	})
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
	// These are gone already, unless the two streams' clocks are far apart.
	return each(ctx, unseen, func(ctx context.Context, key protocol.Key, result store.EventMark) error {
		c, err := p.store.Calls.Outline(ctx, key)
		var last *store.Event
		if err == nil {
			last, err = p.store.Events.Last(ctx, c)
		}
		if err == nil && last.Seq == result.Seq {
			err = p.store.Retention.RemoveCall(ctx, c)
		}
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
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
