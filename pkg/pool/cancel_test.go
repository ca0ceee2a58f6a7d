package pool_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestCancelByState(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	queued, held := pooltest.NewProbe("queued", nil), pooltest.NewProbe("held", nil, tools.Approval())
	reading, paying, done := pooltest.Blocker("reading", tools.ReadOnly()), pooltest.Blocker("paying"), pooltest.NewProbe("done", nil)
	retrying := pooltest.NewProbe("retrying", func(context.Context) error { return tools.NoEffect(errors.New("busy")) },
		tools.Retry(protocol.RetryPolicy{Delay: 10 * time.Minute}))
	f.Register(queued.Tool)
	f.Serve(held.Tool, reading.Tool, paying.Tool, retrying.Tool, done.Tool)
	// A retry that no scheduler has heard of stays in its queue for the whole wait, even once it is cancelled.
	pooltest.Eventually(t, "the scheduler listens", func() bool { return errOf(f.Store().Scheduling.Ask(f.Ctx, "")) == nil })
	for _, c := range []struct {
		probe   *pooltest.Probe
		events  int
		outcome string
	}{{queued, 0, "cancelled"}, {held, 0, "cancelled"}, {reading, 1, "cancelled"}, {paying, 1, "outcome_unknown"}, {retrying, 2, "cancelled"}, {done, 2, "ok"}} {
		name, runs := c.probe.Spec().Name, min(c.events, 1)
		key := protocol.NewKey(name, 0, 0)
		results := f.Queue(pool.Options{Run: name}, pooltest.ToolCall(name, `{}`))
		pooltest.Eventually(t, "the call is "+name, func() bool { return len(f.Events(key)) == c.events && c.probe.Runs() == runs })
		for range 2 {
			pooltest.Want(t, must(f.Cancel(f.Ctx, key)), c.outcome)
		}
		pooltest.WantAll(t, results(), c.outcome)
		defer c.probe.WantRuns(t, runs)
	}
	f.Serve(queued.Tool)
	pooltest.Want(t, f.Do("done", `{}`, pool.Options{Run: "done"}), "ok")
	f.AwaitIdle() // so the tries and the ten-minute wait were stopped
	wantError(t, errOf(f.Cancel(f.Ctx, "nobody.0.0")), pool.ErrNotFound, "no call nobody.0.0")
	wantError(t, errOf(f.CancelRun(f.Ctx, "nobody")), pool.ErrNotFound, "no run nobody")
}

func TestCancellingABatchReachesCallsBeyondItsWindow(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	read := pooltest.Blocker("read", tools.ReadOnly())
	f.Serve(read.Tool)
	results := f.Background(pool.Options{Run: "r", Window: 4}, pooltest.Calls("read", 40)...)
	read.AwaitRuns(t, 4)
	if ended := must(f.CancelRun(f.Ctx, "r")); len(ended) == 0 {
		t.Error("no call was ended")
	}
	if pooltest.WantAll(t, results(), "cancelled"); len(results()) != 40 {
		t.Errorf("got %d results", len(results()))
	}
	f.AwaitIdle()
	read.WantRuns(t, 4)
}

func TestNoQueuedCallBeginsOnceABatchIsCancelled(t *testing.T) {
	t.Parallel()
	for name, submit := range map[string]func(*pooltest.Fleet, pool.Options, ...protocol.ToolCall) func() []protocol.Result{
		"detached": (*pooltest.Fleet).Queue, "waiting": (*pooltest.Fleet).Background,
	} {
		t.Run(name, func(t *testing.T) {
			f := pooltest.NewFleet(t)
			pay := pooltest.Blocker("pay")
			f.Serve(pay.Tool)
			results := submit(f, pool.Options{Run: "r"}, pooltest.Calls("pay", 500)...)
			pay.AwaitRuns(t, 64)
			pooltest.Eventually(t, "all are stored", func() bool { return must(f.Info(f.Ctx)).Calls == 500 })
			ended := must(f.CancelRun(f.Ctx, "r"))
			if diff := cmp.Diff(results(), ended); diff != "" {
				t.Errorf("the cancel and the caller differ:\n%.2000s", diff)
			}
			pooltest.WantAll(t, ended[:64], "outcome_unknown")
			pooltest.WantAll(t, ended[64:], "cancelled")
			f.AwaitIdle()
			pay.WantRuns(t, 64)
			if again := must(f.CancelRun(f.Ctx, "r")); len(again) > 0 {
				t.Errorf("a second cancel ended %d calls", len(again))
			}
		})
	}
}

// A canceller that dies after its first write has ended no call itself.
func TestACancelHoldsWithoutItsCanceller(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay, mail := pooltest.Blocker("pay", tools.Concurrency(2)), pooltest.NewProbe("mail", nil)
	f.Register(mail.Tool)
	f.Serve(pay.Tool)
	f.Queue(pool.Options{Run: "r"}, append(pooltest.Calls("pay", 10), pooltest.Calls("mail", 10)...)...)
	pay.AwaitRuns(t, 2)
	f.Must(f.Store().Cancels.Add(f.Ctx, store.Cancellation{Run: "r", Through: 20}))
	f.Serve(mail.Tool) // it was not there to hear
	f.AwaitIdle()
	pay.WantRuns(t, 2)
	mail.WantRuns(t, 0)
	pooltest.Want(t, *f.Events("r.0.19")[0].Result, "cancelled")
}

func TestABatchStaysCancelledUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	calls := pooltest.Calls("pay", 6)
	f.Queue(pool.Options{Run: "r"}, calls[:2]...)() // its caller then died
	must(f.CancelRun(f.Ctx, "r"))
	results := must(f.CallAll(f.Ctx, calls, pool.Options{Run: "r"}))
	pooltest.WantAll(t, results[:2], "ok")
	pooltest.WantAll(t, results[2:], "cancelled")
	f.Must(f.Delete(f.Ctx, "r"))
	pooltest.WantAll(t, must(f.CallAll(f.Ctx, calls, pool.Options{Run: "r"})), "ok")
}

func TestCancellingReachesADetachedCallerThatIsStillSubmitting(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.Blocker("pay", tools.Concurrency(1))
	f.Serve(pay.Tool)
	requests := func(yield func(pool.Request, error) bool) {
		for i, call := range pooltest.Calls("pay", 20) {
			if i == 5 {
				pay.AwaitRuns(t, 1)
				must(f.CancelRun(f.Ctx, "r"))
				pay.Release()
			}
			yield(pool.Request{ToolCall: call}, nil)
		}
	}
	for _, err := range f.Stream(f.Ctx, requests, pool.Options{Run: "r", Detach: true}) {
		f.Must(err)
	}
	f.AwaitIdle()
	pay.WantRuns(t, 1)
}

func TestACallThatIsEndedKeepsItsTimes(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	failed := make(chan struct{})
	read := pooltest.NewProbe("read", func(ctx context.Context) error {
		if tools.CallFrom(ctx).Attempt == 2 {
			close(failed)
			<-ctx.Done()
		}
		return tools.NoEffect(errors.New("busy"))
	}, tools.Retry(protocol.RetryPolicy{Delay: 200 * time.Millisecond}))
	f.Serve(read.Tool)
	key := f.Do("read", `{}`, pool.Options{Detach: true}).Key
	<-failed
	if result := must(f.Cancel(f.Ctx, key)); result.RanMS < 100 || result.QueuedMS <= 0 {
		t.Errorf("it was queued for %v ms and ran for %v ms, with a wait of at least 150 ms between its tries", result.QueuedMS, result.RanMS)
	}
}
