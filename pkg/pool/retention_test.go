package pool_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestHistoryAndItsBlobsGoAfterTheRetention(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	pooltest.Want(t, f.Do("echo", argsOfSize(600<<10), pool.Options{Run: "r"}), "ok")
	pooltest.Want(t, f.Do("unknown", `{}`), "unknown_tool")
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Second}))
	pooltest.Eventually(t, "the pool is empty", func() bool { return must(f.Info(f.Ctx)).Bytes == 0 })
	wantError(t, errOf(f.Cancel(f.Ctx, "r.0.0")), pool.ErrNotFound, "past the retention")
}

func TestWaitingCallsAreKeptAndDoNotPinTheFront(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	later, gated := pooltest.NewProbe("later", nil, tools.OnDemand()), pooltest.NewProbe("gated", nil, tools.Approval())
	f.Register(later.Tool)
	f.Serve(gated.Tool, pooltest.NewProbe("echo", nil).Tool)
	large := argsOfSize(300 << 10)
	results := f.Queue(pool.Options{Run: "old"}, pooltest.ToolCall("later", large), pooltest.ToolCall("gated", large))
	queued, before := must(f.Store().Calls.Get(f.Ctx, "old.0.0")).Queued, must(f.Info(f.Ctx)).Bytes
	for range 2 {
		pooltest.WantAll(t, must(f.CallAll(f.Ctx, pooltest.Calls("echo", 20), pool.Options{})), "ok")
		f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
		pooltest.Eventually(t, "only the waiting calls are left", func() bool { return must(f.Info(f.Ctx)).Calls == 2 })
		f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Hour}))
	}
	if now := must(f.Store().Calls.Get(f.Ctx, "old.0.0")).Queued; !now.Equal(queued) {
		t.Errorf("trimming changed the call's time from %s to %s", queued, now)
	}
	if after := must(f.Info(f.Ctx)).Bytes; after > before+100<<10 {
		t.Errorf("trimming grew the pool from %d to %d bytes", before, after)
	}
	f.Must(f.Approve(f.Ctx, "old.0.1", pool.Approval{}))
	f.Serve(later.Tool)
	for _, r := range results() {
		pooltest.Want(t, r, "ok", large)
	}
	f.AwaitIdle()
	later.WantRuns(t, 1)
	gated.WantRuns(t, 1)
}

func TestARunningCallOutlastsTheRetention(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.Blocker("pay")
	f.Serve(pay.Tool)
	results := f.Background(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`))
	pay.AwaitRuns(t, 1)
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	time.Sleep(4 * pooltest.Lease)
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Hour}))
	pay.Release()
	pooltest.WantAll(t, results(), "ok")
}

func TestAFullPoolRefusesAndStillFinishes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ budget, size int }{"small calls": {128 << 10, 100}, "large calls": {4 << 20, 300 << 10}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := pooltest.NewFleet(t, protocol.Settings{MaxBytes: int64(c.budget), Lease: 2 * time.Second})
			pay := pooltest.NewProbe("pay", nil, tools.OnDemand())
			f.Register(pay.Tool)
			calls := slices.Repeat([]protocol.ToolCall{pooltest.ToolCall("pay", argsOfSize(c.size))}, 1000)
			accepted, err := f.CallAll(f.Ctx, calls, pool.Options{Run: "r", Detach: true})
			wantError(t, err, pool.ErrFull, "of them to pay")
			if held := must(f.Info(f.Ctx)).Bytes; len(accepted) == 0 || held > int64(c.budget) {
				t.Fatalf("it accepted %d calls in %d bytes", len(accepted), held)
			}
			pooltest.WantAll(t, must(f.CallAll(f.Ctx, calls[:len(accepted)], pool.Options{Run: "r", Detach: true})), "queued")
			f.Serve(pay.Tool)
			f.AwaitIdle()
			pay.WantRuns(t, len(accepted))
			pooltest.Eventually(t, "it has made room", func() bool { return errOf(f.Call(f.Ctx, calls[0], pool.Options{})) == nil })
		})
	}
}

func TestDeleteRemovesAllAndFreesTheID(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	keys := make(chan string, 2)
	pay, slow := pooltest.NewProbe("pay", func(ctx context.Context) error {
		keys <- tools.CallFrom(ctx).IdempotencyKey()
		return nil
	}), pooltest.Blocker("slow")
	f.Serve(pay.Tool, slow.Tool)
	pooltest.Want(t, f.Do("unknown", `{}`, pool.Options{Run: "r2"}), "unknown_tool")
	before := must(f.Info(f.Ctx))
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", argsOfSize(600<<10)), pooltest.ToolCall("slow", `{}`))
	wantError(t, f.Delete(f.Ctx, "r"), pool.ErrConflict, "not finished")
	slow.Release()
	pooltest.WantAll(t, results(), "ok")
	f.Must(f.Delete(f.Ctx, "r"))
	if after := must(f.Info(f.Ctx)); after != before {
		t.Errorf("the pool holds %+v, want %+v", after, before)
	}
	wantError(t, f.Delete(f.Ctx, "r"), pool.ErrNotFound, "no run r")
	pooltest.Want(t, f.Do("pay", `{"again":1}`, pool.Options{Run: "r"}), "ok", "again")
	if first, second := <-keys, <-keys; first == second {
		t.Errorf("both calls had the idempotency key %s", first)
	}
}

func TestAnInterruptedDeleteMisleadsNobodyAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	f.Do("pay", `{"old":1}`, pool.Options{Run: "a"})
	f.Do("pay", `{"old":1}`, pool.Options{Run: "b"})
	f.Must(must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_CALLS")).Purge(f.Ctx))
	pooltest.Want(t, f.Do("pay", `{"new":1}`, pool.Options{Run: "a"}), "failed", "taken by an earlier call")
	f.Must(f.Delete(f.Ctx, "b"))
	pooltest.Want(t, f.Do("pay", `{"new":1}`, pool.Options{Run: "b"}), "ok", "new")
	pay.WantRuns(t, 3)
}
