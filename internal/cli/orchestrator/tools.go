package orchestrator

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type toolsCommand struct {
	List   listTools  `cmd:"" default:"1" help:"List the tools. This is the default."`
	Pause  pauseTool  `cmd:"" help:"Stop workers from taking a tool's calls."`
	Resume resumeTool `cmd:"" help:"Let workers take a paused tool's calls again."`
	Rm     removeTool `cmd:"" help:"Forget a tool that no worker serves."`
}

func (*toolsCommand) Help() string {
	return `Examples:

	orchestrator tools
	orchestrator tools pause refund`
}

type listTools struct{}

func (*listTools) Help() string {
	return `With --json, each line holds the tool's whole spec. Example:

	orchestrator tools --json`
}

func (*listTools) Run(ctx context.Context, p *cli.Process) error {
	s, err := openWithSpecs(ctx, p)
	if err != nil {
		return err
	}
	infos, err := s.pool.Tools(ctx)
	if err != nil {
		return err
	}
	header := []string{"TOOL", "EFFECT", "STATE", "WORKERS", "RUNNING", "BACKLOG", "OLDEST", "DESCRIPTION"}
	err = list(p, infos, "The pool has no tools: start a toolworker.", header, func(t pool.ToolInfo) []string {
		oldest := "-"
		if t.Backlog > 0 {
			oldest = terminal.Milliseconds(t.OldestWaitMS)
		}
		return []string{
			t.Name, string(t.Effect), toolState(t, p.Embedded()),
			strconv.Itoa(t.Workers), strconv.Itoa(t.Running), strconv.Itoa(t.Backlog), oldest, t.Description,
		}
	})
	if err != nil || p.JSON {
		return err
	}
	for _, t := range infos {
		if t.Parked > 0 {
			p.Screen.Notef("%s has %s parked until a callback.", t.Name, terminal.Count(t.Parked, "call"))
		}
		for _, why := range slices.Sorted(maps.Keys(t.WaitsFor)) {
			p.Screen.Notef("%s has %s waiting for %s%s.", t.Name, terminal.Count(t.WaitsFor[why], "call"), why.Explain(), workersAdvice(why))
		}
	}
	return nil
}

// workersAdvice follows a reason's explanation.
func workersAdvice(why protocol.Reason) string {
	if why.NeedsWorkers() {
		return ": add workers"
	}
	return ""
}

func toolState(t pool.ToolInfo, embedded bool) string {
	switch {
	case t.Paused:
		return "paused"
	case t.Workers > 0 && t.Disagree:
		return "workers disagree"
	case t.Workers > 0:
		return "served"
	case t.Unavailable != "":
		return "unavailable"
	case t.Dropped:
		return "dropped"
	case t.OnDemand, embedded:
		return "idle"
	}
	return "no worker"
}

type toolArgument struct {
	Tool string `arg:"" help:"The tool's name."`
}

func (a toolArgument) change(ctx context.Context, p *cli.Process, done string, apply func(*pool.Pool, context.Context, string) error) error {
	s, err := openWithSpecs(ctx, p)
	if err != nil {
		return err
	}
	if err := apply(s.pool, ctx, a.Tool); err != nil {
		return err
	}
	return report(p, map[string]string{"name": a.Tool, "status": done}, "Tool "+a.Tool+" is "+done+".")
}

type pauseTool struct{ toolArgument }

func (*pauseTool) Help() string {
	return `Running calls finish. The rest queue until the tool is resumed, or their deadlines pass. Example:

	orchestrator tools pause refund`
}

func (c *pauseTool) Run(ctx context.Context, p *cli.Process) error {
	return c.change(ctx, p, "paused", (*pool.Pool).PauseTool)
}

type resumeTool struct{ toolArgument }

func (*resumeTool) Help() string {
	return `Example:

	orchestrator tools resume refund`
}

func (c *resumeTool) Run(ctx context.Context, p *cli.Process) error {
	return c.change(ctx, p, "resumed", (*pool.Pool).ResumeTool)
}

type removeTool struct{ toolArgument }

func (*removeTool) Help() string {
	return `Its unfinished calls end as unavailable, and its history stays. Example:

	orchestrator tools rm old_search`
}

func (c *removeTool) Run(ctx context.Context, p *cli.Process) error {
	return c.change(ctx, p, "removed", (*pool.Pool).RemoveTool)
}
