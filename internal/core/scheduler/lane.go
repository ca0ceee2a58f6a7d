package scheduler

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// singleReads is how many calls are read one by one before it pays to make a consumer.
const singleReads = 32

// lane is a board that is kept in step with the waiting lane.
type lane struct {
	store *store.Store
	// reading is held while the lane is read. Calls must come onto the board in order and with no gap, as that is a key's order.
	reading sync.Mutex

	mu    sync.Mutex
	board *board
	// read is the sequence through which the lane has been read.
	read uint64
}

func newLane(st *store.Store) *lane { return &lane{store: st, board: newBoard()} }

func (l *lane) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.board.calls)
}

func (l *lane) has(key protocol.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.board.calls[key] != nil
}

// load fills an empty board. Some of its calls may turn out to be finished.
func (l *lane) load(ctx context.Context) error {
	catalog, err := l.store.Config.Read(ctx)
	if err != nil {
		return err
	}
	l.read = catalog.Upkeep.WaitingFloor
	if err := l.catchUpToEnd(ctx); err != nil {
		return err
	}
	oldest := map[string]uint64{}
	for _, e := range l.board.calls {
		if tool := e.run.scope.tool.name; oldest[tool] == 0 || e.seq < oldest[tool] {
			oldest[tool] = e.seq
		}
	}
	for tool, seq := range oldest {
		if err := l.findReleased(ctx, tool, seq); err != nil {
			return err
		}
	}
	return nil
}

// findReleased marks the calls that have a released copy as out, and forgets those that are finished.
//
// An acknowledgement alone does not prove that: a killed broker can bring back a copy that was withdrawn,
// behind its queue's position. So the log of each such call is read.
func (l *lane) findReleased(ctx context.Context, tool string, from uint64) error {
	queue, err := l.store.Queues.Get(ctx, tool)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	var reading errgroup.Group
	reading.SetLimit(atOnce)
	for c, err := range l.store.Calls.ListMany(ctx, store.Selection{Lane: lifecycle.Ready, Tool: tool}, from) {
		if err != nil && !errors.Is(err, store.ErrNewer) {
			return errors.Join(err, reading.Wait())
		}
		if e := l.markReleased(c); e != nil && c.Seq <= queue.Acked.Seq {
			reading.Go(func() error { return l.forgetIfFinished(ctx, e, c) })
		}
	}
	return reading.Wait()
}

// markReleased returns nil unless c is the released copy of a call on the board.
func (l *lane) markReleased(c *store.Call) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.board.calls[c.Key]
	if e == nil || !c.Released || c.Nonce != e.nonce || c.Prev != e.seq {
		return nil
	}
	e.run.scope.pace, e.run.scope.tool.pace = pace{}, pace{} // only the last release counts against a rate
	l.board.markOut(e, l.store.Known().Tools[c.Name], c.Stored)
	return e
}

func (l *lane) forgetIfFinished(ctx context.Context, e *entry, c *store.Call) error {
	last, err := l.store.Events.Last(ctx, c)
	if err == nil && last.Finished() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.board.finish(e, true)
	}
	return unlessGone(err)
}

// catchUpToEnd also passes over the other lanes' calls, so that the next search does not.
func (l *lane) catchUpToEnd(ctx context.Context) error {
	end, err := l.store.Calls.End(ctx)
	if err == nil {
		err = l.catchUp(ctx)
	}
	if err == nil {
		l.mu.Lock()
		l.read = max(l.read, end)
		l.mu.Unlock()
	}
	return err
}

func (l *lane) catchUp(ctx context.Context) error {
	l.reading.Lock()
	defer l.reading.Unlock()
	waiting, taken := store.Selection{Lane: lifecycle.Waiting}, 0
	for c, err := range l.store.Calls.List(ctx, waiting, l.position()+1) {
		if err != nil {
			return err
		}
		l.add(c)
		if taken++; taken == singleReads {
			break
		}
	}
	if taken < singleReads {
		return nil
	}
	// Stop at the present end. Past it ListMany reads one call at a time, and would trail a long batch to its last.
	end, err := l.store.Calls.End(ctx)
	if err != nil {
		return err
	}
	for c, err := range l.store.Calls.ListMany(ctx, waiting, l.position()+1) {
		if err != nil {
			return err
		}
		if l.add(c); c.Seq >= end {
			break
		}
	}
	return nil
}

func (l *lane) position() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.read
}

func (l *lane) add(c *store.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.board.add(c, l.store.Now())
	l.read = max(l.read, c.Seq)
}
