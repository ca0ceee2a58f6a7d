package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/scheduler"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// ToolInfo is a tool's spec, and how its queue stands.
type ToolInfo struct {
	protocol.ToolSpec
	// Workers counts the live workers that serve the tool, and Slots their slots for it.
	Workers int  `json:"workers"`
	Slots   int  `json:"slots"`
	Paused  bool `json:"paused"`
	// Disagree says that the live workers have different specs of the tool, as during a deploy.
	Disagree bool `json:"disagree,omitempty"`
	// Unavailable is set if no worker serves the tool though a live one has it, and says why that one cannot run it.
	Unavailable string `json:"unavailable,omitempty"`
	// Dropped says that no live worker declares the tool, though one has at least half of the tools that it
	// was served with. That is how a deploy leaves a tool that it removes. Its workers are not simply all gone.
	Dropped bool `json:"dropped,omitempty"`
	// Backlog counts the calls that wait, in the tool's queue or with the scheduler, and Running those taken and not done.
	// A call that was cancelled while queued counts until a worker passes over it.
	Backlog int `json:"backlog"`
	Running int `json:"running"`
	// Parked counts the calls that await a callback. They are in neither of those.
	Parked int `json:"parked,omitempty"`
	// OldestWaitMS is how long the first call of the backlog has waited.
	OldestWaitMS float64 `json:"oldest_wait_ms"`
	// WaitsFor counts the backlog by reason.
	WaitsFor map[protocol.Reason]int `json:"waits_for,omitempty"`
}

// Specs returns, by name, the tools to offer a model: those with a live worker, and those on demand.
func (p *Pool) Specs(ctx context.Context) ([]protocol.ToolSpec, error) {
	specs, roster, err := p.catalog(ctx)
	return slices.DeleteFunc(specs, func(s protocol.ToolSpec) bool {
		unserved, _ := roster.Unserved(s.Name, p.stored().Known())
		return unserved
	}), err
}

// Tools returns every tool that the pool knows, by name.
func (p *Pool) Tools(ctx context.Context) ([]ToolInfo, error) {
	specs, roster, err := p.catalog(ctx)
	if err != nil {
		return nil, err
	}
	// A call that moves between a queue and the scheduler while they are read is in one of the two accounts.
	before, err := scheduler.Ask(ctx, p.stored(), "")
	if err != nil {
		return nil, err
	}
	infos := make([]ToolInfo, len(specs))
	for i, spec := range specs {
		infos[i] = ToolInfo{ToolSpec: spec, Workers: roster.Serving(spec.Name), Disagree: len(roster.Declarations(spec.Name).Specs) > 1}
		if infos[i].Workers == 0 {
			_, infos[i].Unavailable = roster.Unserved(spec.Name, p.stored().Known())
			infos[i].Dropped = roster.Dropped(spec.Name, p.stored().Known())
		}
		for _, worker := range roster.Workers {
			infos[i].Slots += min(worker.Tools[spec.Name].Total, cmp.Or(worker.Slots, math.MaxInt))
		}
		if err := p.readQueue(ctx, &infos[i]); err != nil {
			return nil, err
		}
	}
	after, err := scheduler.Ask(ctx, p.stored(), "")
	if err != nil {
		return nil, err
	}
	for i := range infos {
		waits, held := after.Tools[infos[i].Name]
		if !held && infos[i].Backlog+infos[i].Running == 0 {
			waits = before.Tools[infos[i].Name]
		}
		infos[i].addWaits(waits, p.stored().Now())
	}
	return infos, nil
}

// addWaits adds the scheduler's calls to the backlog of the queue.
func (t *ToolInfo) addWaits(waits store.ToolWaits, now time.Time) {
	t.Parked = waits.Parked
	counts := map[protocol.Reason]int{}
	t.Running += waits.Assigned
	add := func(why protocol.Reason, count int) {
		counts[scheduler.Refine(why, t.ToolSpec, t.Paused, t.Slots)] += count
	}
	if t.Backlog > 0 {
		add(protocol.WaitsForSlot, t.Backlog)
	}
	for why, count := range waits.Counts {
		add(why, count)
		t.Backlog, t.OldestWaitMS = t.Backlog+count, max(t.OldestWaitMS, protocol.Milliseconds(now.Sub(waits.Oldest)))
	}
	if t.Backlog > 0 {
		t.WaitsFor = counts
	}
}

// waitsFor returns why a call that is queued, or between tries, is not running.
func (p *Pool) waitsFor(ctx context.Context, c *store.Call, state protocol.State) (protocol.Reason, error) {
	waits, err := scheduler.Ask(ctx, p.stored(), c.Key)
	if err != nil {
		return "", err
	}
	if waits.Why == "" && state == protocol.StateRetrying {
		return protocol.WaitsForRetry, nil
	}
	roster, err := p.stored().Presence.Roster(ctx, 0)
	if err != nil {
		return "", err
	}
	queue, err := p.stored().Queues.Get(ctx, c.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	spec, why := p.stored().Known().Tools[c.Name], cmp.Or(waits.Why, protocol.WaitsForSlot)
	if waits.Why == "" && spec.Rate.Count > 0 && queue.Waiting == 0 && queue.Taken > 0 { // a worker has it, and waits for its turn
		why = protocol.WaitsForRate
	}
	slots, _ := roster.Capacity(c.Name)
	return scheduler.Refine(why, spec, queue.Paused, slots), nil
}

func (p *Pool) catalog(ctx context.Context) ([]protocol.ToolSpec, *store.Roster, error) {
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	roster, err := p.stored().Presence.Roster(ctx, 0)
	if err != nil {
		return nil, nil, err
	}
	byName := func(a, b protocol.ToolSpec) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(catalog.Tools), byName), roster, nil
}

func (p *Pool) readQueue(ctx context.Context, info *ToolInfo) error {
	queue, err := p.stored().Queues.Get(ctx, info.Name)
	if errors.Is(err, store.ErrNotFound) { // its next worker makes it again
		return nil
	}
	info.Paused, info.Backlog, info.Running = queue.Paused, queue.Waiting, queue.Taken
	if err != nil || queue.Waiting == 0 {
		return err
	}
	from := max(queue.Delivered.Seq, p.stored().Known().Upkeep.Floors[info.Name]) + 1
	for first, err := range p.stored().Calls.List(ctx, store.Selection{Lane: lifecycle.Ready, Tool: info.Name}, from) {
		if err == nil {
			info.OldestWaitMS = protocol.Milliseconds(p.stored().Now().Sub(first.Queued))
		}
		return err
	}
	info.Backlog = 0 // the janitor has found them all finished
	return nil
}

// PauseTool stops workers from taking a tool's calls, which queue until ResumeTool or their deadlines.
func (p *Pool) PauseTool(ctx context.Context, name string) error { return p.pause(ctx, name, true) }

// ResumeTool undoes PauseTool.
func (p *Pool) ResumeTool(ctx context.Context, name string) error { return p.pause(ctx, name, false) }

func (p *Pool) pause(ctx context.Context, name string, paused bool) error {
	spec, err := p.spec(ctx, name)
	if err != nil {
		return err
	}
	if err := p.stored().Queues.Ensure(ctx, spec); err != nil {
		return err
	}
	return p.stored().Queues.Pause(ctx, name, paused)
}

// RemoveTool forgets a tool, and ends its unfinished calls as unavailable. Its history stays.
// A tool with a live worker is ErrConflict.
func (p *Pool) RemoveTool(ctx context.Context, name string) error {
	if _, err := p.spec(ctx, name); err != nil {
		return err
	}
	roster, err := p.stored().Presence.Roster(ctx, 0)
	if err != nil {
		return err
	}
	if n := roster.Serving(name); n > 0 {
		return dispatch.Errorf(ErrConflict, "tool %s has live workers (%d): stop them first, or pause the tool", name, n)
	}
	if err := p.stored().Config.Unregister(ctx, name); err != nil {
		return err
	}
	upkeep := p.stored().Known().Upkeep
	removed := protocol.Errorf(protocol.KindUnavailable, "it was removed from the pool")
	return p.dispatcher().EndAll(ctx, store.Selection{Tool: name}, min(upkeep.Floors[name], upkeep.HeldFloor, upkeep.WaitingFloor)+1, removed)
}

func (p *Pool) spec(ctx context.Context, name string) (protocol.ToolSpec, error) {
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil {
		return protocol.ToolSpec{}, err
	}
	spec, known := catalog.Tools[name]
	if !known {
		err = dispatch.Errorf(ErrNotFound, "%.80q is not a known tool: %w", name, dispatch.UnknownTool(dispatch.ToolNames(ctx, catalog)))
	}
	return spec, err
}
