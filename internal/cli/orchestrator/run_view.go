package orchestrator

import (
	"strconv"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// runView shows a run to a person. A terminal gets the model's text as it arrives. Any other stdout
// gets the answer alone, since text that has been streamed may yet turn out not to be it.
type runView struct {
	screen *terminal.Screen
	stored *store.Store
	live   *progress

	streamed strings.Builder // the text of the latest turn, if it was shown
	reported map[protocol.Key]bool
}

func newRunView(s *session) *runView {
	return &runView{screen: s.Screen, stored: s.dispatcher().Store(), live: newProgress(s.Process, 0), reported: map[protocol.Key]bool{}}
}

func (v *runView) show(event agent.Event) error {
	switch event.Type {
	case agent.EventStart:
		v.screen.Notef("Run %s", event.Run)
	case agent.EventModel:
		if event.Warning != "" {
			v.screen.Notef("Warning: %s", event.Warning)
		}
		v.streamed.Reset()
		v.live.showModel(event.Model)
	case agent.EventText:
		if v.screen.OutIsTerminal {
			v.live.showModel("")
			v.streamed.WriteString(event.Text)
			return v.screen.Print(event.Text)
		}
	case agent.EventMessage:
		v.showMessage(event.Message)
	case agent.EventCall:
		v.showUpdate(*event.Call)
	case agent.EventDone:
		v.live.stop()
		if event.Outcome.Status == protocol.RunOK && event.Outcome.Answer != v.streamed.String() {
			if err := v.screen.Println(""); err != nil {
				return err
			}
			return v.screen.Println(event.Outcome.Answer)
		}
	}
	return nil
}

func (v *runView) showMessage(message *protocol.Message) {
	switch result := message.Result; {
	case message.Placeholder:
		v.screen.Notef("⇢ %s goes to the background", terminal.Line(result.Name, reasonWidth))
	case message.Late:
		v.screen.Notef("⇠ %s is back from the background: %s", terminal.Line(result.Name, reasonWidth), terminal.Line(message.Content, reasonWidth))
	case result != nil && !v.reported[result.Key]: // it never reached the pool
		v.showResult(result)
	}
	if message.Role != protocol.RoleAssistant {
		return
	}
	v.live.showModel("")
	clear(v.reported)
	if len(message.Calls) > 0 && message.Content != "" && v.streamed.Len() == 0 {
		v.screen.Notef("%s", message.Content)
	}
	for _, call := range message.Calls {
		v.screen.Notef("→ %s", terminal.Line(call.Name+" "+string(call.Args), argsWidth))
	}
}

func (v *runView) showUpdate(u protocol.Update) {
	v.live.update(u)
	switch {
	case u.Result != nil:
		v.reported[u.Key] = true
		v.showResult(u.Result)
	case u.Error != nil && v.stored.Known().Tools[u.Name].Retries(u.Try-u.Drained, u.Error): // a last try's error comes as the result
		v.screen.Notef("↻ %s: %s", u.Name, pendingText(u))
	case u.State == protocol.StateHeld:
		v.screen.Notef("? %s: %s", u.Name, pendingText(u))
	}
}

func (v *runView) showResult(r *protocol.Result) {
	mark, how := "✓", terminal.Milliseconds(r.RanMS)
	if r.Status == protocol.StatusError {
		mark = "✗"
	}
	switch {
	case r.Recorded != "":
		how = "recorded in " + string(r.Recorded)
	case r.Status == protocol.StatusError:
	case r.Cached:
		how = "cached"
	case r.Attempts > 1:
		how += ", try " + strconv.Itoa(r.Attempts)
	}
	v.screen.Notef("%s %s (%s): %s", mark, terminal.Line(r.Name, reasonWidth), how, terminal.Line(r.Content, reasonWidth))
}
