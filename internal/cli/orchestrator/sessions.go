package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type sessionsCommand struct {
	List listSessions `cmd:"" default:"withargs" help:"List the live sessions. This is the default."`
	End  endSession   `cmd:"" help:"End a session. Its next call is told that it was lost."`
}

func (*sessionsCommand) Help() string {
	return `Examples:

	orchestrator sessions
	orchestrator sessions end support-1042`
}

type listSessions struct {
	Scope nonEmpty `placeholder:"TENANT" help:"Only the sessions of this scope."`
}

func (*listSessions) Help() string {
	return `Example:

	orchestrator sessions --json`
}

func (c *listSessions) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	live, err := s.pool.Sessions(ctx)
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(s protocol.Session) bool { return c.Scope != "" && s.Scope != string(c.Scope) })
	return list(p, live, "No session is open.", []string{"NAME", "SCOPE", "KIND", "WORKER", "OPEN", "IDLE"}, func(s protocol.Session) []string {
		idle := terminal.Elapsed(time.Since(s.Used))
		if s.Busy {
			idle = "in a call"
		}
		return []string{s.Name, cmp.Or(s.Scope, "-"), s.Kind, s.Worker, terminal.Elapsed(time.Since(s.Opened)), idle}
	})
}

type endSession struct {
	Name  string  `arg:"" help:"The session's name."`
	Scope *string `placeholder:"TENANT" help:"Its scope, if several have a session of that name."`
	Kind  string  `placeholder:"KIND" help:"End only the session of this kind."`
}

func (*endSession) Help() string {
	return `It first lets a call that is in the session end. Example:

	orchestrator sessions end support-1042 --scope acme`
}

func (c *endSession) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	live, err := s.pool.Sessions(ctx)
	if err != nil {
		return err
	}
	named := slices.DeleteFunc(live, func(s protocol.Session) bool {
		return s.Name != c.Name || c.Scope != nil && s.Scope != *c.Scope || c.Kind != "" && s.Kind != c.Kind
	})
	if len(named) == 0 {
		return dispatch.Errorf(pool.ErrNotFound, "no live session is named %.80q: `%s` lists them", c.Name, p.Suggest("orchestrator sessions"))
	}
	if first, last := named[0].Scope, named[len(named)-1].Scope; first != last {
		return cli.Usagef("several scopes have a session named %.80q, such as %.80q and %.80q: pick one with --scope", c.Name, first, last)
	}
	for _, session := range named {
		if err := s.pool.EndSession(ctx, session.ID); err != nil {
			return err
		}
	}
	return report(p, map[string]string{"name": c.Name, "status": "ended"}, "Session "+c.Name+" has ended.")
}
