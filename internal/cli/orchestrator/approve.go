package orchestrator

import (
	"cmp"
	"context"
	"os/user"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// decision is what approve and reject share.
type decision struct {
	Key protocol.Key `arg:"" help:"The held call's key."`
	By  string       `placeholder:"NAME" help:"Who decides, for the history. Default: your login name."`
}

// decide applies the decision, and says how the work that waits for it goes on.
func (d decision) decide(ctx context.Context, p *cli.Process, done string, apply func(on *pool.Pool, by string) error) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	by := orLogin(d.By)
	if err := apply(s.pool, by); err != nil {
		return err
	}
	line := map[string]string{"key": string(d.Key), "status": done, "by": by}
	if err := report(p, line, "Call "+string(d.Key)+" is "+done+"."); err != nil {
		return err
	}
	if _, err := s.dispatcher().Store().Runs.Get(ctx, d.Key.Run()); err == nil {
		p.Screen.Notef("To go on: %s", p.Suggest("orchestrator resume "+d.Key.Run()))
	} else {
		p.Screen.Notef("To go on, repeat the call command with --id %s.", d.Key.Run())
	}
	return nil
}

// orLogin returns by, or else the user's login name.
func orLogin(by string) string {
	if me, err := user.Current(); err == nil {
		return cmp.Or(by, me.Username)
	}
	return by
}

type approveCommand struct {
	decision
	Args *string `placeholder:"JSON" help:"Run it with these arguments instead."`
}

func (*approveCommand) Help() string {
	return `The call is queued, and its deadline starts. With no worker up, it runs when you resume its run or attach to its batch.

Examples:

	orchestrator approve r8k2.0.1
	orchestrator approve r8k2.0.1 --args '{"order": 1042, "amount": 20}'`
}

func (c *approveCommand) Run(ctx context.Context, p *cli.Process) (err error) {
	var approval pool.Approval
	if c.Args != nil {
		if strings.TrimSpace(*c.Args) == "" {
			return cli.Usagef("--args is empty: leave it out to keep the call's arguments, or write '{}' for none")
		}
		approval.Args, err = parseArgs(*c.Args)
		if err != nil {
			return err
		}
	}
	return c.decide(ctx, p, "approved", func(on *pool.Pool, by string) error {
		approval.By = by
		return on.Approve(ctx, c.Key, approval)
	})
}
