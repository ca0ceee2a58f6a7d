package janitor

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// lookAhead bounds how far a pass looks past a lane's first unfinished call, so that a long
// backlog costs little. Calls further back are ended by their waiter or their worker.
const lookAhead = 256

// sweep ends the calls that are overdue or have no worker, and raises the floors.
func (p *pass) sweep(ctx context.Context) (err error) {
	if p.roster, err = p.store.Roster(ctx, 0); err != nil {
		return err
	}
	before := p.upkeep.Unserved
	p.upkeep.Unserved = map[string]time.Time{}
	for _, tool := range p.tools() {
		queue, err := p.store.Queue(ctx, tool)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if p.roster.Serving(tool) == 0 && !p.catalog.Tools[tool].OnDemand {
			p.upkeep.Unserved[tool] = p.store.Now()
			if since, known := before[tool]; known && !queue.Delivered.Time.After(since) {
				p.upkeep.Unserved[tool] = since
			}
		}
		floor := max(p.upkeep.Floors[tool], queue.Acked.Seq)
		if p.upkeep.Floors[tool], err = p.sweepLane(ctx, store.Selection{Lane: store.Ready, Tool: tool}, floor); err != nil {
			return err
		}
	}
	p.upkeep.HeldFloor, err = p.sweepLane(ctx, store.Selection{Lane: store.Held}, p.upkeep.HeldFloor)
	return err
}

// sweepLane returns the sequence through which all the selected calls are finished.
func (p *pass) sweepLane(ctx context.Context, lane store.Selection, floor uint64) (uint64, error) {
	beyond := 0
	for c, err := range p.store.Calls(ctx, lane, floor+1) {
		if err != nil {
			return floor, err
		}
		if c.Seq > p.extent.End.Calls || beyond > lookAhead {
			break
		}
		last, err := p.settle(ctx, c)
		switch {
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

func (p *pass) settle(ctx context.Context, c *store.Call) (*store.Event, error) {
	c, last, err := p.store.Settle(ctx, c)
	since, unserved := p.upkeep.Unserved[c.Name]
	if err != nil || last.Finished() || !unserved || c.Lane != store.Ready {
		return last, err
	}
	if wait, now := p.settings.WorkerWait, p.store.Now(); min(now.Sub(since), now.Sub(c.Queued)) >= wait {
		last, _, err = p.store.End(ctx, c, Unserved(wait, p.roster.WhyUnavailable(c.Name)))
	}
	return last, err
}

// Unserved is the error of a call whose tool has had no live worker for wait. why, if set, is a worker's reason.
func Unserved(wait time.Duration, why string) *protocol.Error {
	if why != "" {
		return protocol.Errorf(protocol.KindUnavailable, "no worker has been able to run it for %s: %s", wait, why)
	}
	return protocol.Errorf(protocol.KindUnavailable, "no worker has served it for %s", wait)
}
