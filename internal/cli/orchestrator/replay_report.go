package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"syscall"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/resultdiff"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// replayReport prints a replay as it goes, and accounts for it.
type replayReport struct {
	*session // of the pool that runs the calls
	command  *replayCommand
	empty    string // the note for when there are no calls
	table    callTable

	batch                                string
	ran, failed, held, compared, changed int
	firstHeld                            []protocol.Result
	skips                                map[pool.Skip]*skipped
	tally                                resultdiff.Tally
}

// diffLine is a line of replay --diff --json.
type diffLine struct {
	pool.Record
	Changed bool     `json:"changed"`
	Diff    []string `json:"diff,omitempty"`
}

func (r *replayReport) run(ctx context.Context, replay iter.Seq2[pool.Replayed, error], bar *replayBar) (err error) {
	began, stop := time.Now(), bar.show()
	for one, oneErr := range replay {
		if err = oneErr; err == nil {
			err = r.add(one)
		}
		if bar.done.Add(1); err != nil {
			break
		}
	}
	stop()
	if err = cmp.Or(err, r.table.flush()); err != nil {
		if r.batch != "" && !errors.Is(err, syscall.EPIPE) {
			r.Screen.Notef("The replay stopped after %s. Calls that were submitted go on.\nTo cancel: %s",
				terminal.Count(r.ran, "result"), r.Suggest("orchestrator cancel "+r.batch))
		}
		return err
	}
	if err := r.printLatency(); err != nil {
		return err
	}
	r.explainSkips()
	r.summarise(time.Since(began))
	return r.conclude(ctx)
}

func (r *replayReport) add(one pool.Replayed) error {
	if one.Skipped != "" {
		r.skip(one)
		return nil
	}
	if r.ran++; r.command.DryRun {
		return r.table.add(one.Original)
	}
	result := one.Replay.Result
	r.batch = result.Key.Run()
	switch {
	case result.Status == protocol.StatusPending:
		if r.held++; r.held <= maxListed {
			r.firstHeld = append(r.firstHeld, result)
		}
	case r.command.Diff:
		return r.compare(one)
	case result.Status == protocol.StatusError:
		r.failed++
	}
	if r.JSON {
		return r.Screen.JSON(one.Replay)
	}
	return r.Screen.Println(fmt.Sprintf("%s -> %s  %s  %s", nameOf(one.Original), result.Key, standing(result), terminal.Line(result.Content, reasonWidth)))
}

func (r *replayReport) compare(one pool.Replayed) error {
	diff := resultdiff.Compare(one.Original.Result, one.Replay.Result, r.command.Ignore)
	changed := len(diff) > 0
	if r.compared++; changed {
		r.changed++
	}
	r.tally.Add(one.Original.Result, one.Replay.Result, changed)
	switch {
	case r.JSON:
		return r.Screen.JSON(diffLine{Record: one.Replay, Changed: changed, Diff: diff})
	case changed:
		heading := fmt.Sprintf("changed: %s %s", nameOf(one.Original), terminal.Line(string(one.Original.Args), argsWidth))
		return r.Screen.Println(terminal.Safe(heading + "\n  " + strings.Join(diff, "\n  ") + "\n\n"))
	}
	return nil
}

// nameOf names a recorded call. One from a file may have no key.
func nameOf(r pool.Record) string {
	return terminal.Line(cmp.Or(string(r.Key), r.ToolCallID)+" "+r.Name, argsWidth)
}

func (r *replayReport) printLatency() error {
	if r.JSON || r.compared == 0 {
		return nil
	}
	show := func(l resultdiff.Latency) string {
		if l.Calls == 0 {
			return "-"
		}
		return terminal.Milliseconds(l.P50MS) + " / " + terminal.Milliseconds(l.P95MS)
	}
	rows := [][]string{{"TOOL", "COMPARED", "CHANGED", "BEFORE p50 / p95", "AFTER p50 / p95"}}
	for _, s := range r.tally.Summaries() {
		rows = append(rows, []string{s.Tool, fmt.Sprint(s.Compared), fmt.Sprint(s.Changed), show(s.Before), show(s.After)})
	}
	return r.Screen.Table(rows)
}

func (r *replayReport) summarise(took time.Duration) {
	skips := 0
	for _, s := range r.skips {
		skips += s.count
	}
	calls := terminal.Count(r.ran, "call")
	switch {
	case r.ran+skips == 0:
		r.Screen.Notef("%s", r.empty)
	case r.command.DryRun:
		r.Screen.Notef("Would replay %s, and skip %d.", calls, skips)
	case r.ran == 0:
		r.Screen.Notef("Nothing was replayed.")
	case r.command.Diff:
		r.Screen.Notef("Replayed %s as %s in %s: %d changed, %d unchanged, %d skipped.", calls, r.batch, terminal.Elapsed(took), r.changed, r.compared-r.changed, skips)
	default:
		r.Screen.Notef("Replayed %s as %s in %s: %d ok, %d failed, %d skipped.", calls, r.batch, terminal.Elapsed(took), r.ran-r.failed-r.held, r.failed, skips)
	}
}

// conclude says what is left to do, and returns the exit status.
func (r *replayReport) conclude(ctx context.Context) error {
	if r.held > 0 {
		r.explainHeld(ctx, r.firstHeld, r.held)
	}
	switch {
	case r.skips[pool.SkipMissingTool] != nil:
		return fmt.Errorf("a tool is missing from pool %s: start a worker for %s", r.Pool, r.skips[pool.SkipMissingTool].toolList())
	case r.failed+r.changed > 0:
		return cli.Failed
	case r.held > 0:
		return cli.Paused
	case r.command.Diff && r.compared == 0:
		return errors.New("nothing was compared, so the check fails")
	}
	return nil
}
