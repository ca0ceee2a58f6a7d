package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const stampLayout = "2006-01-02 15:04:05.000 MST"

// checkpointWidth is how much of a checkpoint is shown. The JSON has all of it.
const checkpointWidth = 200

// shownLife is a call's life, and what its run's model was shown of its result.
type shownLife struct {
	pool.Life
	Shown string `json:"shown,omitempty"`
}

func (s *session) showCall(ctx context.Context, key string) error {
	life, err := s.pool.Life(ctx, protocol.Key(key))
	if errors.Is(err, pool.ErrNotFound) {
		return cmp.Or(s.explainRecorded(ctx, protocol.Key(key)), err)
	}
	if err != nil {
		return err
	}
	run, err := s.transcript(ctx, life.Key.Run())
	if err != nil {
		return err
	}
	call := shownLife{Life: life}
	if run != nil {
		for _, message := range run.Messages[run.Earlier:] {
			if message.Result != nil && message.Result.Key == life.Key {
				call.Shown = message.Content
			}
		}
	}
	return report(s.Process, call, call.text())
}

func (c shownLife) text() string {
	var page sheet
	page.field("Call", string(c.Key))
	page.field("Tool", c.Name)
	page.field("Id", c.ToolCallID)
	page.field("Status", recordStatus(c.Record))
	page.field("Progress", progressText(c.Progress))
	page.field("Waits for", c.WaitsFor.Explain()+workersAdvice(c.WaitsFor))
	page.field("Priority", string(c.Priority))
	page.field("Serial key", c.Serial)
	page.field("Session", c.Session)
	page.field("Replay of", string(c.ReplayOf))
	page.field("In fork of", c.ForkOf)
	page.field("May repeat", string(c.MayRepeat))
	page.field("Thread", c.Thread)
	page.labels(c.Scope, c.Meta)
	page.field("Asked", string(c.Asked))
	page.field("Arguments", string(c.Args))
	page.field("Submitted", c.Submitted.Local().Format(stampLayout))
	if !c.Due.IsZero() {
		page.field("Due", c.Due.Local().Format(stampLayout))
	}
	if c.QueuedMS+c.RanMS > 0 {
		page.field("Queue wait", terminal.Milliseconds(c.QueuedMS))
	}
	if c.RanMS > 0 && c.Worker != "" {
		page.field("Ran", terminal.Milliseconds(c.RanMS)+" on "+c.Worker)
	}
	if c.Cache == "" && c.Status != protocol.StatusPending {
		c.Cache = "not used"
	}
	page.field("Cache", string(c.Cache))
	page.WriteString("\n")
	for _, event := range c.Events {
		page.field("+"+terminal.Elapsed(max(event.Time.Sub(c.Submitted), time.Duration(0))), eventText(event))
	}
	if len(c.Events) > 0 {
		page.WriteString("\n")
	}
	if c.Shown != c.Content {
		page.field("Result", c.Content)
	}
	page.field("Model saw", c.Shown)
	if string(c.Value) != c.Content {
		page.field("Value", string(c.Value))
	}
	page.field("Artifact", string(c.Artifact))
	for _, part := range c.Parts {
		page.field("Part", fmt.Sprintf("%s %s, %s", part.MediaType, part.Name, terminal.Count(len(part.Data), "byte")))
	}
	return page.String()
}

func progressText(p *protocol.Progress) string {
	switch {
	case p == nil:
		return ""
	case p.Total > 0:
		return strings.TrimSuffix(fmt.Sprintf("%.10g of %.10g: %s", p.Done, p.Total, p.Message), ": ")
	case p.Done > 0:
		return strings.TrimSuffix(fmt.Sprintf("%.10g done: %s", p.Done, p.Message), ": ")
	}
	return p.Message
}

func eventText(e protocol.Event) string {
	text := string(e.Type)
	switch e.Type {
	case protocol.EventStarted:
		text = fmt.Sprintf("try %d started on %s", e.Try, e.Worker)
		if e.Version != "" {
			text += ", tool version " + e.Version
		}
	case protocol.EventCheckpoint:
		text = fmt.Sprintf("try %d last reported %s", e.Try, progressText(e.Progress))
		if e.Checkpoint != nil {
			text = fmt.Sprintf("try %d stored the last checkpoint: %s", e.Try, terminal.Line(string(e.Checkpoint), checkpointWidth))
		}
	case protocol.EventFailed:
		text = fmt.Sprintf("try %d failed", e.Try)
	case protocol.EventParked:
		text = fmt.Sprintf("try %d handed the work over: %s", e.Try, e.Handover)
	case protocol.EventResolved:
		return resolutionText(e)
	case protocol.EventLate:
		text = "late answer from " + cmp.Or(e.Worker, "outside") + " (the result stands)"
	}
	if e.Result != nil {
		text += ": " + statusText(*e.Result)
	}
	text += byText(e)
	if e.Error != nil {
		text += fmt.Sprintf(" (%s): %s", e.Error.Kind, e.Error.Message)
		if e.Error.Detail != "" {
			text += "\n" + e.Error.Detail
		}
	}
	if e.Type == protocol.EventLate && e.Result != nil {
		text += "\n" + e.Result.Content
	}
	return text
}

// byText says who decided, if anyone did, after a space.
func byText(e protocol.Event) (text string) {
	if e.By != "" {
		text = " by " + e.By
	}
	if e.ByToken != "" {
		text += " with token " + e.ByToken
	}
	return text
}

// explainRecorded returns an error that names the recorded call, if a fork's transcript has one's result under key.
func (s *session) explainRecorded(ctx context.Context, key protocol.Key) error {
	run, err := s.transcript(ctx, key.Run())
	if err != nil || run == nil {
		return err
	}
	for _, message := range run.Messages {
		if r := message.Result; r != nil && r.Key == key && r.Recorded != "" {
			return dispatch.Errorf(pool.ErrNotFound, "call %s was not made, as the fork took a recorded result: see %s",
				key, s.Suggest("orchestrator show "+string(r.Recorded)))
		}
	}
	return nil
}
