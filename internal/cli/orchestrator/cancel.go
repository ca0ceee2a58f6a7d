package orchestrator

import (
	"context"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type cancelCommand struct {
	Target string `arg:"" name:"run|key" help:"The id of a run or a batch, or one call's key."`
}

func (*cancelCommand) Help() string {
	return `It stops running tools, and prints the results. A side effect that was under way ends as outcome_unknown, and a finished call keeps its result.

Examples:

	orchestrator cancel nightly
	orchestrator cancel nightly.0.17`
}

func (c *cancelCommand) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	if strings.Contains(c.Target, ".") {
		result, err := s.pool.Cancel(ctx, protocol.Key(c.Target))
		if err != nil {
			return err
		}
		return printResult(p, result)
	}
	ended, err := s.pool.CancelRun(ctx, c.Target)
	if err != nil {
		return err
	}
	for _, result := range ended {
		if err := printResult(p, result); err != nil {
			return err
		}
	}
	p.Screen.Notef("Ended %s of %s.", terminal.Count(len(ended), "call"), c.Target)
	return nil
}
