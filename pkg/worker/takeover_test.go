package worker_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func effect(e protocol.Effect) tools.Option {
	return tools.Configure(func(s *protocol.ToolSpec) { s.Effect = e })
}

func TestTakeoverFollowsTheStricterEffect(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		was, is protocol.Effect
		outcome string
		reruns  int
	}{
		{protocol.ReadOnly, protocol.ReadOnly, "ok", 1},
		{protocol.Idempotent, protocol.Idempotent, "ok", 1},
		{protocol.SideEffects, protocol.SideEffects, "outcome_unknown", 0},
		{protocol.SideEffects, protocol.ReadOnly, "outcome_unknown", 0},
		{protocol.ReadOnly, protocol.SideEffects, "outcome_unknown", 0},
	} {
		t.Run(string(c.was+" to "+c.is), func(t *testing.T) {
			t.Parallel()
			f := pooltest.NewFleet(t)
			first, second := pooltest.Blocker("job", effect(c.was)), pooltest.NewProbe("job", nil, effect(c.is))
			doomed := f.Serve(first.Tool)
			results := f.Background(pool.Options{}, pooltest.ToolCall("job", `{}`))
			first.AwaitRuns(t, 1)
			f.Serve(second.Tool)
			doomed.Kill()
			pooltest.WantAll(t, results(), c.outcome)
			second.WantRuns(t, c.reruns)
		})
	}
}

func TestPoisonEndsAtItsCeiling(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	poison := pooltest.Blocker("poison", tools.ReadOnly())
	w := f.Serve(poison.Tool)
	results := f.Background(pool.Options{}, pooltest.ToolCall("poison", `{}`))
	for try := 1; try <= 3; try++ {
		poison.AwaitRuns(t, try)
		w.Kill()
		w = f.Serve(poison.Tool)
	}
	pooltest.Want(t, results()[0], "unavailable", "after 3 tries", "was lost")
	poison.WantRuns(t, 3)
}

func TestAFrozenWorkersAnswerIsNotedAndTheResultStands(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.Blocker("pay")
	conn, link := f.Proxied()
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pay.Tool}})
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`))
	pay.AwaitRuns(t, 1)
	link.Freeze()
	f.Serve(pay.Tool)
	pooltest.WantAll(t, results(), "outcome_unknown")
	link.Heal()
	pay.Release()
	pooltest.Eventually(t, "the answer is noted", func() bool {
		return slices.ContainsFunc(f.Events("r.0.0"), func(e protocol.Event) bool { return e.Type == protocol.EventLate })
	})
	pooltest.WantAll(t, results(), "outcome_unknown")
	pay.WantRuns(t, 1)
}

// holdOnce returns a middleware that reports its first call, and holds it until resume is closed.
func holdOnce(resume <-chan struct{}) (_ []middleware.Middleware, arrived <-chan struct{}) {
	signal := make(chan struct{})
	hold := sync.OnceFunc(func() { close(signal); <-resume })
	return []middleware.Middleware{func(next middleware.Handler) middleware.Handler {
		return func(ctx context.Context, req middleware.Request) (protocol.Result, error) {
			hold()
			return next(ctx, req)
		}
	}}, signal
}

func TestAWorkerThatWakesAfterItsCallWasTrimmedDoesNotRunIt(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay, wake := pooltest.NewProbe("pay", nil, tools.Concurrency(1)), make(chan struct{})
	hold, arrived := holdOnce(wake)
	conn, link := f.Proxied()
	sleeper := pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pay.Tool}, Middleware: hold})
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`))
	<-arrived
	link.Freeze()
	f.Serve(pay.Tool)
	pooltest.WantAll(t, results(), "ok")
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "the call is trimmed", func() bool { return must(f.Info(f.Ctx)).Bytes == 0 })
	link.Heal()
	close(wake)
	pooltest.Eventually(t, "the sleeper is done", func() bool { return sleeper.Info().Tools["pay"].Busy == 0 })
	pay.WantRuns(t, 1)
}

func TestAClaimWhoseReplyIsLostStillRuns(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay, resume := pooltest.NewProbe("pay", nil), make(chan struct{})
	hold, arrived := holdOnce(resume)
	conn, link := f.Proxied()
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pay.Tool}, Middleware: hold})
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`))
	<-arrived
	link.Deafen()
	close(resume)
	pooltest.Eventually(t, "the claim is stored", func() bool { return len(f.Events("r.0.0")) == 1 })
	link.Cut()
	link.Heal()
	pooltest.WantAll(t, results(), "ok")
	pay.WantRuns(t, 1)
}

func TestAShorterLeaseCostsNoRunningCall(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: 20 * time.Second})
	pay := pooltest.Blocker("pay", tools.Concurrency(1))
	f.Serve(pay.Tool) // it hears of the change only at its next heartbeat, in 5 s
	results := f.Queue(pool.Options{}, pooltest.ToolCall("pay", `{}`))
	pay.AwaitRuns(t, 1)
	conn, link := f.Proxied()
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pay.Tool}})
	f.Must(f.Configure(f.Ctx, protocol.Settings{Lease: pooltest.Lease}))
	link.Cut() // the other worker hears of it as it reconnects
	link.Heal()
	time.Sleep(5 * time.Second)
	pay.Release()
	pooltest.WantAll(t, results(), "ok")
}

func TestATryIsASignOfLifeForALease(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	f.Must(f.PauseTool(f.Ctx, "pay"))
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`))
	time.Sleep(2 * pooltest.Lease) // in which the worker sees nothing of the one that has just thawed
	claim := protocol.Event{Type: protocol.EventStarted, Try: 1, Worker: "thawed", Effect: protocol.SideEffects}
	must(f.Store().Events.Append(f.Ctx, must(f.Store().Calls.Get(f.Ctx, "r.0.0")), &store.Event{}, claim))
	f.Must(f.ResumeTool(f.Ctx, "pay"))
	pooltest.WantAll(t, results(), "outcome_unknown")
	if events := f.Events("r.0.0"); events[1].Time.Sub(events[0].Time) < pooltest.Lease {
		t.Errorf("the try was taken over after only %s", events[1].Time.Sub(events[0].Time))
	}
}

func TestASlowBrokerOnlyDelaysATakeover(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	first := pooltest.Blocker("job", tools.ReadOnly())
	doomed := f.Serve(first.Tool)
	results := f.Background(pool.Options{}, pooltest.ToolCall("job", `{}`))
	first.AwaitRuns(t, 1)
	conn, link := f.Proxied()
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pooltest.NewProbe("job", nil, tools.ReadOnly()).Tool}})
	link.Slow(pooltest.Lease / 4)
	doomed.Kill()
	pooltest.WantAll(t, results(), "ok")
}
