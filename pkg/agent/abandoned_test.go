package agent_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// abandon cancels a run whose turn awaits a refund, and returns the thread's next run, which has no middleware.
func (r *rig) abandon(calls []protocol.ToolCall, middleware ...agent.Middleware) agent.Result {
	r.Helper()
	r.sound(r.agent(asks(append(calls, call("refund", 1))...), middleware...).Run(r.Context(), "go", agent.Options{Run: "r", Thread: "chat"}))
	_, err := r.pool.CancelRun(r.Context(), "r")
	r.check(err)
	return r.sound(r.agent(says("fine")).Run(r.Context(), "go on", agent.Options{Thread: "chat"}))
}

func TestAnAbandonedTurnShowsNoOutputThatAWrapperMightHaveChanged(t *testing.T) {
	redacting := wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		result, err := next(ctx, req)
		result.Content = "redacted"
		return result, err
	})
	for name, test := range map[string]struct {
		middleware []agent.Middleware
		shown      bool
	}{
		"a wrapper": {[]agent.Middleware{redacting}, false},
		"hooks and denials": {[]agent.Middleware{
			{Name: "hook", BeforeModel: gives(agent.Command{})}, agent.AllowTools(nil, []string{"wait"}), agent.Limit(agent.Limits{ToolCalls: 9}),
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			result := newRig(t).abandon([]protocol.ToolCall{call("ship", 7), call("ship", -1)}, test.middleware...)
			equal(t, kinds(result), []protocol.Kind{"ok", protocol.KindFailed, protocol.KindCancelled})
			all, err := json.Marshal(result.Messages)
			equal(t, err, nil)
			has := func(text string) bool { return strings.Contains(string(all), text) }
			equal(t, []bool{has("ship 7"), has("no such order"), !has("ship succeeded, but")}, []bool{test.shown, test.shown, test.shown})
		})
	}
}

func TestAnAbandonedCallThatAWrapperRetriedIsToldToHaveSucceeded(t *testing.T) {
	r := newRig(t)
	result := r.abandon([]protocol.ToolCall{call("ship", -1)}, wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		if result, err := next(ctx, req); err != nil || result.Error == nil {
			return result, err
		}
		req.Call.Args = call("ship", 2).Args
		return next(ctx, req)
	}))
	equal(t, r.ran.all(), []string{"ship -1", "ship 2"})
	equal(t, kinds(result), []protocol.Kind{"ok", protocol.KindCancelled})
}
