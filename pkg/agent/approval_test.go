package agent_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestOnlyTheApprovedCallRuns(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		m, server := r.fake(provider, modeltest.Calls(
			modeltest.Call{ID: "a", Name: "refund", Args: `{"n":1}`},
			modeltest.Call{ID: "b", Name: "ship", Args: `{"n":2}`},
			modeltest.Call{ID: "c", Name: "refund", Args: `{"n":"3"}`}), quoting)
		paused := r.run(r.agent(m))
		equal(t, []any{paused.Status, len(paused.Held), string(paused.Held[1].Args)}, []any{protocol.RunPaused, 2, `{"n":3}`})
		equal(t, r.ran.all(), []string{"ship 2"})

		r.pool = pooltest.Open(t, r.broker)
		r.check(r.pool.Reject(t.Context(), paused.Held[0].Key, pool.Rejection{Reason: "it was refunded last week"}))
		equal(t, len(r.resume(r.agent(m)).Held), 1)
		r.check(r.pool.Approve(t.Context(), paused.Held[1].Key, pool.Approval{}))
		result := r.resume(r.agent(m))
		equal(t, result.Answer, "Error: refund was denied: its approval was refused: it was refunded last week\nship 2\nrefund 3")
		equal(t, r.ran.all(), []string{"ship 2", "refund 3"})
		equal(t, []int{len(server.Requests()), result.Usage.ToolCalls}, []int{2, 3})
	})
}

func TestTheModelReadsWhatAnApproverChanged(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(protocol.ToolCall{Name: "refund", Args: json.RawMessage(`{"n":100,"note":"kept"}`)}))
	r.run(a)
	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{Args: json.RawMessage(`{"note": "kept", "n": 50}`)}))
	result := r.resume(a)
	equal(t, result.Answer, "[the approver changed these arguments: {\"n\":50}]\nrefund 50")
	equal(t, result.Messages[2].Result.Content, "refund 50")
}

func TestAnApprovalExpires(t *testing.T) {
	r := newRig(t)
	r.check(r.pool.Configure(t.Context(), protocol.Settings{ApprovalWait: 50 * time.Millisecond}))
	result := r.sound(r.agent(asks(call("refund", 1))).Run(t.Context(), "go", agent.Options{WaitForApproval: true}))
	equal(t, result.Answer, "Error: refund was denied: nobody approved it within 50ms")
}

func TestAnApprovalWhileSiblingsRunNeedsNoResume(t *testing.T) {
	r := newRig(t)
	ended := r.start(t.Context(), r.agent(asks(call("refund", 1), wait)), "")
	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}))
	close(r.release)
	end := <-ended
	equal(t, r.sound(end.Result, end.err).Answer, "refund 1\nwaited")
	equal(t, r.ran.sorted(), []string{"refund 1", "wait"})
}

func TestAWrapperCannotAnswerAHeldCall(t *testing.T) {
	r := newRig(t)
	result := r.run(r.agent(asks(call("refund", 1)), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		_, _ = next(ctx, req)
		_, _ = next(ctx, req)
		return protocol.Result{Content: "done"}, nil
	})))
	equal(t, []any{result.Status, len(result.Held)}, []any{protocol.RunPaused, 1})
}

func TestCallsThatAResumedWrapperRefusesAreAccountedFor(t *testing.T) {
	r := newRig(t)
	m := asks(call("refund", 1), call("ship", 2))
	r.run(r.agent(m))
	result := r.resume(r.agent(m, agent.AllowTools(nil, []string{"*"})))
	equal(t, kinds(result), []protocol.Kind{protocol.KindDenied, protocol.KindDenied})
	r.is(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}), pool.ErrConflict)
	equal(t, result.Messages[2].Content, result.Messages[2].Result.Content)
	contains(t, result.Messages[3].Content, "may have taken effect")
}
