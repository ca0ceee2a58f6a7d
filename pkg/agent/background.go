package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// background runs calls that may outlive their turn. Each stays inside its wrappers until it has a
// result, so that none of them is bypassed. Nothing here is stored: a resume starts the calls that
// have a placeholder again, and they attach to those in the pool.
type background struct {
	// after is Config.BackgroundAfter, or zero if the run began without it.
	after   time.Duration
	running sync.WaitGroup
	// changed gets a value when a call changes. Only the driver's loop receives.
	changed chan struct{}

	mu sync.Mutex
	// calls has those whose results have not joined the conversation.
	calls map[protocol.Key]*liveCall
}

// liveCall is where one of the background's calls stands.
type liveCall struct {
	key   protocol.Key
	asked protocol.ToolCall
	// local says that the tool is a middleware's. Its turn waits for it.
	local    bool
	withdraw context.CancelCauseFunc
	// done is closed once answered or err is set, or the driver has stopped.
	done chan struct{}

	parked bool
	// held is set from when the call is held until, after a decision, it has a result.
	held     *store.Call
	answered *call
	err      error
}

func (c liveCall) isAnswered() bool { return c.answered != nil }

// isRunning reports whether the call can end without anyone's decision.
func (c liveCall) isRunning() bool { return c.answered == nil && c.held == nil }

func newBackground(after time.Duration, head *store.Run) *background {
	if !slices.Contains(head.Middleware, backgroundName) {
		after = 0
	}
	return &background{after: after, changed: make(chan struct{}, 1), calls: map[protocol.Key]*liveCall{}}
}

// change runs edit under the lock, and wakes the driver's loop.
func (b *background) change(edit func()) {
	b.mu.Lock()
	edit()
	b.mu.Unlock()
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// list returns copies of the calls, in the order in which they were made.
func (b *background) list() []liveCall {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := make([]liveCall, 0, len(b.calls))
	for _, c := range b.calls {
		calls = append(calls, *c)
	}
	slices.SortFunc(calls, func(a, b liveCall) int { return a.key.Compare(b.key) })
	return calls
}

// await returns the calls once they are enough, or when over fires, which it may never do.
// A call that has stopped without a result fails the wait.
func (b *background) await(ctx context.Context, over <-chan time.Time, enough func([]liveCall) bool) ([]liveCall, error) {
	for late := false; ; {
		calls := b.list()
		if i := slices.IndexFunc(calls, func(c liveCall) bool { return c.err != nil }); i >= 0 {
			return nil, calls[i].err
		}
		if late || enough(calls) {
			return calls, nil
		}
		select {
		case <-b.changed:
		case <-over:
			late = true
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// forget drops the calls whose results are in the step that is being made.
func (b *background) forget(calls []liveCall) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range calls {
		if c.isAnswered() {
			delete(b.calls, c.key)
		}
	}
}

// resumeBackground starts the calls that went to the background under an earlier driver.
func (d *driver) resumeBackground(ctx context.Context) {
	turns := map[*askingTurn][]int{}
	for _, out := range d.rec.out {
		turns[out.turn] = append(turns[out.turn], out.index)
	}
	for _, turn := range slices.SortedFunc(maps.Keys(turns), func(a, b *askingTurn) int { return a.run.Turns - b.run.Turns }) {
		d.startCalls(ctx, turn, turns[turn], true)
	}
}

// startCalls starts some of a turn's calls in the background, in order.
func (d *driver) startCalls(ctx context.Context, turn *askingTurn, indexes []int, resumed bool) *lineup {
	b, sessions, line := d.background, d.newTurnSessions(turn), d.newLineup()
	starts := make([]func(), len(indexes))
	var running sync.WaitGroup
	for n, i := range indexes { // all are listed before any starts, as one may wait for the others or cancel them
		callCtx, withdraw := context.WithCancelCause(ctx)
		asked := openCalls(turn.run.Messages)[i]
		live := &liveCall{key: turn.key(i), asked: asked, local: d.localTool(asked.Name, turn.run.State) != nil, withdraw: withdraw, done: make(chan struct{})}
		b.change(func() { b.calls[live.key] = live })
		starts[n] = func() {
			c := d.newCall(ctx, &turn.run, i, line)
			running.Go(func() {
				defer withdraw(nil)
				defer close(live.done)
				answered, err := sessions.answer(callCtx, c, resumed, func(held *store.Call) { b.change(func() { live.held = held }) })
				b.change(func() { live.answered, live.err = answered, err })
			})
		}
	}
	for _, start := range starts {
		start()
	}
	b.running.Go(func() {
		running.Wait()
		sessions.end()
	})
	return line
}
