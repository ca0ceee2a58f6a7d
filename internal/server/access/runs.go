package access

import (
	"context"
	"iter"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/server/runner"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// StartRun begins a run that may use only the principal's tools, and returns its stored id.
func (p *Pool) StartRun(ctx context.Context, setup agentsetup.Setup, prompt string, opts agent.Options) (string, error) {
	stored, err := p.admit(ctx, nil, pool.Options{Run: opts.Run, Scope: opts.Scope, Thread: opts.Thread})
	if err != nil {
		return "", err
	}
	opts.Run, opts.Scope, opts.Thread = stored.Run, stored.Scope, stored.Thread
	return p.runner.Start(setup, prompt, opts, p.who.Tools)
}

// Runs is agent.Search. If before names a run, which need not match, it yields only older ones.
func (p *Pool) Runs(ctx context.Context, f agent.Filter, before string) iter.Seq2[agent.Info, error] {
	return seqs.Lazy(func() (_ iter.Seq2[agent.Info, error], err error) {
		f.Scope, err = p.Scope(f.Scope)
		if err == nil && before != "" {
			var bound *Run
			if bound, err = p.FindRun(ctx, before); err == nil {
				f.Before = bound.ID
			}
		}
		return seqs.Map(agent.Search(ctx, p.pool, f), func(run agent.Info) (agent.Info, error) {
			run.Error = p.redactText(run.Error)
			return run, nil
		}), err
	})
}

// CancelRun is pool.Pool.CancelRun. A batch that also holds another scope's calls is refused.
func (p *Pool) CancelRun(ctx context.Context, id string) ([]protocol.Result, error) {
	id, err := p.ownID(ctx, id, "cancel its calls one by one")
	if err != nil {
		return nil, err
	}
	return p.pool.CancelRun(ctx, id)
}

// DeleteRun is pool.Pool.Delete, and returns the stored id. A batch that also holds another scope's calls is refused.
func (p *Pool) DeleteRun(ctx context.Context, id string) (string, error) {
	id, err := p.ownID(ctx, id, "delete it with a token that has no scope")
	if err != nil {
		return "", err
	}
	return id, p.pool.Delete(ctx, id)
}

// ownID returns the stored id of a run or a batch that is all in the principal's scope. Else its error ends with advice.
func (p *Pool) ownID(ctx context.Context, id, advice string) (string, error) {
	id, err := p.storedID(ctx, id)
	if err == nil && p.scoped() {
		err = p.checkAllOwn(ctx, id, advice)
	}
	return id, err
}

func (p *Pool) checkAllOwn(ctx context.Context, id, advice string) error {
	if err := protocol.CheckName("run id", id); err != nil {
		return dispatch.Invalid(err)
	}
	mixed := auth.Forbid("%s is not all in the scope of token %s: %s", id, p.who.Name, advice)
	switch run, _, err := p.store.Runs.Latest(ctx, id); {
	case err != nil:
		return err
	case run != nil && !p.sees(run.Scope):
		return mixed
	}
	for c, err := range p.store.Calls.ListMany(ctx, store.Selection{Run: id}, 0) {
		if err != nil {
			return err
		}
		if !p.sees(c.Scope) {
			return mixed
		}
	}
	return nil
}

// FindRun returns the principal's run with an id.
func (p *Pool) FindRun(ctx context.Context, id string) (*Run, error) {
	id, err := p.storedID(ctx, id)
	if err != nil {
		return nil, err
	}
	head, err := p.calls.FindRun(ctx, id)
	if err == nil && !p.sees(head.Scope) { // only a caller with no scope can have put it there
		err = dispatch.Errorf(pool.ErrNotFound, "pool %s has no agent run %s", p.pool.Name(), id)
	}
	if err != nil {
		return nil, err
	}
	return &Run{Run: head, pool: p}, nil
}

// Resume goes on with the run, if it is interrupted, paused or failed.
func (r *Run) Resume(ctx context.Context) error {
	if err := r.checkPatterns("resume"); err != nil {
		return err
	}
	return r.pool.runner.Resume(ctx, r.Run)
}

// StartFork begins a fork of the run, in its scope, and returns the fork's stored id.
func (r *Run) StartFork(ctx context.Context, setup agentsetup.Setup, turn int, prompt string, opts agent.Options) (_ string, err error) {
	p := r.pool
	if err := r.checkPatterns("fork"); err != nil {
		return "", err
	}
	if opts.Run, err = p.nameToWrite(ctx, r.Scope, opts.Run, p.hasID); err != nil {
		return "", err
	}
	return p.runner.Fork(setup, r.Run, turn, prompt, opts)
}

// checkPatterns refuses a token that has not all of the patterns that the run began with, as it and its forks keep those.
func (r *Run) checkPatterns(verb string) error {
	who, patterns := r.pool.who, runner.ToolPatterns(r.Run)
	lacks := func(pattern string) bool { return !slices.Contains(who.Tools, pattern) }
	if len(who.Tools) > 0 && (len(patterns) == 0 || slices.ContainsFunc(patterns, lacks)) {
		return auth.Forbid("run %s may use tools that token %s may not: %s it with a token like the one that started it", r.ID, who.Name, verb)
	}
	return nil
}
