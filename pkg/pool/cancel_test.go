package pool_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/pooltest"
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
