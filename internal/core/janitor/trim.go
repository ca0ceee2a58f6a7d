package janitor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// maxMoves bounds the waiting calls that one pass copies to the tail.
const maxMoves = 1000

// saveEvery is how many calls are read in a fraction of a second.
const saveEvery = 20_000

// trim cuts the streams at a checkpoint, if age or size calls for it. An unfinished call before
// the cut moves to the tail, or else holds the cut back.
func (p *pass) trim(ctx context.Context) error {
	cuts := p.wantedCuts()
	if len(cuts) == 0 {
		return nil
	}
	waiting, limit, err := p.unfinished(ctx, cuts[len(cuts)-1].Calls)
	if err != nil {
		return err
	}
	for _, cut := range slices.Backward(cuts) {
		moves := waiting[:countThrough(waiting, cut.Calls)]
		if cut.Calls <= limit && p.worthMoving(len(moves), cut) {
			return p.cutAt(ctx, cut, moves)
		}
	}
	return nil
}

// wantedCuts returns the checkpoints up to the one where the streams should be cut.
func (p *pass) wantedCuts() []store.Checkpoint {
	now, all := p.store.Now(), p.upkeep.Checkpoints
	aged := leading(all, func(c store.Checkpoint) bool { return now.Sub(c.Time) >= p.settings.Retention })
	// A purge blocks its stream, so let a twentieth more than the retention build up first.
	if now.Sub(p.upkeep.Trimmed) < p.settings.Retention+p.settings.Retention/20 {
		aged = nil
	}
	pressure := Pressure(p.extent, p.settings.MaxBytes)
	if pressure < Crowded {
		return aged
	}
	enough := p.extent.FirstCall + uint64(float64(p.extent.Calls)*(1-roomy/pressure))
	reached := false
	crowded := leading(all, func(c store.Checkpoint) bool {
		wanted := !reached && now.Sub(c.Time) >= p.settings.Lease
		reached = c.Calls >= enough
		return wanted
	})
	return all[:max(len(aged), len(crowded))]
}

// unfinished returns, in order, the calls through sequence end that wait and may be moved, and the
// sequence through which no other unfinished call stands in the way.
func (p *pass) unfinished(ctx context.Context, end uint64) (waiting []*store.Call, limit uint64, err error) {
	floors := map[store.Selection]uint64{{Lane: lifecycle.Held}: p.upkeep.HeldFloor}
	for _, tool := range p.tools() {
		floors[store.Selection{Lane: lifecycle.Ready, Tool: tool}] = p.upkeep.Floors[tool]
	}
	if limit, err = p.clearOfUnknownLanes(ctx, end); err != nil {
		return nil, 0, err
	}
	for lane, floor := range floors {
		for c, err := range p.store.Calls.List(ctx, lane, floor+1) {
			if c != nil && c.Seq > limit {
				break
			}
			var last *store.Event
			if err == nil {
				last, err = p.store.Events.Current(ctx, c)
			}
			switch {
			case errors.Is(err, store.ErrNewer):
				limit = c.Seq - 1
			case err != nil:
				return nil, 0, err
			case last.Finished():
			case last.Type == "" && len(waiting) < maxMoves:
				waiting = append(waiting, c)
			default: // a call with events cannot move, as they would stay behind the cut
				limit = c.Seq - 1
			}
		}
	}
	slices.SortFunc(waiting, func(a, b *store.Call) int { return cmp.Compare(a.Seq, b.Seq) })
	return waiting, limit, nil
}

// clearOfUnknownLanes returns the sequence, up to end, through which no lane of a newer release has an
// unfinished call. It saves how far it has got, since a short-lived janitor may be stopped midway.
func (p *pass) clearOfUnknownLanes(ctx context.Context, end uint64) (uint64, error) {
	for c, err := range p.store.Calls.Lanes(ctx, p.upkeep.OtherFloor+1) {
		if c != nil && c.Seq > end {
			break
		}
		if err == nil && !c.Lane.Known() {
			var last *store.Event
			if last, err = p.store.Events.Current(ctx, c); err == nil && !last.Finished() {
				err = store.ErrNewer
			}
		}
		if errors.Is(err, store.ErrNewer) {
			return c.Seq - 1, nil
		}
		if err == nil && c.Seq%saveEvery == 0 {
			p.upkeep.OtherFloor = c.Seq
			err = p.store.Retention.SaveUpkeep(ctx, &p.upkeep)
		}
		if err != nil {
			return 0, err
		}
	}
	p.upkeep.OtherFloor = max(p.upkeep.OtherFloor, end)
	return end, nil
}

func countThrough(calls []*store.Call, seq uint64) int {
	n, _ := slices.BinarySearchFunc(calls, seq+1, func(c *store.Call, seq uint64) int { return cmp.Compare(c.Seq, seq) })
	return n
}

// worthMoving keeps a backlog from being shuffled for little gain.
func (p *pass) worthMoving(moves int, cut store.Checkpoint) bool {
	span := int(cut.Calls+1) - int(p.extent.FirstCall)
	return moves == 0 || moves < span && moves <= max(8, span/4)
}

func (p *pass) cutAt(ctx context.Context, cut store.Checkpoint, moves []*store.Call) error {
	if len(moves) > 0 {
		p.upkeep.Moving = max(p.upkeep.Moving, moves[len(moves)-1].Seq)
		if err := p.store.Retention.SaveUpkeep(ctx, &p.upkeep); err != nil {
			return err
		}
	}
	for _, c := range moves {
		// A call that is not found has been deleted since.
		if _, err := p.store.Calls.Copy(ctx, c, *c); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	// A resumed run must learn that its calls may be gone before they are.
	p.upkeep.Trimmed = cut.Time
	if err := p.store.Retention.SaveUpkeep(ctx, &p.upkeep); err != nil {
		return err
	}
	if err := p.store.Retention.Trim(ctx, cut); err != nil {
		return err
	}
	p.upkeep.Checkpoints = p.upkeep.Checkpoints[slices.Index(p.upkeep.Checkpoints, cut)+1:]
	return nil
}

// Levels of pressure.
const (
	// Full is where a pool refuses new calls.
	Full = 1.0
	// Crowded is where it trims finished calls whatever their age, aiming for roomy.
	Crowded = 0.7
	roomy   = 0.5
)

// Pressure says how near a pool is to Full. Calls may take a quarter of the budget and all else
// with them four fifths, which leaves room for the results of the calls that were accepted.
func Pressure(e store.Extent, budget int64) float64 {
	return max(float64(e.CallBytes)/0.25, float64(e.Bytes)/0.8) / float64(budget)
}
