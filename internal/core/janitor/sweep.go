package janitor

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/scheduler"
	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// lookAhead bounds how far a pass looks past a lane's first unfinished call, so that a long
// backlog costs little. Calls further back are ended by their waiter or their worker.
const lookAhead = 256

// maxRefused bounds the refused calls that a pass reads. Nothing but the next pass waits for the rest.
const maxRefused = 2000

// sweep ends the calls that are overdue or have no worker, and raises the floors.
func (p *pass) sweep(ctx context.Context) (err error) {
	if p.roster, err = p.store.Presence.Roster(ctx, 0); err != nil {
		return err
	}
	tools := map[string]*toolSweep{}
	p.swept = tools
	for _, name := range p.tools() {
		tools[name] = &toolSweep{floor: p.upkeep.Floors[name], unservedSince: p.upkeep.Unserved[name]}
	}
	err = each(ctx, tools, p.sweepTool)
	// The scheduler is asked after the queues, so that it knows of each call that they have passed as set aside.
	waits, askErr := scheduler.Ask(ctx, p.store, "")
	switch {
	case askErr == nil:
		p.upkeep.FirstWaiting = waits.First
	case errors.Is(askErr, store.ErrNewer):
		waits, p.upkeep.FirstWaiting = &store.Waits{}, 1
	default:
		return askErr
	}
	p.upkeep.Floors, p.upkeep.Unserved = map[string]uint64{}, map[string]time.Time{}
	for name, tool := range tools {
		p.upkeep.Floors[name] = tool.floor
		tool.unfinished += waits.Tools[name].Parked
		for _, count := range waits.Tools[name].Counts {
			tool.unfinished += count
		}
		if !tool.unservedSince.IsZero() {
			p.upkeep.Unserved[name] = tool.unservedSince
		}
	}
	if err != nil {
		return err
	}
	p.upkeep.HeldFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Held}, p.upkeep.HeldFloor)
	if err == nil {
		p.upkeep.WaitingFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Waiting}, max(p.upkeep.WaitingFloor, waits.Floor))
	}
	if err == nil { // a refused call is ended by its caller, unless that dies first
		p.upkeep.RefusedFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Refused}, p.upkeep.RefusedFloor)
	}
	return err
}

// toolSweep is what a sweep finds of one tool.
type toolSweep struct {
	floor         uint64
	unservedSince time.Time
	unfinished    int
	paused        bool
}

func (p *pass) sweepTool(ctx context.Context, name string, tool *toolSweep) error {
	queue, err := p.store.Queues.Get(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	switch unserved, _ := p.roster.Unserved(name, p.catalog); {
	case !unserved:
		tool.unservedSince = time.Time{}
	case tool.unservedSince.IsZero(), queue.Delivered.Time.After(tool.unservedSince):
		tool.unservedSince = p.store.Now()
	}
	tool.paused = queue.Paused
	if tool.unfinished = queue.Waiting + queue.Taken; queue.Waiting > 0 { // in case its caller's notice was lost
		p.store.Scheduling.Tell(store.Notice{Queued: name})
	}
	tool.floor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Ready, Tool: name}, max(tool.floor, queue.Acked.Seq))
	return err
}

func (p *pass) unservedSince(tool string) time.Time {
	if swept := p.swept[tool]; swept != nil {
		return swept.unservedSince
	}
	return time.Time{}
}

// sweepLane returns the sequence through which all the selected calls are finished.
func (p *pass) sweepLane(ctx context.Context, lane store.Selection, floor uint64) (uint64, error) {
	read, beyond, began := 0, 0, time.Now()
	for c, err := range p.store.Calls.List(ctx, lane, floor+1) {
		read++
		if err == nil && (c.Seq > p.extent.End.Calls || beyond > lookAhead) {
			break
		}
		var last *store.Event
		if err == nil {
			_, why := p.roster.Unserved(c.Name, p.catalog)
			unserved := lifecycle.Unserved{Since: p.unservedSince(c.Name), Limit: p.settings.WorkerWait, Why: why}
			_, last, err = p.store.Reconcile(ctx, c, lifecycle.Situation{Unserved: unserved})
		}
		switch {
		case errors.Is(err, store.ErrNewer), lane.Lane == lifecycle.Refused && read > maxRefused:
			return floor, nil
		case err != nil:
			return floor, err
		case beyond == 0 && last.Finished():
			floor = c.Seq
		default:
			beyond++
		}
		if time.Since(began) > p.settings.Lease { // on a slow broker, trimming must not wait for the rest
			return floor, nil
		}
	}
	if beyond == 0 {
		return max(floor, p.extent.End.Calls), nil
	}
	return floor, nil
}
