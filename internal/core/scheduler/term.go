package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// catchUpEvery is how often the waiting lane is read when no notice says to.
	catchUpEvery = time.Second
	// atOnce bounds the calls that one step reads or writes at any time.
	atOnce = 256
)

// errReconnected ends a term, since news was missed, and the broker may have come back without its data.
var errReconnected = errors.New("the connection to the broker was lost")

// term is one spell as the scheduler.
type term struct {
	*lane
	ctx   context.Context
	group *errgroup.Group
	// grown says that the waiting lane has new calls, and recrowded that the crowded tools have changed.
	grown, recrowded chan struct{}
	handedBack       chan *store.Notice

	// lane.mu guards these too.
	feeders map[string]*feeder
	crowded map[string]bool
	hosts   hosts

	listening sync.Mutex
	stopNews  func() // nil while no call is on the board, so that other calls' results cost nothing
}

func newTerm(st *store.Store) *term {
	return &term{
		lane: newLane(st), grown: make(chan struct{}, 1), recrowded: make(chan struct{}, 1), handedBack: make(chan *store.Notice, 16*atOnce),
		feeders: map[string]*feeder{}, crowded: map[string]bool{},
		hosts: hosts{placed: map[string]map[string]time.Time{}, missing: map[string]absence{}},
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// run schedules until something fails, which renew does once the lease is lost.
func (t *term) run(ctx context.Context, renew func(crowded []string) error) error {
	t.group, t.ctx = errgroup.WithContext(ctx)
	reconnected := t.store.Reconnected()
	t.group.Go(func() error {
		for {
			select {
			case <-time.After(t.store.Scheduling.Term() / 4):
			case <-t.recrowded:
			case <-reconnected:
				return errReconnected
			case <-t.ctx.Done():
				return nil
			}
			t.mu.Lock()
			crowded := slices.Sorted(maps.Keys(t.crowded))
			t.mu.Unlock()
			if err := renew(crowded); err != nil {
				return err
			}
		}
	})
	t.group.Go(t.follow)
	defer t.listen(false) //nolint:errcheck // stopping cannot fail
	return t.group.Wait()
}

// follow reads the board from the streams, starts the rest of the term, and then keeps up with the waiting lane.
func (t *term) follow() error {
	queued := make(chan string, 16*atOnce)
	stopNotices, err := t.store.Scheduling.WatchNotices(func(n *store.Notice) { t.hear(n, queued) })
	if err != nil {
		return err
	}
	defer stopNotices()
	if err := t.load(t.ctx); err != nil {
		return err
	}
	stopAnswering, err := t.store.Scheduling.Answer(t.answer)
	if err != nil {
		return err
	}
	defer stopAnswering()
	t.group.Go(t.takeBack)
	t.group.Go(t.audit)
	t.group.Go(t.findParked)
	for tool := range t.store.Known().Tools {
		t.feederOf(tool)
	}
	backstop := time.NewTicker(catchUpEvery)
	defer backstop.Stop()
	for err == nil {
		t.startFeeders()
		select {
		case tool := <-queued:
			t.feederOf(tool).watch()
		case <-t.grown:
			err = errors.Join(t.catchUp(t.ctx), t.listen(t.count() > 0))
		case <-backstop.C:
			err = errors.Join(t.catchUpToEnd(t.ctx), t.listen(t.count() > 0))
		case <-t.ctx.Done():
			return nil
		}
	}
	return err
}

// hear drops what it has no room for: a call that was handed back returns by itself, and the janitor tells of queues too.
func (t *term) hear(n *store.Notice, queued chan<- string) {
	switch {
	case n.Waiting:
		signal(t.grown)
	case n.Hold != nil:
		select {
		case t.handedBack <- n:
		default:
		}
	case protocol.CheckName("tool name", n.Queued) == nil:
		select {
		case queued <- n.Queued:
		default:
		}
	}
}

// startFeeders gives a feeder to each tool that has come onto the board.
func (t *term) startFeeders() {
	t.mu.Lock()
	added := t.board.added
	t.board.added = nil
	t.mu.Unlock()
	for _, tool := range added {
		t.feederOf(tool)
	}
}

func (t *term) feederOf(tool string) *feeder {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.feeders[tool] == nil {
		f := &feeder{term: t, tool: tool, queue: t.board.tool(tool)}
		t.feeders[tool] = f
		t.group.Go(f.run)
	}
	return t.feeders[tool]
}

func (t *term) setCrowded(tool string, crowded bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if crowded == t.crowded[tool] {
		return
	}
	if delete(t.crowded, tool); crowded {
		t.crowded[tool] = true
	}
	signal(t.recrowded)
}

// listen starts or stops hearing of results. It must be on before a call's log is read for its release.
func (t *term) listen(on bool) (err error) {
	t.listening.Lock()
	defer t.listening.Unlock()
	switch {
	case on && t.stopNews == nil:
		t.stopNews, err = t.store.Live.Watch(store.Watch{OnlyResults: true, Want: t.has}, t.hearResult)
	case !on && t.stopNews != nil && (t.count() == 0 || t.ctx.Err() != nil):
		t.stopNews()
		t.stopNews = nil
	}
	return err
}

func (t *term) hearResult(key protocol.Key, news *store.News) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.board.calls[key]; e != nil && news.Finished() && news.Nonce == e.nonce {
		t.board.finish(e, news.Try > 0)
	}
}

func (t *term) answer(key protocol.Key) *store.Waits {
	if t.catchUp(t.ctx) != nil {
		return nil
	}
	signal(t.grown) // for the feeders of any new tools
	return t.waits(key)
}
