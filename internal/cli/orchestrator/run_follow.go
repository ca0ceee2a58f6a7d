package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// follow drives a run while it shows its events. Then it says what is left to do, and returns the
// exit status.
func (s *session) follow(ctx context.Context, drive func(context.Context, func(agent.Event)) (agent.Result, error)) error {
	driving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	show := func(event agent.Event) error { return s.Screen.JSON(event) }
	if !s.JSON {
		view := newRunView(s)
		defer view.live.stop()
		show = view.show
	}
	began, done := time.Now(), false
	result, err := drive(driving, func(event agent.Event) {
		done = event.Type == agent.EventDone
		if err := show(event); err != nil {
			stop(err) // nobody is reading
		}
	})
	if !done {
		return err // the run never began
	}
	if !s.JSON {
		s.Screen.Notef("Run %s %s: %s.", result.Run, endingText(result.Status), usageText(result.Usage, time.Since(began)))
	}
	resume := s.Suggest("orchestrator resume " + result.Run)
	switch {
	case result.Status == protocol.RunOK:
		return nil
	case result.Status == protocol.RunPaused:
		var held heldCalls
		for _, call := range result.Held {
			held.add(call.Key, call.Name)
		}
		s.explainHeld(ctx, held)
		s.Screen.Notef("Then: %s", resume)
		return cli.Paused
	case driving.Err() != nil:
		s.listUnfinished(ctx, result.Run)
		s.Screen.Notef("To go on: %s\nTo cancel: %s", resume, s.Suggest("orchestrator cancel "+result.Run))
		return context.Cause(driving)
	case result.Status == protocol.RunCancelled:
		return agent.ErrCancelled
	case errors.Is(err, agent.ErrTakenOver):
		return agent.ErrTakenOver
	}
	return fmt.Errorf("%v\nTo try again from there: %s", err, resume) // whatever its cause, the work failed
}

func endingText(status protocol.RunStatus) string {
	switch status {
	case protocol.RunOK:
		return "is done"
	case protocol.RunError:
		return "failed"
	}
	return "is " + string(status)
}

func usageText(u protocol.Usage, took time.Duration) string {
	text := fmt.Sprintf("%s, %s, %s (%s, %d cached), %s",
		terminal.Count(u.ModelCalls, "model call"), tokensText(u.Tokens),
		terminal.Count(u.ToolCalls, "tool call"), terminal.Count(u.ToolErrors, "error"), u.CacheHits, terminal.Elapsed(took))
	if u.Cost > 0 {
		text += ", cost " + costText(u.Cost)
	}
	return text
}

func tokensText(t protocol.Tokens) string {
	comma := func(n int) string { return humanize.Comma(int64(n)) }
	text := comma(t.Input) + " tokens in and " + comma(t.Output) + " out"
	if t.CachedInput+t.CacheWrite > 0 {
		text += " (prompt cache: " + comma(t.CachedInput) + " read, " + comma(t.CacheWrite) + " written)"
	}
	return text
}

// costText has no currency, as prices have none.
func costText(cost float64) string {
	if cost < 0.01 {
		return strconv.FormatFloat(cost, 'f', 6, 64)
	}
	return strconv.FormatFloat(cost, 'f', 3, 64)
}
