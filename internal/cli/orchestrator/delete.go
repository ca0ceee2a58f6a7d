package orchestrator

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
)

type deleteCommand struct {
	ID string `arg:"" name:"run" help:"The id of a run or a batch."`
}

func (*deleteCommand) Help() string {
	return `This cannot be undone. Cancel an unfinished run first. Unlike erase, it does not clear the cache, or overwrite the broker's files. Example:

	orchestrator delete nightly`
}

func (c *deleteCommand) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	slow := time.AfterFunc(time.Second, func() {
		p.Screen.Notef("Deleting %s. Its newest call must first be a lease (%s) old.", c.ID, s.dispatcher().Store().Settings().Lease)
	})
	err = s.pool.Delete(ctx, c.ID)
	slow.Stop()
	if err != nil {
		return err
	}
	return report(p, map[string]string{"run": c.ID, "status": "deleted", "cache": "kept"},
		"Run "+c.ID+" is deleted. Any cached results stay until they expire: only erase clears those.")
}
