package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/resultdiff"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/input/callfile"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type replayCommand struct {
	filterFlags
	File            string            `short:"f" placeholder:"FILE" help:"Replay an export of calls --json from FILE, or from stdin for -."`
	Diff            bool              `help:"Show each answer that changed, and exit with status 1 if any did."`
	Ignore          []resultdiff.Path `placeholder:"PATH" sep:"none" help:"Leave a JSON path out of the diff, such as took_ms, items[*].at or **.timestamp. Repeatable."`
	DryRun          bool              `help:"List what would run, and run nothing."`
	AllowWrites     bool              `help:"Replay tools that are not read-only too."`
	ToPool          string            `placeholder:"NAME" help:"Run the calls in another pool of this broker."`
	WaitForApproval bool              `help:"Wait for held calls too, instead of exiting with status 3."`
	Window          int               `default:"1024" help:"The most calls that are read and not yet printed."`
	priorityFlag
}

func (*replayCommand) Help() string {
	return `The calls run again as a new batch, past the cache. Calls that were denied or cancelled, or whose outcome is unknown, run only when named by key. A failed call that was already replayed with success is left alone.

Examples:

	orchestrator replay --status error --since 2h --dry-run
	orchestrator replay --tool search --diff --to-pool staging
	orchestrator replay --file recording.jsonl --diff --ignore took_ms`
}

func (c *replayCommand) Validate(line *kong.Context) error {
	const maxWindow = 1 << 20
	switch empty := emptyFlag(line); {
	case empty != "" && c.AllowWrites:
		return fmt.Errorf("--%s is empty, as from a variable that is not set, so other writes could run than you mean: give it a value, or leave it out", empty)
	case c.File != "" && c.narrows():
		return errors.New("give either filters or --file: to narrow a file, filter its export")
	case len(c.Ignore) > 0 && !c.Diff:
		return errors.New("--ignore needs --diff")
	case c.Diff && c.DryRun:
		return errors.New("--dry-run runs nothing, so --diff would have nothing to compare")
	case c.Window < 1 || c.Window > maxWindow:
		return errors.New("--window must be from 1 to 1048576")
	case c.ToPool != "":
		return protocol.CheckName("pool name", c.ToPool)
	}
	return nil
}

// emptyFlag names one of the command's own flags that was given an empty text, if there is any.
func emptyFlag(line *kong.Context) string {
	for _, flag := range line.Selected().Flags {
		if flag.Set && flag.Target.Interface() == "" {
			return flag.Name
		}
	}
	return ""
}

func (c *replayCommand) Run(ctx context.Context, p *cli.Process) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	var file *callInput
	if c.File != "" {
		file, err = readCalls(ctx, c.File)
		if err != nil {
			return err
		}
		defer file.close()
	}
	from, to, err := c.open(ctx, p)
	if err != nil {
		return err
	}

	r := &replayReport{session: to, command: c, table: callTable{Process: p}, skips: map[pool.Skip]*skipped{}, tally: resultdiff.Tally{}}
	opts := pool.ReplayOptions{
		AllowWrites: c.AllowWrites, DryRun: c.DryRun, To: to.pool, Window: c.Window, WaitForApproval: c.WaitForApproval,
		Priority: protocol.Priority(c.Priority), OnBatch: func(run string) { r.batch = run },
	}
	bar := &replayBar{screen: p.Screen}
	if file != nil {
		bar.total.Store(int64(file.count))
		r.empty = "There are no calls in " + file.name + "."
		return r.run(ctx, from.pool.ReplayRecords(ctx, seqs.Map(file.entries, recordOf), opts), bar)
	}
	defer bar.count(ctx, from.pool, filter)()
	r.empty = c.noMatch(p.Pool)
	r.noteTrimmed = func(matches int) { from.noteTrimmed(ctx, filter, matches) }
	return r.run(ctx, from.pool.Replay(ctx, filter, opts), bar)
}

// recordOf returns a file's call with its recorded result. One that has none has no status.
func recordOf(entry callfile.Entry) (pool.Record, error) {
	record := pool.Record{Result: *cmp.Or(entry.Recorded, &protocol.Result{}), Args: entry.Args, Scope: entry.Scope, Meta: entry.Meta, Thread: entry.Thread, ReplayOf: entry.ReplayOf}
	record.ToolCallID, record.Name, record.ForkOf = entry.ID, entry.Name, entry.ForkOf
	return record, nil
}
