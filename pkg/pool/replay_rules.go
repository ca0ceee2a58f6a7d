package pool

import (
	"context"
	"maps"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Skip is why a replay left a call alone.
type Skip string

// The reasons to skip a call. Naming it by key overrides the last four.
const (
	SkipPending     Skip = "pending"
	SkipWrites      Skip = "writes"
	SkipMissingTool Skip = "missing_tool"
	SkipNeverATool  Skip = "never_a_tool"
	SkipNeedsKey    Skip = "needs_key"
	SkipRecovered   Skip = "recovered"
	SkipUnsettled   Skip = "unsettled"
	SkipDuplicate   Skip = "duplicate"
)

// Reason explains s to a person.
func (s Skip) Reason() string {
	switch s {
	case SkipPending:
		return "there is no result"
	case SkipWrites:
		return "only read-only tools are replayed by default"
	case SkipMissingTool:
		return "the tool is missing: no live worker serves it"
	case SkipNeverATool:
		return "the tool was unknown then, and still is"
	case SkipNeedsKey:
		return "a call that was denied or cancelled, or may have taken effect, is replayed only when named by key"
	case SkipRecovered:
		return "the call was already replayed with success"
	case SkipUnsettled:
		return "an earlier replay is pending, or may have taken effect"
	case SkipDuplicate:
		return "a call and its earlier replays are replayed only once"
	}
	return string(s)
}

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
	chains *chains
}

func (p *Pool) replayRules(ctx context.Context, opts ReplayOptions, mode replayMode) (*replayRules, error) {
	rules := &replayRules{replayMode: mode, from: p, opts: opts, served: map[string]bool{}}
	specs, err := opts.To.Specs(ctx)
	if err != nil {
		return nil, err
	}
	if opts.DryRun {
		specs = slices.Collect(maps.Values(opts.To.stored().Known().Tools))
	}
	for _, spec := range specs {
		rules.served[spec.Name] = true
	}
	if _, err := p.stored().Catalog(ctx); err != nil {
		return nil, err
	}
	rules.chains, err = newChains(ctx, p, opts.To)
	return rules, err
}

// skip decides on each candidate, in order.
func (r *replayRules) skip(ctx context.Context, c candidate) (_ Skip, err error) {
	effect, kind := r.effect(c.Name), kindOf(c.Result)
	switch {
	case c.Status != protocol.StatusOK && c.Status != protocol.StatusError:
		return SkipPending, nil
	case effect != protocol.ReadOnly && !r.opts.AllowWrites:
		return SkipWrites, nil
	case !r.served[c.Name] && kind == protocol.KindUnknownTool:
		return SkipNeverATool, nil
	case !r.served[c.Name]:
		return SkipMissingTool, nil
	case r.named:
		return "", nil
	case kind == protocol.KindDenied, kind == protocol.KindCancelled, mayHaveActed(kind, effect):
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
	if guarded {
		if skip, err := r.chains.verdict(ctx, c, effect); err != nil || skip != "" {
			return skip, err
		}
	}
	if !r.chains.pick(c) {
		return SkipDuplicate, nil
	}
	return "", nil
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

// mayHaveActed reports whether a failure leaves it open, or shows, that the tool did its work.
func mayHaveActed(kind protocol.Kind, effect protocol.Effect) bool {
	return kind == protocol.KindOutcomeUnknown || kind == protocol.KindBadOutput && !effect.Repeatable()
}
