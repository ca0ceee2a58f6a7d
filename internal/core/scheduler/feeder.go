package scheduler

import (
	"cmp"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// NoticeEvery is how often a caller that keeps queueing a tool's calls says so. Each notice has the queue watched for twice as long.
	NoticeEvery = 200 * time.Millisecond
	// measureEvery is the time between two looks at a queue. It grows with the queues that are watched.
	measureEvery, measurePerTool = 50 * time.Millisecond, 2 * time.Millisecond
	// stillCrowded is how long callers go on sending a tool's calls to the scheduler after the last one that had to wait.
	stillCrowded = time.Second
)

// feeder keeps one tool's ready lane nearly empty, and its workers' slots full.
type feeder struct {
	*term
	tool  string
	queue *toolQueue
	// watchUntil is in Unix nanoseconds.
	watchUntil atomic.Int64

	// Only run uses the rest.
	spec     protocol.ToolSpec
	flow     flow
	measured time.Time
	// room is how many calls may be released now.
	room int
	// wanting says that calls are waiting for room, and wanted when they last were.
	wanting bool
	wanted  time.Time
}

// watch has the feeder look at its queue for a while.
func (f *feeder) watch() {
	if was := f.watchUntil.Swap(time.Now().Add(2 * NoticeEvery).UnixNano()); was < time.Now().UnixNano() {
		signal(f.queue.changed)
	}
}

func (f *feeder) run() error {
	if err := f.restart(); err != nil {
		return err
	}
	for {
		pause, err := f.round()
		if err != nil {
			return err
		}
		if pause > 0 {
			select {
			case <-f.queue.changed:
			case <-time.After(pause):
			case <-f.ctx.Done():
			}
		}
		if f.ctx.Err() != nil {
			return nil
		}
	}
}

// restart forgets all that was seen of the queue, since it was no measure of the workers.
func (f *feeder) restart() error {
	f.mu.Lock()
	f.queue.freed = 0
	f.mu.Unlock()
	f.flow = flow{}
	return f.measure(0)
}

// round releases what it can, and returns how long to wait if nothing changes.
func (f *feeder) round() (time.Duration, error) {
	f.mu.Lock()
	freed, every := f.queue.freed, max(measureEvery, time.Duration(len(f.crowded))*measurePerTool)
	f.queue.freed = 0
	first, _ := f.queue.next(f.spec, f.store.Now())
	f.mu.Unlock()
	f.wanting = first != nil
	watching := f.wanting || f.flow.queue.Waiting > 0 || time.Now().UnixNano() < f.watchUntil.Load()
	if f.flow.slots == 0 || f.flow.queue.Paused {
		every *= 4
	}
	// No consumer stands between a session and its call, so a pause must be seen before each release.
	if !watching || time.Since(f.measured) < every && (f.spec.Session == "" || !f.wanting) {
		f.room = min(f.room+freed, f.flow.most())
	} else if err := f.measure(freed); err != nil {
		return 0, err
	}
	if f.flow.congested(f.wanting) {
		f.wanted = time.Now()
		f.setCrowded(f.tool, !f.flow.quick)
		if err := f.setAsideQueue(); err != nil {
			return 0, err
		}
	}

	f.mu.Lock()
	if f.spec.Session != "" { // its calls never enter the queue, and max_sessions bounds them
		f.room = cmp.Or(f.spec.FleetConcurrency, math.MaxInt) - f.queue.out
		if f.flow.queue.Paused {
			f.room = 0
		}
	} else if limit := f.spec.FleetConcurrency; limit > 0 {
		// The broker may count a released call a moment late, and under this limit one too many cannot be set aside again.
		f.room = min(f.room, limit+f.flow.spare()-f.queue.out)
	}
	taken, more, due := f.board.take(f.queue, f.spec, min(f.room, atOnce), f.store.Now())
	f.mu.Unlock()
	if f.room -= len(taken); more {
		f.wanted = time.Now()
	}
	crowded := time.Since(f.wanted) < stillCrowded && !f.flow.quick && !f.flow.fast()
	f.setCrowded(f.tool, crowded)
	if len(taken) > 0 {
		if more && f.room == 0 && f.flow.asking { // it may have more slots free than was thought
			f.measured = time.Time{}
		}
		return 0, f.release(f.ctx, taken)
	}
	pause := time.Duration(math.MaxInt64)
	if watching || more || crowded {
		pause = max(every-time.Since(f.measured), measureEvery/10)
		if !watching {
			pause = every
		}
	}
	if !due.IsZero() {
		pause = min(pause, max(due.Sub(f.store.Now()), 1))
	}
	return pause, nil
}

// measure looks at the queue, and sets room. freed calls have just ended, and their workers may not have asked for more yet.
func (f *feeder) measure(freed int) error {
	catalog, err := f.store.Config.Recent(f.ctx)
	if err == nil && (catalog.Tools[f.tool].Name == "" || time.Since(catalog.Read) > NoticeEvery) { // it may have gained a limit
		catalog, err = f.store.Config.Read(f.ctx)
	}
	if err != nil {
		return err
	}
	queue, err := f.store.Queues.Get(f.ctx, f.tool)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	slots, quick := f.flow.slots, f.flow.quick
	if queue.Waiting > 0 || f.count() > 0 {
		roster, err := f.store.Presence.Roster(f.ctx, NoticeEvery)
		if err != nil {
			return err
		}
		slots, quick = roster.Capacity(f.tool)
	}
	f.spec, f.measured = catalog.Tools[f.tool], time.Now()
	f.flow.observe(queue, slots, quick, f.wanting, f.measured)
	f.room = f.flow.room(freed)
	return nil
}
