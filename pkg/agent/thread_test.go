package agent_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var made = agent.State[[]protocol.Key]{Name: "made", Reduce: func(all, more []protocol.Key) []protocol.Key { return append(all, more...) }}

func TestStateMergesInCallOrderAndFollowsItsThread(t *testing.T) {
	r := newRig(t)
	last := agent.State[protocol.Key]{Name: "last"}
	second := make(chan struct{})
	a := r.agent(asks(call("ship", 1), call("ship", 2)), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		if _, index := req.Key.Position(); index == 0 {
			<-second
		} else {
			defer func() { second <- struct{}{} }()
		}
		agent.Issue(ctx, agent.Command{Updates: []agent.Update{made.Update([]protocol.Key{req.Key}), last.Update(req.Key)}})
		return next(ctx, req)
	}))
	for _, opts := range []agent.Options{{Run: "a", Thread: "t"}, {Run: "b", Thread: "t"}, {Run: "c", Thread: "other"}} {
		r.sound(a.Run(t.Context(), "go", opts))
	}
	equal(t, made.Get(r.read("a").State), []protocol.Key{"a.0.0", "a.0.1"})
	equal(t, made.Get(r.read("b").State), []protocol.Key{"a.0.0", "a.0.1", "b.0.0", "b.0.1"})
	equal(t, made.Get(r.read("c").State), []protocol.Key{"c.0.0", "c.0.1"})
	equal(t, last.Get(r.read("b").State), "b.0.1")
}

func TestAStepThatIsMadeAgainUpdatesStateOnce(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(call("ship", 1), call("refund", 2)), wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		agent.Issue(ctx, agent.Command{Updates: []agent.Update{made.Update([]protocol.Key{req.Key})}})
		return next(ctx, req)
	}))
	r.run(a)
	r.check(r.pool.Approve(t.Context(), "r.0.1", pool.Approval{}))
	equal(t, made.Get(r.resume(a).State), []protocol.Key{"r.0.0", "r.0.1"})
}

func TestContextReachesHooksAndIsNotStored(t *testing.T) {
	type user struct{ name string }
	r := newRig(t)
	var seen journal
	a := r.agent(asks(call("refund", 1)), agent.Middleware{Name: "m", BeforeModel: func(ctx context.Context, _ agent.Run) (agent.Command, error) {
		who, ok := agent.ContextFrom[user](ctx)
		seen.add(who.name, ok)
		return agent.Command{}, nil
	}})
	r.sound(a.Run(agent.WithContext(t.Context(), user{"ada"}), "go", agent.Options{Run: "r"}))
	r.check(r.pool.Reject(t.Context(), "r.0.0", pool.Rejection{}))
	r.resume(a)
	equal(t, seen.all(), []string{"ada true", "false"})
}

func TestAThreadGoesOnAfterAnyEnding(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		m, server := r.fake(provider,
			modeltest.Say(""), modeltest.Say("At last."), modeltest.Fail(400, "no"),
			modeltest.Calls(modeltest.Call{ID: "a", Name: "ship", Args: `{"n":1}`}, modeltest.Call{ID: "b", Name: "refund", Args: `{"n":2}`}), quoting)
		a := r.agent(m)
		next := func(run string) (agent.Result, error) {
			return a.Run(t.Context(), run, agent.Options{Run: run, Thread: "t"})
		}
		r.sound(next("empty"))
		failed, _ := next("failed")
		equal(t, failed.Status, protocol.RunError)
		equal(t, r.sound(next("paused")).Status, protocol.RunPaused)

		_, err := next("early")
		contains(t, fmt.Sprint(err), "unfinished run, paused")
		_, err = a.Resume(t.Context(), "failed", agent.Options{})
		contains(t, fmt.Sprint(err), "has gone on since")

		_, err = r.pool.CancelRun(t.Context(), "paused")
		r.check(err)
		result := r.sound(next("last"))
		equal(t, result.Answer, "ship 1\nError: refund was cancelled: its run was cancelled")
		equal(t, transcript(result)[result.Earlier], "user: last")
		contains(t, server.Requests()[4].Messages[0].Text, "empty")
	})
}

func TestAThreadKeepsToItsScope(t *testing.T) {
	r := newRig(t)
	a := r.agent(says("hello"))
	r.sound(a.Run(t.Context(), "go", agent.Options{Thread: "t", Scope: "acme"}))
	_, err := a.Run(t.Context(), "go", agent.Options{Thread: "t", Scope: "other"})
	r.is(err, pool.ErrConflict)
}

func TestOneOfManyRunsGetsAThread(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(call("refund", 1)))
	outcomes := make(chan error)
	for range 6 {
		go func() {
			_, err := a.Run(t.Context(), "go", agent.Options{Thread: "t"})
			outcomes <- err
		}()
	}
	started, stored := 0, 0
	for range 6 {
		if err := <-outcomes; err == nil {
			started++
		} else {
			r.is(err, pool.ErrConflict)
		}
	}
	for _, err := range agent.List(t.Context(), r.pool) {
		r.check(err)
		stored++
	}
	equal(t, []int{started, stored}, []int{1, 1})
}

func TestAFailedRunAndANewOneNeverBothGoOn(t *testing.T) {
	r := newRig(t)
	failing := r.agent(says("unheard"), wrapModel(func(context.Context, agent.ModelRequest, agent.ModelHandler) (protocol.Message, error) {
		return protocol.Message{}, errors.New("down")
	}))
	pausing := r.agent(asks(call("refund", 1)), agent.Middleware{Name: "wrap_model"})
	for i := range 20 {
		thread := fmt.Sprint("t", i)
		failed, _ := failing.Run(t.Context(), "go", agent.Options{Thread: thread})
		resuming := make(chan error)
		go func() {
			_, err := pausing.Resume(t.Context(), failed.Run, agent.Options{})
			resuming <- err
		}()
		_, started := pausing.Run(t.Context(), "go", agent.Options{Thread: thread})
		if resumed := <-resuming; resumed == nil {
			r.is(started, pool.ErrConflict)
		} else {
			r.is(resumed, pool.ErrConflict)
			stored := r.read(failed.Run)
			equal(t, []any{stored.Status, stored.Error}, []any{protocol.RunError, "down"})
		}
	}
}
