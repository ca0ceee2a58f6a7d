package orchestrator

import (
	"cmp"
	"context"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// open opens the pool that has the history, and the one that runs the calls. Closing from closes both.
func (c *replayCommand) open(ctx context.Context, p *cli.Process) (from, to *session, err error) {
	target := *p
	if target.Pool = cmp.Or(c.ToPool, p.Pool); target.Pool == p.Pool {
		to, err = c.openTarget(ctx, p)
		return to, to, err
	}
	if from, err = openExisting(ctx, p); err != nil {
		return nil, nil, err
	}
	if to, err = c.openOther(ctx, &target); err != nil {
		from.close()
		return nil, nil, err
	}
	from.closers = append(from.closers, to.close)
	return from, to, nil
}

// openOther leaves a pool that has workers to them: theirs is the build that is being checked.
func (c *replayCommand) openOther(ctx context.Context, p *cli.Process) (*session, error) {
	s, err := open(ctx, p)
	if err != nil {
		return nil, err
	}
	workers, err := s.pool.Workers(ctx)
	if err == nil && len(workers) > 0 {
		return s, nil
	}
	if s.close(); err != nil {
		return nil, err
	}
	return c.openTarget(ctx, p)
}

// openTarget serves, on the embedded broker, only the tools that the replay may run. A worker for
// the others would run their queued calls.
func (c *replayCommand) openTarget(ctx context.Context, p *cli.Process) (*session, error) {
	if !p.Embedded() || c.DryRun {
		return openDeclared(ctx, p)
	}
	file, err := p.LoadConfig()
	if err != nil {
		return nil, err
	}
	s, err := openServing(ctx, p, file.Only(c.mayRun))
	if err != nil {
		return nil, err
	}
	if err := s.declare(ctx, &config.Config{Tools: file.Tools}); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (c *replayCommand) mayRun(t *tools.Tool) bool {
	return c.AllowWrites || t.Spec().Effect == protocol.ReadOnly
}
