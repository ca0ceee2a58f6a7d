package pool

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// entry returns the call with a key, or an error that says why there is none.
func (p *Pool) entry(ctx context.Context, key protocol.Key) (*history.Entry, error) {
	if _, err := protocol.ParseKey(string(key)); err != nil {
		return nil, dispatch.Invalid(err)
	}
	e, err := p.history().Get(ctx, key)
	if !errors.Is(err, store.ErrNotFound) {
		return e, err
	}
	why, err := p.dispatcher().WhyCallGone(ctx, key)
	if why == "" && err == nil {
		why, err = p.whyMissing(ctx, key.Run())
		if why == dispatch.WhyTrimmed { // the batch's receipt does not cover this call
			why = ""
		}
	}
	if err != nil {
		return nil, err
	}
	if why == "" {
		why = "run " + key.Run() + " has no call at that turn and index"
	}
	return nil, dispatch.Errorf(ErrNotFound, "pool %s has no call %s: %s", p.Name(), key, why)
}

// entryIn is entry within a scope, if one is given. Its error tells nothing of other scopes' calls.
func (p *Pool) entryIn(ctx context.Context, scope string, key protocol.Key) (*history.Entry, error) {
	e, err := p.entry(ctx, key)
	if scope != "" && (errors.Is(err, ErrNotFound) || err == nil && e.Call.Scope != scope) {
		return nil, dispatch.Errorf(ErrNotFound, "pool %s has no call %s in scope %q: %s", p.Name(), key, scope, whyNotInScope)
	}
	return e, err
}

const whyNotInScope = "it is mistyped, deleted, too old or in another scope"

// checkRunInScope returns ErrNotFound unless the scope has a run with that id, or a call of such a batch.
func (p *Pool) checkRunInScope(ctx context.Context, run, scope string) error {
	switch head, err := p.stored().Runs.Get(ctx, run); {
	case err == nil && head.Scope == scope:
		return nil
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	}
	for c, err := range p.stored().Calls.List(ctx, store.Selection{Run: run}, 0) {
		if err != nil || c.Scope == scope {
			return err
		}
	}
	return dispatch.Errorf(ErrNotFound, "pool %s has no calls of run %s in scope %q: %s", p.Name(), run, scope, whyNotInScope)
}

// unknownIn explains an empty match, if the pool has nothing of f's run or tool.
func (p *Pool) unknownIn(ctx context.Context, f Filter) error {
	if f.Run != "" && f.Scope != "" {
		if err := p.checkRunInScope(ctx, f.Run, f.Scope); err != nil {
			return err
		}
	}
	if f.Run != "" {
		why, err := p.whyMissing(ctx, f.Run)
		if err != nil {
			return err
		}
		if why != "" {
			return dispatch.Errorf(ErrNotFound, "pool %s has no calls of run %s: %s", p.Name(), f.Run, why)
		}
	}
	if f.Tool == "" {
		return nil
	}
	if newest, err := p.stored().Calls.Newest(ctx, store.Selection{Tool: f.Tool}); err != nil || newest > 0 {
		return err // it has history, even if it was removed
	}
	_, err := p.spec(ctx, f.Tool)
	return err
}

// whyMissing says what became of a run's calls, or nothing if there is no sign that any are gone.
func (p *Pool) whyMissing(ctx context.Context, run string) (string, error) {
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil {
		return "", err
	}
	trimmed := catalog.Upkeep.Trimmed
	horizon := "history up to " + trimmed.UTC().Format(time.RFC3339) + " has been trimmed under the pool's retention and size budget"
	switch head, err := p.stored().Runs.Get(ctx, run); {
	case err == nil && head.Time.Before(trimmed):
		return "the run is old, and " + horizon, nil
	case !errors.Is(err, store.ErrNotFound):
		return "", err
	}
	for first, err := range p.stored().Calls.List(ctx, store.Selection{Run: run}, 0) {
		if err != nil || trimmed.IsZero() || first.Key == protocol.NewKey(run, 0, 0) {
			return "", err
		}
		return "the batch's first calls are gone, as " + horizon, nil
	}
	if why, err := p.dispatcher().WhyRunGone(ctx, run); why != "" || err != nil {
		return why, err
	}
	if trimmed.IsZero() {
		return "no run has the id " + run + ", so it is mistyped, deleted or in another pool", nil
	}
	return "no run has the id " + run + ", so it is mistyped, deleted or too old: " + horizon, nil
}
