package orchestrator

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

type rejectCommand struct {
	decision
	Reason string `placeholder:"TEXT" help:"Why, for the model to read."`
}

func (*rejectCommand) Help() string {
	return `The call never runs, and ends as denied. Example:

	orchestrator reject r8k2.0.1 --reason "That order was refunded already."`
}

func (c *rejectCommand) Run(ctx context.Context, p *cli.Process) error {
	return c.decide(ctx, p, "rejected", func(on *pool.Pool, by string) error {
		return on.Reject(ctx, c.Key, pool.Rejection{By: by, Reason: c.Reason})
	})
}
