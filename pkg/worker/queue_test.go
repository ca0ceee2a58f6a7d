package worker_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestSlowWorkOnALiveWorkerRunsOnce(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	slow := pooltest.NewProbe("slow", func(context.Context) error { time.Sleep(4 * pooltest.Lease); return nil }, tools.ReadOnly())
	f.Serve(slow.Tool)
	f.Serve(slow.Tool)
	pooltest.Want(t, f.Do("slow", `{}`), "ok")
	slow.WantRuns(t, 1)
}

func TestAWorkerTakesNoMoreCallsThanItHasSlots(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	step := make(chan struct{})
	slow := pooltest.NewProbe("slow", func(context.Context) error { <-step; return nil }, tools.Concurrency(1))
	f.Serve(slow.Tool)
	results := f.Queue(pool.Options{}, pooltest.Calls("slow", 8)...)
	slow.AwaitRuns(t, 1)
	var queue pool.ToolInfo
	pooltest.Eventually(t, "the broker has counted the calls", func() bool {
		queue = must(f.Tools(f.Ctx))[0]
		return queue.Running+queue.Backlog == 8
	})
	if queue.Running != 1 {
		t.Errorf("one slot has %d calls, and %d are left", queue.Running, queue.Backlog)
	}
	f.Serve(slow.Tool)
	for began := 2; began <= 8; began += 2 {
		slow.AwaitRuns(t, began) // which takes both workers
		step <- struct{}{}
		step <- struct{}{}
	}
	pooltest.WantAll(t, results(), "ok")
	slow.WantRuns(t, 8)
}

func TestFleetConcurrencyHoldsAcrossWorkers(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var inside, crowded atomic.Int64
	scarce := pooltest.NewProbe("scarce", func(context.Context) error {
		if inside.Add(1) > 2 {
			crowded.Add(1)
		}
		time.Sleep(20 * time.Millisecond)
		inside.Add(-1)
		return nil
	}, tools.FleetConcurrency(2))
	for range 3 {
		f.Serve(scarce.Tool)
	}
	pooltest.WantAll(t, f.Background(pool.Options{}, pooltest.Calls("scarce", 30)...)(), "ok")
	if n := crowded.Load(); n > 0 {
		t.Errorf("%d calls ran beside two others", n)
	}
}

func TestADeletedConsumerComesBackAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay, slow := pooltest.NewProbe("pay", nil), pooltest.Blocker("slow")
	f.Serve(pay.Tool, slow.Tool)
	f.Serve(pay.Tool, slow.Tool)
	running := f.Queue(pool.Options{}, pooltest.Calls("slow", 4)...)
	slow.AwaitRuns(t, 4)
	pooltest.WantAll(t, f.Background(pool.Options{}, pooltest.Calls("pay", 20)...)(), "ok")
	for _, tool := range []string{"pay", "slow"} {
		// A 2.11 server may delete it and yet report a failure, if a worker has made it again meanwhile.
		if err := f.JetStream().DeleteConsumer(f.Ctx, "TOOLPOOL_default_CALLS", tool); !strings.Contains(fmt.Sprint(err), "directory not empty") {
			f.Must(err)
		}
	}
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	slow.Release()
	pooltest.WantAll(t, running(), "ok")
	f.AwaitIdle()
	pay.WantRuns(t, 21)
	slow.WantRuns(t, 4)
}

func TestStaleWorkIsNotRun(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Register(pay.Tool)
	key := f.Do("pay", `{}`, pool.Options{Detach: true, Deadline: 100 * time.Millisecond}).Key
	f.Close() // so that only the worker can notice
	time.Sleep(100 * time.Millisecond)
	f.Serve(pay.Tool)
	f.Pool = pooltest.Open(t, f.Broker)
	f.AwaitIdle()
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Run: key.Run()}), "timeout", "deadline of 100ms")
	pay.WantRuns(t, 0)
}

func TestACallOfANewerFormatIsHandedBackAndJunkIsDropped(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	js := f.JetStream()
	must(js.Publish(f.Ctx, "toolpool.default.call.ready.pay.junk.0.0", []byte("junk")))
	must(js.Publish(f.Ctx, "toolpool.default.call.ready.pay.new.0.0", []byte(`{"v":3,"key":"new.0.0","name":"pay","nonce":"x"}`)))
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	pooltest.Eventually(t, "only the newer call comes again", func() bool {
		info := must(js.Consumer(f.Ctx, "TOOLPOOL_default_CALLS", "pay")).CachedInfo()
		return info.NumAckPending == 1 && info.NumRedelivered == 1 && info.AckFloor.Stream == 1
	})
	pay.WantRuns(t, 1)
	if _, err := f.Cancel(f.Ctx, "new.0.0"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v, want advice to upgrade", err)
	}
}

func TestARunOfFinishedCallsStaysOutOfTheChain(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil, tools.Concurrency(1))
	f.Register(pay.Tool)
	f.Queue(pool.Options{Run: "r"}, pooltest.Calls("pay", 20)...)
	must(f.CancelRun(f.Ctx, "r"))
	var seen atomic.Int64
	count := step(func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		seen.Add(1)
		return next(ctx, req)
	})
	f.Start(worker.Config{Tools: []*tools.Tool{pay.Tool}, Chain: count.chain})
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	if n := seen.Load(); n > 2 {
		t.Errorf("the chain saw %d calls, want the first cancelled one and the new one", n)
	}
}
