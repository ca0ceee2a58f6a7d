package orchestrator

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// open opens the pool that has the history, and the one that runs the calls.
func (c *replayCommand) open(ctx context.Context, p *cli.Process) (from, to *session, err error) {
	if c.ToPool == "" || c.ToPool == p.Pool {
		to, err = c.openTarget(ctx, p)
		return to, to, err
	}
	from, err = openExisting(ctx, p)
	if err != nil {
		return nil, nil, err
	}
	target := *p
	target.Pool = c.ToPool
	to, err = c.openOther(ctx, &target)
	return from, to, err
}

// openOther starts no worker in a pool that has some, since it is their build that the replay checks.
func (c *replayCommand) openOther(ctx context.Context, p *cli.Process) (*session, error) {
	s, err := open(ctx, p)
	if err != nil {
		return nil, err
	}
	workers, err := s.pool.Workers(ctx)
	if err != nil || len(workers) > 0 {
		return s, err
	}
	s.pool.Close() // its janitor must not run before the worker has started
	return c.openTarget(ctx, p)
}

// openTarget serves, on the embedded broker, only the tools that the replay may run. A worker for
// the others would run their queued calls.
func (c *replayCommand) openTarget(ctx context.Context, p *cli.Process) (*session, error) {
	if !p.Embedded() || c.DryRun {
		return openWithSpecs(ctx, p)
	}
	file, err := p.LoadConfig()
	if err != nil {
		return nil, err
	}
	s, err := openServing(ctx, p, file.Only(c.mayRun))
	if err != nil {
		return nil, err
	}
	return s, s.registerSpecs(ctx, &config.Config{Tools: file.Tools})
}

func (c *replayCommand) mayRun(t *tools.Tool) bool {
	return c.AllowWrites || t.Spec().Effect == protocol.ReadOnly
}
