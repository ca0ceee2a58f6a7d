package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// batch runs the calls of one call command, and counts their results.
type batch struct {
	*session
	input  *callInput
	opts   pool.Options
	single bool // the call came from the command line, so its result needs no label

	printed, failed, cached, pending int
	held                             heldCalls
}

func (b *batch) run(ctx context.Context) error {
	began := time.Now()
	err := b.stream(ctx)
	switch {
	case ctx.Err() != nil && err != nil:
		b.Screen.Notef("Interrupted after %d of %s.", b.printed, terminal.Count(b.input.count, "result"))
		b.listUnfinished(ctx, b.opts.Run)
		b.explainAttach()
		return context.Cause(ctx)
	case err != nil && b.printed > 0 && !errors.Is(err, syscall.EPIPE), errors.Is(err, pool.ErrUnreachable):
		return fmt.Errorf("%w\nThe batch stopped after %s. Its id is %s.", err, terminal.Count(b.printed, "result"), b.opts.Run) //nolint:staticcheck // it is a sentence for a person
	case err != nil:
		return err
	}
	if !b.single && !b.JSON {
		b.summarise(time.Since(began))
	}
	return b.finish(ctx)
}

func (b *batch) stream(ctx context.Context) error {
	opts := b.opts
	if b.Screen.CanRedraw() && !opts.Detach {
		live := newProgress(b.Process, b.input.count)
		defer live.stop()
		opts.OnUpdate = live.update
	}
	if opts.Detach && b.Embedded() { // having no worker is usual here, and explainQueued says so
		opts.OnUpdate = func(protocol.Update) {}
	}
	for result, err := range b.pool.Stream(ctx, seqs.Map(b.input.entries, requestOf), opts) {
		if err == nil {
			err = b.print(result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) print(result protocol.Result) error {
	b.printed++
	switch {
	case result.Status == protocol.StatusError:
		b.failed++
	case result.State == protocol.StateHeld:
		b.held.add(result.Key, result.Name)
	case result.Status == protocol.StatusPending:
		b.pending++
	case result.Cached:
		b.cached++
	}
	if b.single && !b.JSON {
		if result.Status == protocol.StatusPending {
			return b.Screen.Println(string(result.Key))
		}
		return b.Screen.Println(result.Content)
	}
	return printResult(b.Process, result)
}

func (b *batch) summarise(took time.Duration) {
	line := fmt.Sprintf("Batch %s: %s, %d ok", b.opts.Run, terminal.Count(b.printed, "call"), b.printed-b.failed-b.held.count-b.pending)
	if b.cached > 0 {
		line += fmt.Sprintf(" (%d cached)", b.cached)
	}
	line += fmt.Sprintf(", %d failed", b.failed)
	if waiting := b.held.count + b.pending; waiting > 0 {
		line += fmt.Sprintf(", %d pending", waiting)
	}
	b.Screen.Notef("%s, in %s.", line, terminal.Elapsed(took))
}

// finish says what is left to do, and returns the exit status.
func (b *batch) finish(ctx context.Context) error {
	b.explainHeld(ctx, b.held)
	if b.pending > 0 {
		b.explainQueued(ctx)
	}
	if b.held.count+b.pending > 0 {
		b.explainAttach()
	}
	switch {
	case b.failed > 0:
		return cli.Failed
	case b.held.count > 0 && !b.opts.Detach:
		return cli.Paused
	}
	return nil
}

// explainQueued warns that detached calls will not run by themselves on an embedded broker.
func (b *batch) explainQueued(ctx context.Context) {
	b.Screen.Notef("Queued %s.", terminal.Count(b.pending, "call"))
	roster, err := b.dispatcher().Store().Presence.Roster(ctx, 0)
	if err != nil || !b.Embedded() {
		return // the pool has warned of each tool that lacks a worker
	}
	for name := range b.input.tools {
		if roster.Serving(name) == 0 {
			b.Screen.Notef("Nothing runs in the background: calls wait in %s until you attach, or start `%s`.", b.DataDir, b.Suggest("toolworker"))
			return
		}
	}
}

func (b *batch) explainAttach() {
	flags := "--id " + b.opts.Run
	if b.opts.Detach {
		flags += " and without --detach"
	}
	b.Screen.Notef("To attach, repeat this command with %s.\nTo cancel: %s", flags, b.Suggest("orchestrator cancel "+b.opts.Run))
}
