package orchestrator

import (
	"context"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// terminalLimit is how many rows a listing has on a terminal, unless --limit is given.
const terminalLimit = 50

type callsCommand struct {
	filterFlags
	Follow bool `short:"f" help:"Go on, and print each call as it finishes. With --status pending or --state, as it enters that state."`
}

func (*callsCommand) Help() string {
	return `Calls are listed oldest first. A terminal is shown the newest 50, unless --limit is given. --json is the export format, which call --file and replay --file read.

Examples:

	orchestrator calls --status error --since 2h
	orchestrator calls --run r8k2 --json > recording.jsonl`
}

func (c *callsCommand) Run(ctx context.Context, p *cli.Process) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	limited := c.Limit == nil && len(c.Keys) == 0 && p.Screen.OutIsTerminal
	if limited {
		filter.Limit = terminalLimit
	}
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	records, table := s.pool.History(ctx, filter), &callTable{Process: p}
	if c.Follow {
		records = s.pool.Follow(ctx, filter)
	}
	for record, err := range records {
		if err == nil {
			err = table.add(record)
		}
		if err == nil && c.Follow {
			err = table.flush()
		}
		if err != nil {
			_ = table.flush() // err is the one to report
			return err
		}
	}
	if err := table.flush(); err != nil {
		return err
	}
	switch {
	case table.count == 0:
		p.Screen.Notef("%s", c.noMatch(p.Pool))
	case limited && table.count == terminalLimit:
		p.Screen.Notef("These are the newest %d. --limit 0 lists all.", terminalLimit)
	}
	s.noteTrimmed(ctx, filter, table.count)
	return nil
}

// callTable prints any number of records, as JSON Lines or as a table whose columns only widen.
type callTable struct {
	*cli.Process
	count  int
	rows   [][]string
	widths [6]int
}

func (t *callTable) add(r pool.Record) error {
	const pageRows, nameWidth, argsWidth = 500, 64, 60
	t.count++
	if t.JSON {
		return t.Screen.JSON(r)
	}
	if t.count == 1 {
		t.rows = append(t.rows, []string{"SUBMITTED", "KEY", "TOOL", "STATUS", "QUEUED", "RAN", "ARGUMENTS"})
	}
	submitted, queued, ran := "-", "-", "-"
	if !r.Submitted.IsZero() {
		submitted = r.Submitted.Local().Format(time.DateTime)
	}
	if r.QueuedMS+r.RanMS > 0 {
		queued, ran = terminal.Milliseconds(r.QueuedMS), terminal.Milliseconds(r.RanMS)
	}
	t.rows = append(t.rows, []string{
		submitted, terminal.Line(string(r.Key), 2*nameWidth), terminal.Line(r.Name, nameWidth), recordStatus(r), queued, ran, terminal.Line(string(r.Args), argsWidth),
	})
	if len(t.rows) < pageRows {
		return nil
	}
	return t.flush()
}

func (t *callTable) flush() error {
	columns := terminal.Columns(t.widths[:])
	for _, row := range t.rows {
		columns.Fit(row...)
	}
	var page strings.Builder
	for _, row := range t.rows {
		page.WriteString(columns.Pad("  ", row...) + row[len(columns)] + "\n")
	}
	t.rows = t.rows[:0]
	if err := t.Screen.Print(page.String()); err != nil {
		return err
	}
	return t.Screen.Flush()
}

// statusText is a call's status, with its kind of error or its state.
func statusText(r protocol.Result) string {
	switch {
	case r.Error != nil:
		return terminal.Line("error ("+string(r.Error.Kind)+")", reasonWidth)
	case r.State != "":
		return "pending (" + string(r.State) + ")"
	case r.Cached:
		return "ok (cached)"
	}
	return string(r.Status)
}
