package agent_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// wantPostedInOrder has one turn make many calls with one serial key.
func wantPostedInOrder(t *testing.T, middleware ...agent.Middleware) {
	t.Helper()
	var posted journal
	r := newRig(t, tools.New("post", "Post an entry.", func(_ context.Context, in order) (string, error) {
		posted.add(in.N)
		return "posted", nil
	}, tools.Serial("ledger")))
	var (
		calls []protocol.ToolCall
		want  []string
	)
	for n := range 20 {
		calls, want = append(calls, call("post", n)), append(want, fmt.Sprint(n))
	}
	r.run(r.agent(asks(calls...), middleware...))
	equal(t, posted.all(), want)
}

func TestATurnsCallsAreSubmittedInCallOrder(t *testing.T) {
	t.Run("with no wrapper", func(t *testing.T) { wantPostedInOrder(t) })
	t.Run("with AllowTools", func(t *testing.T) { wantPostedInOrder(t, agent.AllowTools(nil, nil)) })
	t.Run("though the first wrapper is the slowest", func(t *testing.T) {
		var entered sync.WaitGroup
		entered.Add(20)
		wantPostedInOrder(t, wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			entered.Done()
			if _, index := req.Key.Position(); index == 0 {
				entered.Wait()
			}
			return next(ctx, req)
		}))
	})
}

func TestAWrapperMayWaitForALaterCallsResult(t *testing.T) {
	r := newRig(t)
	answered := make(chan struct{})
	r.run(r.agent(asks(call("ship", 0), call("ship", 1)), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		if _, index := req.Key.Position(); index == 0 {
			<-answered
		} else {
			defer close(answered)
		}
		return next(ctx, req)
	})))
	equal(t, r.ran.all(), []string{"ship 1", "ship 0"})
}

func TestACallDoesNotWaitForAnEarlierOnesResult(t *testing.T) {
	r := newRig(t)
	passes := wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		if req.Call.Name == "ship" {
			defer close(r.release)
		}
		return next(ctx, req)
	})
	passes.Tools = []*tools.Tool{tools.New("local", "Wait here.", func(context.Context, order) (string, error) {
		<-r.release
		return "waited", nil
	})}
	equal(t, kinds(r.run(r.agent(asks(call("local", 0), wait, call("ship", 1)), passes))), []protocol.Kind{"ok", "ok", "ok"})
}
