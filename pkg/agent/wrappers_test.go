package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestAModelWrapperChangesTheRequestAndTheAnswer(t *testing.T) {
	r := newRig(t)
	other, server := r.fake(modeltest.OpenAI, modeltest.Say("one"), modeltest.Say("two"))
	result := r.run(r.agent(says("unused"), wrapModel(func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
		req.Model, req.System, req.Tools = other, "Be brief.", req.Tools[:1]
		first, _ := next(ctx, req)
		second, err := next(ctx, req)
		second.Content = first.Content + second.Content
		return second, err
	})))
	sent := server.Requests()[1]
	equal(t, []any{result.Answer, result.Usage.ModelCalls, sent.System, len(sent.Tools)}, []any{"onetwo", 2, "Be brief.", 1})
}

func TestAModelWrapperAnswersByItself(t *testing.T) {
	r := newRig(t)
	result := r.run(r.agent(says("unused"), wrapModel(func(context.Context, agent.ModelRequest, agent.ModelHandler) (protocol.Message, error) {
		return protocol.Message{Content: "canned"}, nil
	})))
	equal(t, []any{result.Answer, result.Usage.ModelCalls}, []any{"canned", 0})
}

func TestAModelWrapperThatTimesOutOrPanicsFailsTheRun(t *testing.T) {
	r := newRig(t)
	stalls, _ := r.fake(modeltest.OpenAI, modeltest.Reply{Text: "half", Fault: modeltest.Stalls})
	r.fails(r.agent(stalls, wrapModel(func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		req.OnText = func(string) { cancel() }
		return next(ctx, req)
	})), "context canceled")

	r = newRig(t)
	r.fails(r.agent(says("unused"), wrapModel(func(context.Context, agent.ModelRequest, agent.ModelHandler) (protocol.Message, error) {
		panic("broken")
	})), "panic: broken")
}

func TestAToolWrapperCallsNextSeveralTimes(t *testing.T) {
	r := newRig(t)
	result := r.run(r.agent(asks(call("ship", -1)), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		if result, err := next(ctx, req); err != nil || result.Error == nil {
			return result, err
		}
		req.Call.Args = json.RawMessage(`{"n":2}`)
		return next(ctx, req)
	})))
	equal(t, r.ran.all(), []string{"ship -1", "ship 2"})
	equal(t, []any{result.Answer, result.Messages[2].Result.Key}, []any{"ship 2", protocol.Key("r.0.0-2")})
}

func TestAToolWrappersFaultCostsOnlyItsOwnCall(t *testing.T) {
	r := newRig(t)
	calls := []protocol.ToolCall{call("ship", 0), call("ship", 1), call("ship", 2), call("ship", 3), call("ship", 4), call("ship", 5)}
	result := r.run(r.agent(asks(calls...), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		switch _, index := req.Key.Position(); index {
		case 0:
			panic("secret")
		case 1:
			return protocol.Result{}, errors.New("no")
		case 2:
			return protocol.Result{}, nil
		case 3:
			return protocol.Result{Value: json.RawMessage("{")}, nil
		case 4:
			late, cancel := context.WithTimeout(ctx, 0)
			defer cancel()
			return next(late, req)
		}
		return next(ctx, req)
	})))
	equal(t, kinds(result), []protocol.Kind{protocol.KindFailed, protocol.KindFailed, "ok", protocol.KindBadOutput, protocol.KindTimeout, "ok"})
	equal(t, result.Messages[2].Content, "Error: ship failed: it crashed with an internal error")
	equal(t, r.ran.all(), []string{"ship 5"})
	_, err := r.pool.Life(t.Context(), "r.0.4")
	r.is(err, pool.ErrNotFound)
}

func TestAToolWrapperThatStopsWaitingEndsTheCall(t *testing.T) {
	r := newRig(t)
	result := r.run(r.agent(asks(wait), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		go func() { <-r.waiting; cancel(context.DeadlineExceeded) }()
		return next(ctx, req)
	})))
	equal(t, kinds(result), []protocol.Kind{protocol.KindOutcomeUnknown})
	equal(t, r.life("r.0.0").Content, result.Answer)
}

func TestACallThatAWrapperLeavesBehindIsEnded(t *testing.T) {
	r := newRig(t)
	var late func() (protocol.Result, error)
	result := r.run(r.agent(asks(wait), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		late = func() (protocol.Result, error) { return next(context.WithoutCancel(ctx), req) }
		go func() { _, _ = late() }()
		<-r.waiting
		return protocol.Result{Content: "gave up"}, nil
	})))
	equal(t, result.Answer, "gave up")
	equal(t, r.life("r.0.0").Status, protocol.StatusError)
	refused, err := late()
	r.check(err)
	equal(t, refused.Error.Kind, protocol.KindCancelled)
	equal(t, r.ran.all(), []string{"wait"})
}

func TestAWrapperSeesTheObjectThatTheToolGets(t *testing.T) {
	r := newRig(t)
	var seen journal
	r.run(r.agent(asks(protocol.ToolCall{Name: "ship", Args: json.RawMessage(`"{\"n\":1}"`)}),
		wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			seen.add(string(req.Call.Args), req.Spec.Description)
			return next(ctx, req)
		})))
	equal(t, seen.all(), []string{`{"n":1} Ship an order.`})
	equal(t, r.ran.all(), []string{"ship 1"})
}
