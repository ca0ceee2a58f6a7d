package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/resultdiff"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// replayReport prints a replay as it goes, and counts its results.
type replayReport struct {
	*session // of the pool that runs the calls
	command  *replayCommand
	empty    string // the note for when there are no calls
	table    callTable
	// noteTrimmed, if set, says what the history lacks.
	noteTrimmed func(matches int)

	batch                          string
	ran, failed, compared, changed int
	held                           heldCalls
	skips                          map[pool.Skip]*skipped
	tally                          resultdiff.Tally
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
		err = oneErr
		if err == nil {
			err = r.add(one)
		}
		bar.done.Add(1)
		if err != nil {
			break
		}
	}
	stop()
	err = cmp.Or(err, r.table.flush())
	if err != nil && ctx.Err() != nil && r.batch != "" {
		r.Screen.Notef("Interrupted after %s.", terminal.Count(r.ran, "result"))
		r.listUnfinished(ctx, r.batch)
		r.Screen.Notef("To cancel: %s", r.Suggest("orchestrator cancel "+r.batch))
		return context.Cause(ctx)
	}
	if err != nil {
		if r.batch != "" && r.ran > 0 && !errors.Is(err, syscall.EPIPE) {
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
	return r.finish(ctx)
}

func (r *replayReport) add(one pool.Replayed) error {
	if one.Skipped != "" {
		r.skip(one)
		return nil
	}
	r.ran++
	if r.command.DryRun {
		return r.table.add(one.Original)
	}
	result := one.Replay.Result
	switch {
	case result.Status == protocol.StatusPending:
		r.held.add(result.Key, result.Name)
	case r.command.Diff:
		return r.compare(one)
	case result.Status == protocol.StatusError:
		r.failed++
	}
	if r.JSON {
		return r.Screen.JSON(one.Replay)
	}
	return r.Screen.Println(fmt.Sprintf("%s -> %s  %s  %s", recordLabel(one.Original), result.Key, statusText(result), terminal.Line(result.Content, reasonWidth)))
}

func (r *replayReport) compare(one pool.Replayed) error {
	diff := resultdiff.Compare(one.Original.Result, one.Replay.Result, r.command.Ignore)
	changed := len(diff) > 0
	r.compared++
	if changed {
		r.changed++
	}
	r.tally.Add(one.Original.Result, one.Replay.Result, changed)
	switch {
	case r.JSON:
		return r.Screen.JSON(diffLine{Record: one.Replay, Changed: changed, Diff: diff})
	case changed:
		heading := fmt.Sprintf("changed: %s %s", recordLabel(one.Original), terminal.Line(string(one.Original.Args), argsWidth))
		return r.Screen.Println(terminal.Safe(heading + "\n  " + strings.Join(diff, "\n  ") + "\n\n"))
	}
	return nil
}

// recordLabel names a recorded call. One from a file may have no key.
func recordLabel(r pool.Record) string {
	return terminal.Line(cmp.Or(string(r.Key), r.ToolCallID)+" "+r.Name, argsWidth)
}

func (r *replayReport) printLatency() error {
	if r.JSON || r.compared == 0 {
		return nil
	}
	show := func(l resultdiff.Latency) string {
		if len(l) == 0 {
			return "-"
		}
		return terminal.Milliseconds(l.Quantile(0.5)) + " / " + terminal.Milliseconds(l.Quantile(0.95))
	}
	rows := [][]string{{"TOOL", "COMPARED", "CHANGED", "BEFORE p50 / p95", "AFTER p50 / p95"}}
	for _, tool := range slices.Sorted(maps.Keys(r.tally)) {
		s := r.tally[tool]
		rows = append(rows, []string{tool, fmt.Sprint(s.Compared), fmt.Sprint(s.Changed), show(s.Before), show(s.After)})
	}
	return r.Screen.Table(rows)
}

func (r *replayReport) summarise(took time.Duration) {
	skips := 0
	for _, s := range r.skips {
		skips += s.count
	}
	if r.noteTrimmed != nil {
		defer r.noteTrimmed(r.ran + skips)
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
		r.Screen.Notef("Replayed %s as %s in %s: %d ok, %d failed, %d skipped.", calls, r.batch, terminal.Elapsed(took), r.ran-r.failed-r.held.count, r.failed, skips)
	}
}

// finish says what is left to do, and returns the exit status.
func (r *replayReport) finish(ctx context.Context) error {
	r.explainHeld(ctx, r.held)
	switch {
	case r.skips[pool.SkipMissingTool] != nil:
		return fmt.Errorf("a tool is missing from pool %s: start a worker for %s", r.Pool, r.skips[pool.SkipMissingTool].toolList())
	case r.failed+r.changed > 0:
		return cli.Failed
	case r.held.count > 0:
		return cli.Paused
	case r.command.Diff && r.compared == 0:
		return errors.New("nothing was compared, so the check fails")
	}
	return nil
}
