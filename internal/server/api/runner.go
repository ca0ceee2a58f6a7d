package api

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// servedField, in a run's stored setup, says that a gateway started it. No other run is adopted.
const servedField = "toolpool_served"

func served(run *store.Run) bool { return gjson.GetBytes(run.Setup, servedField).Bool() }

// runner drives runs in the background. When ctx ends it leaves them interrupted, for another to adopt.
type runner struct {
	ctx  context.Context
	pool *pool.Pool
	log  zerolog.Logger
	// counted makes a model report to the metrics.
	counted func(model.Model) model.Model

	mu      sync.Mutex // keeps a new run from joining the group once wait has begun
	driving sync.WaitGroup
}

// start returns the run's id, once it is stored.
func (r *runner) start(setup agentsetup.Setup, prompt string, opts agent.Options) (string, error) {
	if setup.Model == "" {
		return "", refuse(http.StatusNotImplemented, "this server has no agent: start it with --model, or set agent.model in its toolpool.yaml")
	}
	config, stored, err := setup.Build(r.counted)
	if err != nil {
		return "", err
	}
	if opts.Setup, err = sjson.SetBytes(stored, servedField, true); err != nil {
		return "", err
	}
	return r.drive(config, opts, func(a *agent.Agent, opts agent.Options) (agent.Result, error) { return a.Run(r.ctx, prompt, opts) })
}

// resume returns once the run is taken up, by an agent like the one that began it.
func (r *runner) resume(run *store.Run) error {
	config, _, err := agentsetup.FromRun(run.Setup, run.Model).Build(r.counted)
	if err != nil {
		return refuse(http.StatusConflict, "this server cannot build the agent of run %s: %v", run.ID, err)
	}
	_, err = r.drive(config, agent.Options{}, func(a *agent.Agent, opts agent.Options) (agent.Result, error) { return a.Resume(r.ctx, run.ID, opts) })
	return err
}

func (r *runner) drive(config agent.Config, opts agent.Options, run func(*agent.Agent, agent.Options) (agent.Result, error)) (string, error) {
	a, err := agent.New(r.pool, config)
	if err != nil {
		return "", err
	}
	type start struct {
		id  string
		err error
	}
	started := make(chan start, 2)
	opts.WaitForApproval = true
	opts.OnEvent = func(event agent.Event) {
		if event.Type == agent.EventStart {
			started <- start{id: event.Run}
		}
	}
	r.mu.Lock()
	if r.ctx.Err() != nil {
		started <- start{err: errStopping}
	} else {
		r.driving.Go(func() {
			result, err := run(a, opts)
			started <- start{result.Run, err}
			if err != nil && result.Run != "" && r.ctx.Err() == nil && !errors.Is(err, agent.ErrCancelled) && !errors.Is(err, agent.ErrTakenOver) {
				r.log.Warn().Err(err).Str("run", result.Run).Msg("a run failed")
			}
		})
	}
	r.mu.Unlock()
	first := <-started
	return first.id, first.err
}

// wait is called once ctx has ended.
func (r *runner) wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.driving.Wait()
}
