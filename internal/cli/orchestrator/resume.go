package orchestrator

import (
	"context"
	"os"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type resumeCommand struct {
	ID string `arg:"" name:"run" help:"The run's id."`
	agentFlags
}

func (*resumeCommand) Help() string {
	return `No stored model turn and no call is repeated. The run keeps the settings that it began with, and flags override them for this command. With --model, api, options and prompt_cache come from today's toolpool.yaml, if that names the same provider. A finished run prints its answer again.

Examples:

	orchestrator resume r8k2
	orchestrator resume r8k2 --model anthropic:NAME --max-turns 50`
}

func (c *resumeCommand) Validate() error { return protocol.CheckName("run id", c.ID) }

func (c *resumeCommand) Run(ctx context.Context, p *cli.Process) error {
	var config *agent.Config
	s, err := openPrepared(ctx, p, func(s *session) (err error) {
		config, err = c.prepare(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	return s.follow(ctx, func(ctx context.Context, onEvent func(agent.Event)) (agent.Result, error) {
		if config == nil {
			return c.reportEnded(ctx, s, onEvent)
		}
		runner, err := agent.New(s.pool, *config)
		if err != nil {
			return agent.Result{}, cli.Usage(err)
		}
		return runner.Resume(ctx, c.ID, agent.Options{WaitForApproval: c.WaitForApproval, OnEvent: onEvent})
	})
}

// prepare builds the run's agent again, and serves its tools. It returns nil for a run that has
// ended or is missing, which needs neither.
func (c *resumeCommand) prepare(ctx context.Context, s *session) (*agent.Config, error) {
	head, last, err := s.storedRun(ctx, c.ID)
	if err != nil || head == nil || last.Ended() {
		return nil, err
	}
	setup, file, err := c.setupOf(s, head)
	if err != nil {
		return nil, err
	}
	config, _, err := setup.Build()
	if err != nil {
		return nil, cli.Usage(err)
	}
	if !slices.Equal(file.Allow, setup.Allow) || !slices.Equal(file.Deny, setup.Deny) { // today's rules hold too
		config.Middleware = slices.Insert(config.Middleware, 0, agent.AllowTools(file.Allow, file.Deny))
	}
	return &config, s.serve(ctx, file)
}

// setupOf returns a stored run's setup under the flags, and the config file that has its tools today.
func (f agentFlags) setupOf(s *session, head *store.Run) (agentsetup.Setup, *config.Config, error) {
	setup, err := f.override(agentsetup.FromRun(head.Setup, head.Model))
	if err != nil {
		return setup, nil, err
	}
	flags := s.Flags
	if _, err := os.Stat(setup.ConfigPath); err == nil && flags.Config == "" && s.Embedded() {
		flags.Config = setup.ConfigPath // the file that the run began with
	}
	file, err := flags.LoadConfig()
	if err == nil && f.Model != "" { // this lets a run go on when the provider refuses its stored options
		setup = setup.WithRequestSettings(file.Agent)
	}
	return setup, file, err
}

// storedRun is store.Runs.Latest, for a session that has yet to open its pool.
func (s *session) storedRun(ctx context.Context, id string) (*store.Run, *store.Step, error) {
	stored, err := store.Open(ctx, s.conn, s.Pool, 0)
	if err != nil {
		return nil, nil, err
	}
	defer stored.Close()
	return stored.Runs.Latest(ctx, id)
}

// reportEnded reports a run that has ended.
func (c *resumeCommand) reportEnded(ctx context.Context, s *session, onEvent func(agent.Event)) (agent.Result, error) {
	result, err := agent.Read(ctx, s.pool, c.ID)
	if err != nil {
		return result, err
	}
	onEvent(agent.Event{Type: agent.EventDone, Run: c.ID, Outcome: &result.Outcome})
	return result, nil
}
