package janitor

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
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
	for _, name := range p.tools() {
		tools[name] = &toolSweep{floor: p.upkeep.Floors[name], unservedSince: p.upkeep.Unserved[name]}
	}
	err = each(ctx, tools, p.sweepTool)
	p.upkeep.Floors, p.upkeep.Unserved, p.unfinished = map[string]uint64{}, map[string]time.Time{}, map[string]int{}
	for name, tool := range tools {
		p.upkeep.Floors[name], p.unfinished[name] = tool.floor, tool.unfinished
		if !tool.unservedSince.IsZero() {
			p.upkeep.Unserved[name] = tool.unservedSince
		}
	}
	if err != nil {
		return err
	}
	p.upkeep.HeldFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Held}, p.upkeep.HeldFloor, time.Time{})
	if err == nil { // a refused call is ended by its caller, unless that dies first
		p.upkeep.RefusedFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Refused}, p.upkeep.RefusedFloor, time.Time{})
	}
	return err
}

// toolSweep is what a sweep finds of one tool.
type toolSweep struct {
	floor         uint64
	unservedSince time.Time
	unfinished    int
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
	tool.unfinished = queue.Waiting + queue.Taken
	tool.floor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Ready, Tool: name}, max(tool.floor, queue.Acked.Seq), tool.unservedSince)
	return err
}

// sweepLane returns the sequence through which all the selected calls are finished.
func (p *pass) sweepLane(ctx context.Context, lane store.Selection, floor uint64, unservedSince time.Time) (uint64, error) {
	read, beyond := 0, 0
	for c, err := range p.store.Calls.List(ctx, lane, floor+1) {
		read++
		if err == nil && (c.Seq > p.extent.End.Calls || beyond > lookAhead) {
			break
		}
		var last *store.Event
		if err == nil {
			_, why := p.roster.Unserved(c.Name, p.catalog)
			unserved := lifecycle.Unserved{Since: unservedSince, Limit: p.settings.WorkerWait, Why: why}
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
	}
	if beyond == 0 {
		return max(floor, p.extent.End.Calls), nil
	}
	return floor, nil
}
