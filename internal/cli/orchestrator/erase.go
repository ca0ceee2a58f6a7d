package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type eraseCommand struct {
	Scope  string            `required:"" placeholder:"TENANT" help:"The scope to erase."`
	Meta   map[string]string `placeholder:"KEY=VALUE" mapsep:"none" help:"Only its calls and runs with this label, such as user=ada. Repeatable: all must match."`
	DryRun bool              `help:"Count the tokens, sessions, calls and runs, and change nothing."`
}

func (*eraseCommand) Help() string {
	return `This cannot be undone. It revokes the scope's tokens, cancels what is unfinished, and overwrites what is stored. If it is interrupted, run it again. Examples:

	orchestrator erase --scope acme --dry-run
	orchestrator erase --scope acme --meta user=ada`
}

func (c *eraseCommand) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	slow := time.AfterFunc(time.Second, func() {
		if !c.DryRun {
			p.Screen.Notef("Erasing. It waits for a lease (%s) or two, and then overwrites each message.", s.dispatcher().Store().Settings().Lease)
		}
	})
	defer slow.Stop()
	var progress atomic.Pointer[protocol.Erased]
	opts := pool.EraseOptions{Scope: c.Scope, Meta: c.Meta, DryRun: c.DryRun, OnProgress: func(e protocol.Erased) { progress.Store(&e) }}
	if opts.ClearIdleCache, err = c.idleCacheClearer(p); err != nil {
		return err
	}
	began := time.Now()
	stopDrawing := p.Screen.Live(func() []string {
		if e := progress.Load(); e != nil {
			return []string{fmt.Sprintf("Erased in %s: %s", time.Since(began).Round(time.Second), describeErased(*e))}
		}
		return nil
	})
	erased, err := s.pool.Erase(ctx, opts)
	stopDrawing()
	slow.Stop()
	status, heading := "erased", "Erased"
	switch {
	case errors.Is(err, pool.ErrInvalid):
		return err
	case c.DryRun && err != nil:
		return err
	case c.DryRun:
		status, heading = "dry_run", "Would erase"
	case err != nil:
		status, heading = "incomplete", "The erase is incomplete, so run it again. Erased so far"
	}
	line := struct {
		Status string `json:"status"`
		protocol.Erased
	}{status, erased}
	if reportErr := report(p, line, heading+": "+describeErased(erased)+"."); err == nil {
		return reportErr
	}
	return err
}

// idleCacheClearer returns pool.EraseOptions.ClearIdleCache, or nil if this process cannot tell where the workers cache.
func (c *eraseCommand) idleCacheClearer(p *cli.Process) (func(context.Context) (int, error), error) {
	switch {
	case p.Redis != "":
		redis, err := cache.NewRedis(p.Redis, p.Log)
		if err != nil {
			return nil, cli.Usage(err)
		}
		p.Defer(func() { _ = redis.Close() }) // a cache has nothing to lose
		return func(ctx context.Context) (int, error) { return middleware.EraseCached(ctx, redis, p.Pool, c.Scope) }, nil
	case p.Embedded(): // there commands like this one are the workers, and a cache in memory has ended with its process
		return func(context.Context) (int, error) {
			p.Screen.Notef("A tool with a cache has no worker. If it has ever run with Redis, erase again with --redis.")
			return 0, nil
		}, nil
	}
	return nil, nil
}

func describeErased(e protocol.Erased) string {
	var parts []string
	for _, kind := range []struct {
		name  string
		count int
	}{
		{"tokens (revoked)", e.Tokens}, {"sessions", e.Sessions}, {"calls", e.Calls}, {"unfinished calls (cancelled)", e.Cancelled},
		{"events", e.Events}, {"notes", e.Notes}, {"chunks of large bodies", e.Chunks}, {"receipts", e.Receipts},
		{"runs", e.Runs}, {"steps", e.Steps}, {"thread links", e.ThreadLinks}, {"cache entries", e.CacheEntries},
	} {
		if kind.count > 0 {
			parts = append(parts, fmt.Sprint(kind.name, " ", kind.count))
		}
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
