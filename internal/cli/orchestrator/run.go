package orchestrator

import (
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// agentFlags are what run, resume and fork share.
type agentFlags struct {
	Model           string `placeholder:"PROVIDER:NAME" help:"The model: openai:NAME, anthropic:NAME, ollama:NAME or script:FILE."`
	BaseURL         string `placeholder:"URL" help:"The address of a compatible server."`
	System          string `placeholder:"TEXT" help:"The system prompt."`
	MaxTurns        *int   `placeholder:"N" help:"The most model turns in the run."`
	WaitForApproval bool   `help:"Wait for held calls, instead of exiting with status 3."`
}

func (f agentFlags) override(setup agentsetup.Setup) (agentsetup.Setup, error) {
	overrides := agentsetup.Overrides{Model: f.Model, BaseURL: f.BaseURL, System: f.System}
	if f.MaxTurns != nil {
		overrides.MaxTurns = *f.MaxTurns
		if overrides.MaxTurns < 1 {
			return setup, cli.Usagef("--max-turns: %w", errZero)
		}
	}
	return setup.With(overrides), nil
}

type runCommand struct {
	Prompt string `arg:"" help:"What to ask."`
	agentFlags
	ID     string `placeholder:"RUN" help:"Name the run. Default: a random id."`
	Thread string `placeholder:"NAME" help:"Continue the conversation of that name, or start it."`
	labelFlags
	priorityFlag
}

func (*runCommand) Help() string {
	return `Flags override the agent block of toolpool.yaml. Keys come from the provider's usual variable, or from .env. The answer goes to stdout, and progress to stderr.

Examples:

	orchestrator run "What is 15*8?"
	orchestrator run "And twice that?" --model ollama:qwen3 --thread sums`
}

func (c *runCommand) Run(ctx context.Context, p *cli.Process) error {
	file, err := p.LoadConfig()
	if err != nil {
		return err
	}
	setup, err := c.override(agentsetup.FromConfig(file))
	if err != nil {
		return err
	}
	config, stored, err := setup.Build()
	err = errors.Join(err, c.check())
	if err != nil {
		return cli.Usage(err)
	}
	s, err := openServing(ctx, p, file)
	if err != nil {
		return err
	}
	runner, err := agent.New(s.pool, config)
	if err != nil {
		return cli.Usage(err)
	}
	return s.follow(ctx, func(ctx context.Context, onEvent func(agent.Event)) (agent.Result, error) {
		return runner.Run(ctx, c.Prompt, agent.Options{
			Run: c.ID, Thread: c.Thread, Scope: c.Scope, Meta: c.Meta, Priority: protocol.Priority(c.Priority),
			Setup: stored, WaitForApproval: c.WaitForApproval, OnEvent: onEvent,
		})
	})
}
