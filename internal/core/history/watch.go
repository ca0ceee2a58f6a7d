package history

import (
	"cmp"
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

// Watch follows the calls that need a person: those that are held, and unknown outcomes that are unresolved.
// It reads the history once, and from then on only what is new. It is safe for concurrent use.
type Watch struct {
	Reader Reader

	mu   sync.Mutex
	read store.Position
	open map[protocol.Key]Open
	// changed has the calls that may have joined or left those.
	changed map[protocol.Key]bool
}

// Open is a call that is held, or else unresolved, since some time.
type Open struct {
	Tool  string
	Held  bool
	Since time.Time
}

// Calls returns the open calls after working for about the given time at most. If that is not enough, or
// beside an error, it returns those that it knows, and the next call goes on from there.
func (w *Watch) Calls(ctx context.Context, limit time.Duration) ([]Open, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	reading, stopReading := context.WithTimeout(ctx, limit/2)
	defer stopReading()
	checking, stopChecking := context.WithTimeout(ctx, limit)
	defer stopChecking()
	err := errors.Join(w.readOn(reading), w.checkAll(checking))
	return slices.Collect(maps.Values(w.open)), err
}

// readOn finds the changed calls in what was stored since it last read.
func (w *Watch) readOn(ctx context.Context) error {
	st := w.Reader.Store
	floor := st.Known().Upkeep.HeldFloor
	extent, err := st.Retention.Extent(ctx)
	if err != nil {
		return err
	}
	end := extent.End
	if w.open == nil || end.Events < w.read.Events || end.Calls < w.read.Calls { // the broker has lost the pool
		w.read, w.open, w.changed = store.Position{}, map[protocol.Key]Open{}, map[protocol.Key]bool{}
	}
	unread := store.Span{From: max(w.read.Calls, floor) + 1, To: end.Calls + 1}
	for c, err := range st.Calls.Range(ctx, store.Selection{Lane: lifecycle.Held}, unread, false) {
		if err != nil {
			return err
		}
		w.read.Calls, w.changed[c.Key] = c.Seq, true
	}
	w.read.Calls = end.Calls
	if w.read.Events == end.Events {
		return nil
	}
	for e, err := range st.Retention.Events(ctx, w.read.Events+1) {
		if err != nil {
			return err
		}
		key := cmp.Or(e.Key, e.NoteOf)
		if _, open := w.open[key]; open || e.MaybeUnknown {
			w.changed[key] = true
		}
		if w.read.Events = e.Seq; e.Seq >= end.Events {
			return nil
		}
	}
	w.read.Events = end.Events
	return nil
}

// checkAll looks at each changed call. A trim or a delete leaves no event, so it also looks at a sample
// of the open calls, and at more for as long as it finds some gone.
func (w *Watch) checkAll(ctx context.Context) error {
	known := slices.Collect(maps.Keys(w.open)) // in random order
	for keys := range slices.Chunk(slices.Collect(maps.Keys(w.changed)), readAhead) {
		if err := w.check(ctx, keys); err != nil {
			return err
		}
	}
	for keys := range slices.Chunk(known, readAhead) {
		before := len(w.open)
		if err := w.check(ctx, keys); err != nil || len(w.open) == before {
			return err
		}
	}
	return nil
}

func (w *Watch) check(ctx context.Context, keys []protocol.Key) error {
	found := make([]*Entry, len(keys))
	var reading errgroup.Group
	for i, key := range keys {
		reading.Go(func() (err error) {
			if found[i], err = w.Reader.Get(ctx, key); errors.Is(err, store.ErrNewer) || errors.Is(err, store.ErrDamaged) {
				return nil
			}
			return unlessGone(err)
		})
	}
	if err := reading.Wait(); err != nil {
		return err
	}
	for i, e := range found {
		delete(w.changed, keys[i])
		switch {
		case e != nil && e.Unresolved():
			w.open[keys[i]] = Open{Tool: e.Call.Name, Since: e.Last.Time}
		case e != nil && !e.Last.Finished() && e.Last.State(e.Call) == protocol.StateHeld:
			w.open[keys[i]] = Open{Tool: e.Call.Name, Held: true, Since: e.Call.Queued}
		default:
			delete(w.open, keys[i])
		}
	}
	return nil
}
