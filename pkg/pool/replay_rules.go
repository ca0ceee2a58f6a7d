package pool

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const workerGrace, workerPoll = 3 * time.Second, 100 * time.Millisecond

// replayMode says how a replay's calls were picked.
type replayMode struct {
	named    bool // by key
	recovery bool // because they failed
	foreign  bool // from records, which need not be this pool's
}

type replayRules struct {
	replayMode
	from   *Pool
	opts   ReplayOptions
	served map[string]bool
	waited time.Duration
	chains *history.Chains
}

func (p *Pool) replayRules(ctx context.Context, opts ReplayOptions, mode replayMode) (*replayRules, error) {
	rules := &replayRules{replayMode: mode, from: p, opts: opts, served: map[string]bool{}}
	if err := rules.readServed(ctx); err != nil {
		return nil, err
	}
	if _, err := dispatch.CheckPriority(opts.Priority, opts.To.stored().Known().Format); err != nil {
		return nil, err
	}
	_, err := p.stored().Config.Read(ctx)
	if err == nil {
		rules.chains, err = history.NewChains(ctx, p.history(), opts.To.history())
	}
	return rules, err
}

func (r *replayRules) readServed(ctx context.Context) error {
	specs, err := r.opts.To.Specs(ctx)
	if r.opts.DryRun {
		specs = slices.Collect(maps.Values(r.opts.To.stored().Known().Tools))
	}
	for _, spec := range specs {
		r.served[spec.Name] = true
	}
	return err
}

// awaitWorker spends what is left of the replay's grace on a worker that is starting, or whose heartbeat is late.
func (r *replayRules) awaitWorker(ctx context.Context, tool string) error {
	for ; !r.served[tool] && r.waited < workerGrace && !r.opts.DryRun; r.waited += workerPoll {
		if err := sleep.For(ctx, workerPoll); err != nil {
			return err
		}
		if err := r.readServed(ctx); err != nil {
			return err
		}
	}
	return nil
}

// skip decides on each candidate, in order.
func (r *replayRules) skip(ctx context.Context, c candidate) (_ Skip, err error) {
	if c.Status != protocol.StatusOK && c.Status != protocol.StatusError {
		return SkipPending, nil
	}
	if c.Happened != nil && *c.Happened {
		return SkipHappened, nil
	}
	noEffect := c.Happened != nil && !r.foreign // a record from elsewhere may have been corrected since
	kind := kindOf(c.Result)
	if kind != protocol.KindUnknownTool && r.allowed(c.Name) {
		if err := r.awaitWorker(ctx, c.Name); err != nil {
			return "", err
		}
	}
	effect := r.effect(c.Name)
	switch {
	case !r.allowed(c.Name):
		return SkipWrites, nil
	case !r.served[c.Name] && kind == protocol.KindUnknownTool:
		return SkipNeverATool, nil
	case !r.served[c.Name]:
		return SkipMissingTool, nil
	case r.named:
		return "", nil
	case kind == protocol.KindDenied, kind == protocol.KindCancelled, lifecycle.MayHaveActed(c.Error, effect) && !noEffect:
		return SkipNeedsKey, nil
	}
	// A check of a read-only tool must compare the same calls each time, whatever earlier checks gave.
	guarded := c.Status == protocol.StatusError && (r.recovery || effect != protocol.ReadOnly)
	if r.foreign {
		if !guarded || c.Key == "" {
			return "", nil
		}
		if c.origin, err = r.from.originOf(ctx, c.Record); err != nil {
			return "", err
		}
	}
	call := protocol.Call{Key: c.Key, Name: c.Name, Scope: c.Scope}
	if guarded {
		switch marks, err := r.chains.Marks(ctx, c.origin, call, effect); {
		case err != nil:
			return "", err
		case marks&history.Succeeded != 0:
			return SkipRecovered, nil
		case marks&history.Unsettled != 0:
			return SkipUnsettled, nil
		}
	}
	if !r.chains.Pick(c.origin, call) {
		return SkipDuplicate, nil
	}
	return "", nil
}

func (r *replayRules) allowed(tool string) bool {
	return r.opts.AllowWrites || r.effect(tool) == protocol.ReadOnly
}

// effect is the stricter of what the two pools say. It is ReadOnly for a tool that neither knows,
// which is never served.
func (r *replayRules) effect(tool string) protocol.Effect {
	effect := protocol.ReadOnly
	for _, p := range []*Pool{r.from, r.opts.To} {
		if spec, known := p.stored().Known().Tools[tool]; known && effect != protocol.SideEffects && spec.Effect != protocol.ReadOnly {
			effect = spec.Effect
		}
	}
	return effect
}
