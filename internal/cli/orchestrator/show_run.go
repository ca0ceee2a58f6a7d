package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/cli/timeline"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// showRun prints an agent's transcript, if it is not a batch, and then the calls.
func (s *session) showRun(ctx context.Context, id string) error {
	run, err := s.transcript(ctx, id)
	if err != nil {
		return err
	}
	var bars timeline.Timeline
	if run != nil {
		bars.Cover(run.Started)
		bars.Cover(run.Updated)
		if err := report(s.Process, run, transcriptText(run)+"\nTo fork it at a turn: "+s.Suggest("orchestrator fork "+id+" --turn N")+"\n"); err != nil {
			return err
		}
	}
	counts, total := map[protocol.Status]int{}, 0
	for record, err := range s.pool.History(ctx, pool.Filter{Run: id}) {
		if run != nil && errors.Is(err, pool.ErrNotFound) { // a transcript outlives its calls
			s.Screen.Notef("%s", s.WithHint(err.Error()))
			return nil
		}
		if err == nil && s.JSON {
			err = s.Screen.JSON(record)
		}
		if err != nil {
			return err
		}
		counts[record.Status]++
		total++
		bars.Add(barOf(record, s.dispatcher().Store().Now()))
	}
	defer s.noteTrimmed(ctx, pool.Filter{Run: id}, total)
	if s.JSON || total == 0 {
		return nil
	}
	heading := fmt.Sprintf("Timeline of %s: %s, %d ok, %d failed, %d pending", id, terminal.Count(total, "call"),
		counts[protocol.StatusOK], counts[protocol.StatusError], counts[protocol.StatusPending])
	return s.Screen.Println(heading + "\n" + strings.Join(bars.Lines(), "\n"))
}

func barOf(r pool.Record, now time.Time) timeline.Bar {
	turn, _ := r.Key.Position()
	bar := timeline.Bar{Label: string(r.Key) + " " + r.Name, Note: recordStatus(r), Turn: turn, Queued: r.Submitted, Ended: r.Finished}
	if r.Finished.IsZero() {
		bar.Ended = now
	}
	bar.Started = bar.Ended.Add(-time.Duration(r.RanMS * float64(time.Millisecond)))
	if r.Attempts > 0 && r.RanMS == 0 { // it is running, or was ended from outside its worker
		bar.Started = r.Submitted
	}
	if r.Attempts > 1 {
		bar.Note += fmt.Sprintf(", %d tries", r.Attempts)
	}
	return bar
}

func toolLabel(m protocol.Message) string {
	if m.Late {
		return "late tool"
	}
	return "tool"
}

func transcriptText(run *agent.Result) string {
	const resultWidth = 400 // show KEY has the whole
	var page sheet
	page.field("Run", run.Run)
	page.field("Status", string(run.Status))
	page.field("Error", run.Error)
	page.field("Model", run.Model)
	page.field("Thread", run.Thread)
	if run.Fork != nil {
		page.field("Fork of", fmt.Sprintf("%s, at turn %d", run.Fork.Run, run.Fork.Turn))
	}
	page.labels(run.Scope, run.Meta)
	page.field("Priority", string(run.Priority))
	page.field("Started", run.Started.Local().Format(stampLayout))
	u := run.Usage
	page.field("Usage", fmt.Sprintf("%s in %s, %s in %s, %s",
		terminal.Count(u.ModelCalls, "model call"), terminal.Milliseconds(u.ModelMS),
		terminal.Count(u.ToolCalls, "tool call"), terminal.Milliseconds(u.ToolMS), tokensText(u.Tokens)))
	page.WriteString("\n")
	page.field("system", run.System)
	if run.Earlier > 0 {
		page.field("...", terminal.Count(run.Earlier, "message")+" from the thread's earlier runs")
	}
	summaries, turn := run.Summaries, 0
	for i, m := range run.Messages[run.Earlier:] {
		for ; len(summaries) > 0 && summaries[0].Covers <= run.Earlier+i; summaries = summaries[1:] {
			page.field("summary", fmt.Sprintf("(shown to the model in place of the first %s)\n%s", terminal.Count(summaries[0].Covers, "message"), summaries[0].Text))
		}
		if m.Role == protocol.RoleAssistant {
			heading := fmt.Sprint("turn ", turn)
			if run.Earlier+i < run.Inherited {
				heading += ", from " + run.Fork.Run
			}
			page.field("--", heading)
			turn++
		}
		if m.Result != nil {
			page.field(toolLabel(m), fmt.Sprintf("%s %s: %s", m.Result.Key, m.Result.Name+recordedText(m.Result), terminal.Line(m.Content, resultWidth)))
			continue
		}
		page.field(string(m.Role), m.Content)
		for _, call := range m.Calls {
			page.field(string(m.Role), "-> "+call.Name+" "+terminal.Line(string(call.Args), resultWidth))
		}
	}
	return page.String()
}

func recordedText(r *protocol.Result) string {
	if r.Recorded == "" {
		return ""
	}
	return " (recorded in " + string(r.Recorded) + ")"
}
