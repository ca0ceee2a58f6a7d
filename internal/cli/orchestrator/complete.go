package orchestrator

import (
	"cmp"
	"context"
	"os/user"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type completeCommand struct {
	Key     protocol.Key `arg:"" help:"The parked call's key."`
	Content *string      `placeholder:"TEXT" help:"The result, for the model to read."`
	Error   *string      `placeholder:"TEXT" help:"End it as failed instead, with this message."`
	By      string       `placeholder:"NAME" help:"Who answers, for the history. Default: your login name."`
}

func (*completeCommand) Help() string {
	return `It does what the call's callback would, and needs no token.

Examples:

	orchestrator calls --state parked
	orchestrator complete r8k2.0.1 --content 'Yes, ship it.'
	orchestrator complete r8k2.0.1 --error 'The job was lost.'`
}

func (c *completeCommand) Run(ctx context.Context, p *cli.Process) error {
	if (c.Content == nil) == (c.Error == nil) {
		return cli.Usagef("give either --content or --error")
	}
	answer := pool.Answer{By: c.By, Content: *cmp.Or(c.Content, c.Error)}
	if c.Error != nil {
		answer.Error = protocol.KindFailed
	}
	if me, err := user.Current(); err == nil {
		answer.By = cmp.Or(answer.By, me.Username)
	}
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	result, err := s.pool.Complete(ctx, c.Key, answer)
	if err != nil {
		return err
	}
	return printResult(p, result)
}
