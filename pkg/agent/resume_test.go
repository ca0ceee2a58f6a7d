package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// until polls for what the pool announces to nobody.
func until(done func() bool) {
	for !done() {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAnInterruptedRunPicksUpItsCalls(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(wait))
	ctx, interrupt := context.WithCancel(t.Context())
	ended := r.start(ctx, a, "")
	interrupt()
	r.is((<-ended).err, context.Canceled)
	equal(t, r.read("r").Status, protocol.RunInterrupted)
	close(r.release)
	result := r.resume(a)
	equal(t, []any{result.Answer, result.Usage.ModelCalls, result.Usage.ToolCalls}, []any{"waited", 2, 1})
	equal(t, r.resume(a).Usage, result.Usage)
	equal(t, r.ran.all(), []string{"wait"})
}

func TestResumeNeedsTheRunsMiddleware(t *testing.T) {
	r := newRig(t)
	m, guard := asks(call("refund", 1)), agent.Middleware{Name: "guard"}
	r.run(r.agent(m, guard))
	_, err := r.agent(m, agent.Middleware{Name: "other"}).Resume(t.Context(), "r", agent.Options{})
	r.is(err, pool.ErrInvalid)
	contains(t, err.Error(), `"guard"`)
	equal(t, r.resume(r.agent(m, agent.Middleware{Name: "other"}, guard)).Status, protocol.RunPaused)
}

func TestASecondOrchestratorTakesTheRunOver(t *testing.T) {
	r := newRig(t)
	m, server := r.fake(modeltest.OpenAI, modeltest.Calls(modeltest.Call{ID: "a", Name: "wait"}), quoting)
	first := r.start(t.Context(), r.agent(m), "")
	lost := make(chan error, 1)
	go func() { lost <- (<-first).err; close(r.release) }()
	equal(t, r.resume(r.agent(m)).Answer, "waited")
	r.is(<-lost, agent.ErrTakenOver)
	equal(t, []int{len(r.ran.all()), len(server.Requests())}, []int{1, 2})
}

func TestRacingResumesMakeEachCallOnce(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(call("refund", 1), call("ship", 2)))
	r.run(a)
	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}))
	outcomes := make(chan error)
	for range 6 {
		go func() {
			_, err := a.Resume(t.Context(), "r", agent.Options{})
			outcomes <- err
		}()
	}
	for range 6 {
		if err := <-outcomes; err != nil && !errors.Is(err, agent.ErrTakenOver) {
			t.Error(err)
		}
	}
	equal(t, transcript(r.read("r"))[2:], []string{"tool: refund 1", "tool: ship 2", "assistant: refund 1\nship 2"})
	equal(t, r.ran.sorted(), []string{"refund 1", "ship 2"})
}

func TestCancelThenDelete(t *testing.T) {
	r := newRig(t)
	r.check(r.pool.Configure(t.Context(), protocol.Settings{Lease: time.Second}))
	a := r.agent(asks(wait))
	ended := r.start(t.Context(), a, "t")
	r.is(r.pool.Delete(t.Context(), "r"), pool.ErrConflict)
	_, err := r.pool.CancelRun(t.Context(), "r")
	r.check(err)
	end := <-ended
	r.is(end.err, agent.ErrCancelled)
	equal(t, kinds(r.sound(end.Result, nil)), []protocol.Kind{protocol.KindOutcomeUnknown})
	_, err = a.Resume(t.Context(), "r", agent.Options{})
	r.is(err, agent.ErrCancelled)

	r.check(r.pool.Delete(t.Context(), "r"))
	_, err = agent.Read(t.Context(), r.pool, "r")
	r.is(err, pool.ErrNotFound)
	again := r.sound(r.agent(asks(call("ship", 1))).Run(t.Context(), "go", agent.Options{Run: "r", Thread: "t"}))
	equal(t, []any{again.Answer, again.Earlier}, []any{"ship 1", 0})
}

func TestCancelStopsAModelCall(t *testing.T) {
	r := newRig(t)
	m, _ := r.fake(modeltest.OpenAI, modeltest.Func(func(modeltest.Request) modeltest.Reply {
		r.waiting <- struct{}{}
		return modeltest.Reply{Fault: modeltest.Stalls}
	}))
	ended := r.start(t.Context(), r.agent(m), "")
	_, err := r.pool.CancelRun(t.Context(), "r")
	r.check(err)
	r.is((<-ended).err, agent.ErrCancelled)
}

func TestCallsThatWereTrimmedAreNotMadeAgain(t *testing.T) {
	r := newRig(t)
	a := r.agent(asks(wait))
	ctx, interrupt := context.WithCancel(t.Context())
	ended := r.start(ctx, a, "")
	interrupt()
	<-ended
	close(r.release)
	until(func() bool { return r.life("r.0.0").Status == protocol.StatusOK })
	r.check(r.pool.Configure(t.Context(), protocol.Settings{Lease: 200 * time.Millisecond, Retention: 200 * time.Millisecond}))
	pooltest.Open(t, r.broker) // its janitor starts with the short lease
	until(func() bool {
		_, err := r.pool.Life(t.Context(), "r.0.0")
		return errors.Is(err, pool.ErrNotFound)
	})
	equal(t, kinds(r.resume(a)), []protocol.Kind{protocol.KindOutcomeUnknown})
	equal(t, r.ran.all(), []string{"wait"})
}

func TestAProvidersErrorLeavesARunToResume(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newRig(t)
		m, server := r.fake(provider,
			modeltest.Calls(modeltest.Call{ID: "a", Name: "ship", Args: `{"n":1}`}),
			modeltest.Fail(401, "bad key"), modeltest.Fail(404, "no such model"), modeltest.Fail(400, "prompt is too long"), quoting)
		r.fails(r.configured(agent.Config{Model: m, System: "Be brief."}), "API key")
		for _, want := range []string{"no such model", "prompt is too long"} {
			_, err := r.agent(m).Resume(t.Context(), "r", agent.Options{})
			contains(t, fmt.Sprint(err), want)
		}
		result := r.resume(r.agent(m))
		equal(t, []string{result.Answer, result.Error, server.Requests()[4].System}, []string{"ship 1", "", "Be brief."})
		equal(t, r.ran.all(), []string{"ship 1"})
	})
}

func TestCancellingARunBeginsNoneOfItsQueuedCalls(t *testing.T) {
	pay := pooltest.Blocker("pay")
	r := newRig(t, pay.Tool)
	ended := make(chan error)
	go func() {
		_, err := r.agent(asks(pooltest.Calls("pay", 300)...)).Run(t.Context(), "go", agent.Options{Run: "r"})
		ended <- err
	}()
	pay.AwaitRuns(t, 64)
	_, err := r.pool.CancelRun(t.Context(), "r")
	r.check(err)
	r.is(<-ended, agent.ErrCancelled)
	equal(t, slices.Compact(kinds(r.read("r"))), []protocol.Kind{protocol.KindOutcomeUnknown, protocol.KindCancelled})
	pay.WantRuns(t, 64)
}
