package scheduler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Ask returns the scheduler's account of the calls that it holds back, and why the one with a key, which
// may be empty, waits. If no scheduler answers, it reads the streams as a new one would.
func Ask(ctx context.Context, st *store.Store, key protocol.Key) (*store.Waits, error) {
	if st.Known().Format < 2 {
		return &store.Waits{}, nil
	}
	waits, err := st.Scheduling.Ask(ctx, key)
	if !errors.Is(err, store.ErrNotFound) {
		return waits, err
	}
	l := newLane(st)
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	waits = l.waits(key)
	if waits.Why != "" {
		waits.Why = protocol.WaitsForScheduler
	}
	for _, tool := range waits.Tools {
		count := 0
		for _, n := range tool.Counts {
			count += n
		}
		if clear(tool.Counts); count > 0 {
			tool.Counts[protocol.WaitsForScheduler] = count
		}
	}
	return waits, nil
}

// Refine returns why a call waits, given the scheduler's reason, or WaitsForSlot for one in the ready lane.
// slots counts those of all the tool's workers.
func Refine(why protocol.Reason, spec protocol.ToolSpec, paused bool, slots int) protocol.Reason {
	switch {
	case slots == 0 && why == protocol.WaitsForScheduler && !paused: // a worker is likely to bring one
		return protocol.WaitsForWorker
	case !why.NeedsWorkers(), why == protocol.WaitsForSession:
		return why
	case paused:
		return protocol.WaitsForResume
	case slots == 0:
		return protocol.WaitsForWorker
	case spec.FleetConcurrency > 0 && spec.FleetConcurrency <= slots:
		return protocol.WaitsForFleetConcurrency
	}
	return why
}

func (l *lane) waits(key protocol.Key) *store.Waits {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, specs := l.store.Now(), l.store.Known().Tools
	waits := &store.Waits{Tools: map[string]store.ToolWaits{}, Floor: l.read}
	forRoom := map[*toolQueue]protocol.Reason{}
	for _, queue := range l.board.tools {
		forRoom[queue] = queue.reason()
	}
	for _, e := range l.board.calls {
		waits.Floor, waits.First = min(waits.Floor, e.seq-1), min(cmp.Or(waits.First, e.place), e.place)
		queue := e.run.scope.tool
		if e.state == out {
			if tool := waits.Tools[queue.name]; e.assigned {
				tool.Assigned++
				waits.Tools[queue.name] = tool
			}
			continue
		}
		if tool := waits.Tools[queue.name]; e.isParked() {
			tool.Parked++
			waits.Tools[queue.name] = tool
			continue
		}
		why := cmp.Or(e.reason(specs[queue.name], now), forRoom[queue])
		if e.key == key {
			waits.Why = why
		}
		tool := waits.Tools[queue.name]
		if tool.Counts == nil {
			tool.Counts = map[protocol.Reason]int{}
		}
		tool.Counts[why]++
		tool.Oldest = sooner(tool.Oldest, e.queued)
		waits.Tools[queue.name] = tool
	}
	return waits
}

// reason is empty for a call that waits only for its turn.
func (e *entry) reason(spec protocol.ToolSpec, now time.Time) protocol.Reason {
	if e.state == behind {
		return protocol.WaitsForSerial
	}
	if e.state == delayed && now.Before(e.delay.Until) {
		return e.delay.Why
	}
	scope := e.run.scope
	why, _ := scope.barred(spec, now)
	switch {
	case why != "":
		return why
	case spec.ScopeRate.Count > 0 && now.Sub(scope.pace.next) < lead: // between two turns
		return protocol.WaitsForScopeRate
	}
	return ""
}

// reason is that of the tool's calls that wait only for their turn.
func (q *toolQueue) reason() protocol.Reason {
	owners := 0
	for _, scope := range q.scopes {
		owners += scope.eligible.Len()
	}
	switch {
	case q.paced:
		return protocol.WaitsForRate
	case owners > 1:
		return protocol.WaitsForShare
	}
	return protocol.WaitsForSlot
}
