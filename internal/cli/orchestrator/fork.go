package orchestrator

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type forkCommand struct {
	Parent string  `arg:"" name:"run" help:"The id of the run to fork."`
	Turn   int     `required:"" placeholder:"N" help:"The first turn to make anew. Turns count from 0, as in calls' keys."`
	Prompt *string `placeholder:"TEXT" help:"At turn 0, replace the prompt. At a later turn, add this message."`
	agentFlags
	ID string `placeholder:"RUN" help:"Name the fork. Default: a random id."`
	priorityFlag
}

func (*forkCommand) Help() string {
	return `The fork keeps the turns before N, and the run's settings unless flags override them. A call that equals one which the run made takes its recorded result. Any other runs if it is read-only, and else is held for approval. The run and its thread stay as they are.

Examples:

	orchestrator fork r8k2 --turn 3 --system "Refund only what was returned."
	orchestrator fork r8k2 --turn 0 --model anthropic:NAME`
}

func (c *forkCommand) Validate() error {
	if c.Prompt != nil && *c.Prompt == "" {
		return errors.New("--prompt is empty: leave it out to keep the run's prompt")
	}
	return protocol.CheckName("run id", c.Parent)
}

func (c *forkCommand) Run(ctx context.Context, p *cli.Process) error {
	var config agent.Config
	var stored json.RawMessage
	s, err := openPrepared(ctx, p, func(s *session) (err error) {
		config, stored, err = c.prepare(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	if stored == nil {
		return s.dispatcher().NoAgentRun(ctx, c.Parent)
	}
	runner, err := agent.New(s.pool, config)
	if err != nil {
		return cli.Usage(err)
	}
	from := agent.Branch{Run: c.Parent, Turn: c.Turn}
	if c.Prompt != nil {
		from.Prompt = *c.Prompt
	}
	return s.follow(ctx, func(ctx context.Context, onEvent func(agent.Event)) (agent.Result, error) {
		return runner.Fork(ctx, from, agent.Options{
			Run: c.ID, Priority: protocol.Priority(c.Priority), Setup: stored, WaitForApproval: c.WaitForApproval, OnEvent: onEvent,
		})
	})
}

// prepare builds the fork's agent, and serves its tools. It returns no setup if the parent is missing.
func (c *forkCommand) prepare(ctx context.Context, s *session) (config agent.Config, stored json.RawMessage, err error) {
	parent, last, err := s.storedRun(ctx, c.Parent)
	if err != nil || parent == nil {
		return config, nil, err
	}
	setup, file, err := c.setupOf(s, parent)
	if err != nil {
		return config, nil, err
	}
	// As a new run, it is stored with today's rules. What was denied to its parent stays so.
	if len(file.Allow) > 0 {
		setup.Allow = file.Allow
	}
	if !slices.Equal(file.Deny, setup.Deny) {
		setup.Deny = slices.Compact(slices.Sorted(slices.Values(slices.Concat(setup.Deny, file.Deny))))
	}
	if config, stored, err = setup.Build(); err != nil {
		return config, nil, cli.Usage(err)
	}
	if last == nil || last.Status != protocol.RunOK && last.Status != protocol.RunCancelled {
		s.Screen.Notef("Run %s can still go on, and would then ask for approval to repeat a call of this fork. To end it: %s",
			parent.ID, s.Suggest("orchestrator cancel "+parent.ID))
	}
	return config, stored, s.serve(ctx, file)
}
