package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type runsCommand struct {
	tenantFilters
	Thread string `placeholder:"NAME" help:"Only the runs of this thread."`
	Status string `placeholder:"STATUS" enum:"running,interrupted,paused,ok,error,cancelled," default:"" help:"Only runs that are running, interrupted, paused, ok, error or cancelled."`
	Limit  *uint  `placeholder:"N" help:"Only the newest N, or all for 0. Default: 50 on a terminal, else all."`
}

func (*runsCommand) Help() string {
	return `The oldest comes first. Example:

	orchestrator runs --status paused`
}

func (c *runsCommand) Run(ctx context.Context, p *cli.Process) error {
	var limit uint
	if c.Limit != nil {
		limit = *c.Limit
	} else if p.Screen.OutIsTerminal {
		limit = terminalLimit
	}
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	var runs []agent.Info
	filter := agent.Filter{Scope: string(c.Scope), Meta: c.Meta, Thread: c.Thread, Status: protocol.RunStatus(c.Status)}
	for run, err := range agent.Search(ctx, s.pool, filter) {
		if err != nil {
			return err
		}
		runs = append(runs, run)
		if uint(len(runs)) == limit {
			break
		}
	}
	slices.Reverse(runs)
	header := []string{"RUN", "STATUS", "STARTED", "THREAD", "MODEL CALLS", "TOOL CALLS", "PROMPT"}
	return list(p, runs, "There are no such runs.", header, func(run agent.Info) []string {
		return []string{
			run.Run, string(run.Status), run.Started.Local().Format(time.DateTime), cmp.Or(run.Thread, "-"),
			strconv.Itoa(run.Usage.ModelCalls), strconv.Itoa(run.Usage.ToolCalls), run.Prompt,
		}
	})
}
