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
	before := p.upkeep.Unserved
	p.upkeep.Unserved = map[string]time.Time{}
	for _, tool := range p.tools() {
		queue, err := p.store.Queues.Get(ctx, tool)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if unserved, _ := p.roster.Unserved(tool, p.catalog); unserved {
			p.upkeep.Unserved[tool] = p.store.Now()
			if since, known := before[tool]; known && !queue.Delivered.Time.After(since) {
				p.upkeep.Unserved[tool] = since
			}
		}
		floor := max(p.upkeep.Floors[tool], queue.Acked.Seq)
		if p.upkeep.Floors[tool], err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Ready, Tool: tool}, floor); err != nil {
			return err
		}
	}
	p.upkeep.HeldFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Held}, p.upkeep.HeldFloor)
	if err == nil { // a refused call is ended by its caller, unless that dies first
		p.upkeep.RefusedFloor, err = p.sweepLane(ctx, store.Selection{Lane: lifecycle.Refused}, p.upkeep.RefusedFloor)
	}
	return err
}

// sweepLane returns the sequence through which all the selected calls are finished.
func (p *pass) sweepLane(ctx context.Context, lane store.Selection, floor uint64) (uint64, error) {
	read, beyond := 0, 0
	for c, err := range p.store.Calls.List(ctx, lane, floor+1) {
		read++
		if err == nil && (c.Seq > p.extent.End.Calls || beyond > lookAhead) {
			break
		}
		var last *store.Event
		if err == nil {
			_, why := p.roster.Unserved(c.Name, p.catalog)
			unserved := lifecycle.Unserved{Since: p.upkeep.Unserved[c.Name], Limit: p.settings.WorkerWait, Why: why}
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
