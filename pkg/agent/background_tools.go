package agent

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// backgroundName is stored among a run's middleware, so that a program that would take a
	// placeholder for a result refuses to resume the run.
	backgroundName = "background_after"
	waitToolName   = "wait_for_calls"
)

var errWithdrawn = protocol.Errorf(protocol.KindCancelled, "the model cancelled it")

func backgroundTools() Middleware {
	return Middleware{Name: backgroundName, builtIn: true, Tools: []*tools.Tool{
		tools.New(waitToolName, "Wait for tool calls that have gone to the background. Their results follow this one. "+
			"Use it only when you have no other work to do without them.", waitForCalls, tools.ReadOnly()),
		tools.New("cancel_call", "Cancel a tool call that has gone to the background. That does not undo what it has done. "+
			"Its result follows this one, and says how it ended.", cancelCall, tools.Idempotent()),
	}}
}

type callsToAwait struct {
	IDs []string `json:"ids,omitempty" description:"The ids of the calls. Leave it out to wait for all that are in the background."`
}

type callsAwaited struct {
	IDs []string `json:"waited_for"`
}

// waitForCalls only names the calls. The run waits once the turn is stored, where it can also pause: see awaitedCalls.
func waitForCalls(ctx context.Context, in callsToAwait) (callsAwaited, error) {
	for _, id := range in.IDs {
		if err := checkCallID(ctx, id); err != nil {
			return callsAwaited{}, err
		}
	}
	if len(in.IDs) == 0 {
		in.IDs = []string{}
		for _, c := range driverFrom(ctx).background.list() {
			if !c.local {
				in.IDs = append(in.IDs, c.asked.ID)
			}
		}
	}
	return callsAwaited(in), nil
}

// awaitedCalls returns a test of whether the last model turn asked to wait for the call with an id.
func awaitedCalls(messages []protocol.Message) func(id string) bool {
	ids := map[string]bool{}
	for _, message := range slices.Backward(messages) {
		if message.Role == protocol.RoleAssistant {
			break
		}
		if result := message.Result; result != nil && result.Name == waitToolName && result.Status == protocol.StatusOK {
			var awaited callsAwaited
			if json.Unmarshal(result.Value, &awaited) != nil || awaited.IDs == nil { // a wrapper has replaced it
				return func(string) bool { return true }
			}
			for _, id := range awaited.IDs {
				ids[id] = true
			}
		}
	}
	return func(id string) bool { return ids[id] }
}

type callToCancel struct {
	ID string `json:"id" description:"The id of the call."`
}

// cancelCall returns once the call has its result, which is then stored in the same step. So no resume
// can make a call that the model has been told is over.
func cancelCall(ctx context.Context, in callToCancel) (string, error) {
	for _, c := range driverFrom(ctx).background.list() {
		if c.asked.ID != in.ID || c.local {
			continue
		}
		c.withdraw(errWithdrawn)
		select {
		case <-c.done:
			return "The call has ended. Its own result says whether it was cancelled in time.", nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
	return "The call is not in the background, so nothing was cancelled.", checkCallID(ctx, in.ID)
}

// checkCallID refuses an id that no call in the conversation has.
func checkCallID(ctx context.Context, id string) error {
	for _, message := range slices.Backward(RunFrom(ctx).Messages) {
		if slices.ContainsFunc(message.Calls, func(c protocol.ToolCall) bool { return c.ID == id }) {
			return nil
		}
	}
	return protocol.Errorf(protocol.KindInvalidArgs, "no call in this conversation has the id %.80q: use the id that came when the call went to the background", id)
}
