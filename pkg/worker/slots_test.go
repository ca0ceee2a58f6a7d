package worker_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestSlotsAreSharedByAllToolsAndStarveNone(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var inside, crowded atomic.Int64
	work := func(context.Context) error {
		if inside.Add(1) > 2 {
			crowded.Add(1)
		}
		time.Sleep(2 * time.Millisecond)
		inside.Add(-1)
		return nil
	}
	a, b, c := pooltest.NewProbe("a", work), pooltest.NewProbe("b", work), pooltest.NewProbe("c", work)
	f.Register(a.Tool, b.Tool, c.Tool)
	as, bs := f.Queue(pool.Options{}, pooltest.Calls("a", 200)...), f.Queue(pool.Options{}, pooltest.Calls("b", 200)...)
	w := f.Start(worker.Config{Tools: []*tools.Tool{a.Tool, b.Tool, c.Tool}, Slots: 2})
	pooltest.Want(t, f.Do("c", `{}`), "ok")
	a.AwaitRuns(t, 10)
	b.AwaitRuns(t, 10)
	if a.Runs() == 200 || b.Runs() == 200 {
		t.Errorf("one tool was served to its end first: %d and %d calls", a.Runs(), b.Runs())
	}
	pooltest.WantAll(t, append(as(), bs()...), "ok")
	if n := crowded.Load(); n > 0 || w.Info().Slots != 2 {
		t.Errorf("%d calls ran beside two others, and the worker lists %d slots", n, w.Info().Slots)
	}
	if n := must(f.Store().Queues.Get(f.Ctx, "a")).Delivered.Count; n > 600 {
		t.Errorf("200 calls took %d deliveries", n)
	}
}

func TestAFullWorkerLeavesCallsToAnother(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	slow, pay := pooltest.Blocker("slow"), pooltest.NewProbe("pay", nil)
	f.Start(worker.Config{Tools: []*tools.Tool{slow.Tool, pay.Tool}, Slots: 1})
	running := f.Queue(pool.Options{}, pooltest.Calls("slow", 1)...)
	slow.AwaitRuns(t, 1)
	paid := f.Queue(pool.Options{}, pooltest.Calls("pay", 5)...)
	idle := f.Serve(pay.Tool)
	for _, result := range paid() {
		if result.Worker != idle.Info().ID {
			t.Errorf("%s ran on %q", result.Key, result.Worker)
		}
	}
	slow.Release()
	pooltest.WantAll(t, running(), "ok")
}
