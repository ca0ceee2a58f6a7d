package orchestrator

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxListed bounds the calls that a note names.
	maxListed = 10
	// listTimeout bounds the search for unfinished calls, since the user has asked to stop.
	listTimeout = time.Second
	// argsWidth is the room for a call's arguments in a note.
	argsWidth = 200
)

// listUnfinished names the first few calls of a run that have no result. It works after ctx has ended.
func (s *session) listUnfinished(ctx context.Context, run string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
	defer cancel()
	stored, listed := s.dispatcher().Store(), map[protocol.Key]bool{}
	for call, err := range stored.Calls.List(ctx, store.Selection{Run: run}, 0) {
		var last *store.Event
		if err == nil {
			last, err = stored.Events.Current(ctx, call)
		}
		switch {
		case err != nil:
			s.Screen.Notef("  Calls that were submitted go on.")
			return
		case last.Finished(), listed[call.Key]:
		case len(listed) == maxListed:
			s.Screen.Notef("  There are more.")
			return
		default:
			listed[call.Key] = true
			s.Screen.Notef("  %s %s is still %s", call.Key, call.Name, last.State(call))
		}
	}
}

// heldCalls counts the calls that await approval, and keeps the keys and tools of the first few.
type heldCalls struct {
	count int
	first []protocol.Result
}

func (h *heldCalls) add(key protocol.Key, tool string) {
	h.count++
	if h.count <= maxListed {
		h.first = append(h.first, protocol.Result{Key: key, Name: tool})
	}
}

// explainHeld shows the calls that await approval, if any, and how to decide on them.
func (s *session) explainHeld(ctx context.Context, held heldCalls) {
	if held.count == 0 {
		return
	}
	s.Screen.Notef("Waiting for approval of %s:", terminal.Count(held.count, "call"))
	for _, result := range held.first {
		var args string
		if call, err := s.dispatcher().Find(ctx, result.Key); err == nil {
			args = terminal.Line(string(call.Args), argsWidth)
			if call.MayRepeat != "" {
				args += " (may repeat " + string(call.MayRepeat) + ", a fork's call)"
			}
		}
		s.Screen.Notef("  %s %s %s", result.Key, result.Name, args)
	}
	key := "KEY"
	if held.count == 1 {
		key = string(held.first[0].Key)
	}
	s.Screen.Notef("To approve: %s\nTo reject: %s", s.Suggest("orchestrator approve "+key), s.Suggest("orchestrator reject "+key+" --reason TEXT"))
}
