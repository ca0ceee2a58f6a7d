// Package runner drives agent runs inside the server, in the background, and takes over those whose
// server has stopped or died. The agent's loop itself is in pkg/agent.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// serverField is true in the stored setup of a run that a server started.
const serverField = "toolpool_served"

// errCannotBuild is the server's own fault when the agent is its own. To a client that starts a run, a conflict
// would say that the id is taken.
var errCannotBuild = errors.New("this server cannot build the agent")

// StartedByServer reports whether a server started a run. No other run is taken over unasked.
func StartedByServer(run *store.Run) bool { return gjson.GetBytes(run.Setup, serverField).Bool() }

// Runner drives the runs of one server.
type Runner struct {
	ctx       context.Context
	pool      *pool.Pool
	store     *store.Store
	log       zerolog.Logger
	wrapModel func(model.Model) model.Model

	mu      sync.Mutex // keeps a new run from joining driving once Run waits for it
	driving sync.WaitGroup
}

// New returns a Runner that works until ctx ends. Every model that it opens goes through wrapModel.
func New(ctx context.Context, p *pool.Pool, log zerolog.Logger, wrapModel func(model.Model) model.Model) *Runner {
	return &Runner{ctx: ctx, pool: p, store: dispatch.Of(p).Store(), log: log, wrapModel: wrapModel}
}

// Run takes over abandoned runs until the Runner's context ends. It returns once every run has
// stopped. They are left interrupted, for another server to take over.
func (r *Runner) Run() {
	(&takeover{Runner: r}).watch()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.driving.Wait()
}

// Start begins a run, and returns its id once it is stored. With patterns, it may use only the tools that match one.
func (r *Runner) Start(setup agentsetup.Setup, prompt string, opts agent.Options, patterns []string) (string, error) {
	return r.begin(setup, opts, protocol.Token{Tools: patterns}, func(ctx context.Context, a *agent.Agent, opts agent.Options) (agent.Result, error) {
		return a.Run(ctx, prompt, opts)
	})
}

// Fork is Start for a fork, which keeps to its parent's patterns.
func (r *Runner) Fork(setup agentsetup.Setup, parent *store.Run, turn int, prompt string, opts agent.Options) (string, error) {
	limits := protocol.Token{Tools: ToolPatterns(parent), Scope: parent.Scope}
	id, err := r.begin(setup, opts, limits, func(ctx context.Context, a *agent.Agent, opts agent.Options) (agent.Result, error) {
		return a.Fork(ctx, agent.Branch{Run: parent.ID, Turn: turn, Prompt: prompt}, opts)
	})
	if errors.Is(err, errCannotBuild) { // the agent is the parent's, as in a resume
		err = dispatch.Errorf(pool.ErrConflict, "run %s cannot be forked, as %v", parent.ID, err)
	}
	return id, err
}

// begin has start make a new run, with an agent that keeps to a token's limits.
func (r *Runner) begin(setup agentsetup.Setup, opts agent.Options, limits protocol.Token,
	start func(context.Context, *agent.Agent, agent.Options) (agent.Result, error),
) (string, error) {
	patterns := limits.Tools
	config, stored, err := setup.Build(r.wrapModel)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errCannotBuild, err)
	}
	fields := map[string]json.RawMessage{serverField: []byte("true")}
	if err := json.Unmarshal(stored, &fields); err != nil {
		return "", err
	}
	if len(patterns) > 0 {
		fields[patternsField], _ = json.Marshal(patterns) // strings always encode
	}
	opts.Setup, _ = json.Marshal(fields) // they were read from JSON
	opts.Run = cmp.Or(opts.Run, protocol.NewID())
	ctx := dispatch.WithToken(r.ctx, limits)
	return opts.Run, r.drive(keepTo(patterns, config), opts, func(a *agent.Agent, opts agent.Options) (agent.Result, error) { return start(ctx, a, opts) })
}

// Resume goes on with a run that is interrupted, paused or failed. It leaves any other alone, so
// that asking twice does no harm.
func (r *Runner) Resume(ctx context.Context, run *store.Run) error {
	status, err := r.status(ctx, run)
	if err == nil && (status == protocol.RunInterrupted || status == protocol.RunPaused || status == protocol.RunError) {
		return r.driveAgain(run)
	}
	return err
}

func (r *Runner) status(ctx context.Context, run *store.Run) (protocol.RunStatus, error) {
	last, err := r.store.Runs.LastStep(ctx, run.ID)
	if err != nil {
		return "", err
	}
	return r.store.Runs.Status(ctx, run, last)
}

// driveAgain gives a stored run to an agent like the one that began it.
func (r *Runner) driveAgain(run *store.Run) error {
	config, _, err := agentsetup.FromRun(run.Setup, run.Model).Build(r.wrapModel)
	if err != nil {
		return dispatch.Errorf(pool.ErrConflict, "this server cannot build the agent of run %s: %v", run.ID, err)
	}
	patterns := ToolPatterns(run)
	ctx, config := namingOnly(r.ctx, patterns), keepTo(patterns, config)
	return r.drive(config, agent.Options{}, func(a *agent.Agent, opts agent.Options) (agent.Result, error) { return a.Resume(ctx, run.ID, opts) })
}

// drive calls run in the background, and returns once the run has started or failed to. After the
// Runner's context has ended it returns context.Canceled.
func (r *Runner) drive(config agent.Config, opts agent.Options, run func(*agent.Agent, agent.Options) (agent.Result, error)) error {
	a, err := agent.New(r.pool, config)
	if err != nil {
		return err
	}
	started := make(chan error, 2) // has room for the start and the end, of which only the first is read
	opts.WaitForApproval = true
	opts.OnEvent = func(event agent.Event) {
		if event.Type == agent.EventStart {
			started <- nil
		}
	}
	r.mu.Lock()
	if r.ctx.Err() != nil {
		started <- context.Canceled
	} else {
		r.driving.Go(func() {
			result, err := run(a, opts)
			started <- err
			if err != nil && result.Run != "" && r.ctx.Err() == nil && !errors.Is(err, agent.ErrCancelled) && !errors.Is(err, agent.ErrTakenOver) {
				r.log.Warn().Err(err).Str("run", result.Run).Msg("a run failed")
			}
		})
	}
	r.mu.Unlock()
	return <-started
}
