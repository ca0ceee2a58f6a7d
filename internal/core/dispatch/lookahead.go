package dispatch

import (
	"context"
	"math"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// firstPage is how many calls are first read ahead, before their size is known.
const firstPage = 256

// lookahead reads, a page at a time, the stored calls of a batch that is being repeated. It only saves
// round trips: a call that it misses is submitted, and the broker then says that its key is taken.
type lookahead struct {
	mu sync.Mutex
	// pages is nil while nothing is being read.
	pages <-chan storedPage
	stop  context.CancelFunc
	ended bool

	// page belongs to Submit, which takes a batch's calls one at a time.
	page storedPage
}

// storedPage is what was found of a batch's calls, up to but not including the index end.
type storedPage struct {
	end   int
	calls map[protocol.Key]store.Outcome
}

// readAhead starts to read the calls that follow one which was found stored, unless that is under way.
func (s *Session) readAhead(ctx context.Context, found protocol.Key) {
	if !s.turn.Chosen || s.turn.Single || !s.turn.Resumed.IsZero() {
		return
	}
	a := &s.ahead
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pages != nil || a.ended {
		return
	}
	pages := make(chan storedPage)
	ctx, stop := context.WithCancel(ctx)
	a.pages, a.stop = pages, stop
	_, index := found.Position()
	go func() {
		defer close(pages)
		defer stop()
		s.readPages(ctx, index+1, pages)
	}()
}

// readPages stops at any error, which Submit then meets itself.
func (s *Session) readPages(ctx context.Context, from int, pages chan<- storedPage) {
	newest, err := s.store.Calls.NewestOf(ctx, s.turn.Run)
	if err != nil {
		return
	}
	_, last := newest.Key.Position()
	end := last + 1
	if newest.Prev != 0 || end < from { // it was stored out of turn, so the batch may end anywhere
		end = math.MaxInt
	}
	if s.turn.Count > 0 {
		end = min(end, s.turn.First+s.turn.Count)
	}
	for length := firstPage; from < end; {
		keys := make([]protocol.Key, min(length, end-from))
		for i := range keys {
			keys[i] = protocol.NewKey(s.turn.Run, s.turn.Number, from+i)
		}
		calls, fit, err := s.store.Calls.Find(ctx, keys)
		if err != nil || len(calls) == 0 {
			return
		}
		from, length = from+len(keys), min(4*length, fit)
		select {
		case pages <- storedPage{end: from, calls: calls}:
		case <-ctx.Done():
			return
		}
	}
}

// take returns what has been read ahead for a key. Its Call is nil if that is nothing.
func (a *lookahead) take(key protocol.Key) store.Outcome {
	a.mu.Lock()
	pages := a.pages
	a.mu.Unlock()
	if pages == nil {
		return store.Outcome{}
	}
	for _, index := key.Position(); index >= a.page.end; {
		var open bool
		if a.page, open = <-pages; !open {
			a.mu.Lock()
			a.pages = nil
			a.mu.Unlock()
			break
		}
	}
	defer delete(a.page.calls, key)
	return a.page.calls[key]
}

func (a *lookahead) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ended = true
	if a.stop != nil {
		a.stop()
	}
}

// attachAhead marks the ticket as stored if its call has been read ahead.
func (t *Ticket) attachAhead(ctx context.Context) error {
	s := t.session
	stored := s.ahead.take(t.call.Key)
	if stored.Call == nil {
		return nil
	}
	switch err := s.store.Calls.Load(ctx, stored.Call); {
	case isGone(err):
		return nil
	case err != nil:
		return err
	}
	t.last = stored.Finished
	return t.takeCall(ctx, stored.Call)
}
