package pool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// smallBudget holds about 200 calls.
const smallBudget = 256 << 10

// crowdedFleet returns a fleet with a small budget, and a function that makes a tenth as many calls as it holds.
func crowdedFleet(t *testing.T, served ...*tools.Tool) (f *pooltest.Fleet, crowd func()) {
	f = pooltest.NewFleet(t, protocol.Settings{MaxBytes: smallBudget, Lease: 500 * time.Millisecond})
	f.Serve(append(served, pooltest.NewProbe("echo", nil).Tool)...)
	return f, func() {
		t.Helper()
		results, err := f.CallAll(f.Ctx, pooltest.Calls("echo", 20), pool.Options{})
		f.Must(err)
		pooltest.WantAll(t, results, "ok")
	}
}

func crowdOut(t *testing.T, f *pooltest.Fleet, crowd func(), key protocol.Key) {
	t.Helper()
	pooltest.Eventually(t, string(key)+" is trimmed", func() bool {
		crowd()
		return errors.Is(errOf(f.Store().Calls.Outline(f.Ctx, key)), store.ErrNotFound)
	})
}

func TestARepeatedBatchRunsNoTrimmedCallAgain(t *testing.T) {
	t.Parallel()
	pay := pooltest.NewProbe("pay", nil)
	f, crowd := crowdedFleet(t, pay.Tool)
	calls, opts := pooltest.Calls("pay", 40), pool.Options{Run: "payroll"}
	for _, stored := range []int{20, 33} { // each is killed part of the way, and its calls go in a trim of their own
		f.Must(errOf(f.CallAll(f.Ctx, calls[:stored], opts)))
		crowdOut(t, f, crowd, protocol.NewKey("payroll", 0, stored-1))
	}
	results := must(f.CallAll(f.Ctx, calls, opts))
	pay.WantRuns(t, 40)
	for _, r := range results[:20] {
		pooltest.Want(t, r, "outcome_unknown", "already run", "no longer has its result")
	}
	pooltest.WantAll(t, results[33:], "ok")

	crowdOut(t, f, crowd, "payroll.0.39")
	f.Must(f.Delete(f.Ctx, "payroll"))
	pooltest.Want(t, f.Do("pay", `{"new":1}`, opts), "ok", "new")
}

func TestAnIDIsFreeAgainAfterTheRetention(t *testing.T) {
	t.Parallel()
	pay := pooltest.NewProbe("pay", nil)
	f, crowd := crowdedFleet(t, pay.Tool)
	f.Do("pay", `{}`, pool.Options{Run: "mail"})
	crowdOut(t, f, crowd, "mail.0.0")
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Run: "mail"}), "outcome_unknown", "already run")
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Second}))
	pooltest.Eventually(t, "the receipt has expired", func() bool {
		return must(must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_BLOBS")).Info(f.Ctx)).State.Msgs == 0
	})
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Hour}))
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Run: "mail"}), "ok")
}

func TestReceiptsNeverFillThePool(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{MaxBytes: 64 << 10, Lease: 200 * time.Millisecond})
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	for n := range 500 {
		f.Do("pay", `{}`, pool.Options{Run: fmt.Sprint("order-", n)})
	}
	if blobs := must(must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_BLOBS")).Info(f.Ctx)).State.Bytes; blobs < 64<<10 {
		t.Errorf("the receipts take %d bytes, want more than the budget", blobs)
	}
}

// A submit can be on its way for so long that its first sending runs and is trimmed meanwhile.
func TestASubmitThatArrivesAfterTheTrimDoesNotRun(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]pool.Options{"chosen id": {Run: "mail"}, "random id": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pay := pooltest.NewProbe("pay", nil)
			f, crowd := crowdedFleet(t, pay.Tool)
			key, js := f.Do("pay", `{}`, opts).Key, f.JetStream()
			sent := must(must(js.Stream(f.Ctx, "TOOLPOOL_default_CALLS")).GetMsg(f.Ctx, 1))
			crowdOut(t, f, crowd, key)
			crowdOut(t, f, crowd, f.Do("echo", `{}`).Key) // and so have its events
			f.Must(errOf(js.Publish(f.Ctx, sent.Subject, sent.Data)))
			f.AwaitIdle()
			pay.WantRuns(t, 1)
			pooltest.Want(t, *f.Events(key)[0].Result, "outcome_unknown", "no longer has its")
		})
	}
}

func TestUnfinishedCallsCostNoOtherCallAndKeepTheirLogs(t *testing.T) {
	t.Parallel()
	long := pooltest.Blocker("long", tools.FleetConcurrency(1), tools.Timeout(time.Hour))
	gated := pooltest.Blocker("gated", tools.Approval(), tools.Timeout(time.Hour))
	limited := pooltest.NewProbe("limited", func(context.Context) error {
		return tools.NoEffect(&protocol.Error{Kind: protocol.KindRateLimited, Message: "later", RetryAfter: 10 * time.Minute})
	})
	f, crowd := crowdedFleet(t, long.Tool, gated.Tool, limited.Tool)
	large := argsOfSize(4 << 10)
	results := f.Background(pool.Options{Run: "slow", WaitForApproval: true},
		pooltest.ToolCall("long", `{}`), pooltest.ToolCall("long", `{}`), pooltest.ToolCall("gated", `{}`), pooltest.ToolCall("limited", `{}`))
	limited.AwaitRuns(t, 1)
	long.AwaitRuns(t, 1)
	pooltest.Eventually(t, "the call is held", func() bool { return f.Approve(f.Ctx, "slow.0.2", pool.Approval{By: "ada", Args: []byte(large)}) == nil })
	gated.AwaitRuns(t, 1)
	before := f.Events("slow.0.2")

	for range 10 * 10 { // ten times what the pool holds
		crowd()
	}
	long.WantRuns(t, 1)
	after := f.Events("slow.0.2")
	if !slices.EqualFunc(before, after, func(a, b protocol.Event) bool {
		return a.Type == b.Type && a.Time.Equal(b.Time) && a.By == b.By && string(a.Args) == string(b.Args)
	}) {
		t.Errorf("trimming changed the log from %.500v to %.500v", before, after)
	}
	long.Release()
	gated.Release()
	f.Must(errOf(f.Cancel(f.Ctx, "slow.0.3")))
	got := results()
	pooltest.WantAll(t, got[:3], "ok")
	pooltest.Want(t, got[3], "cancelled", "after 1 try")
	long.WantRuns(t, 2)
	gated.WantRuns(t, 1)
}

func TestACarriedCallIsTakenOverWhenItsWorkerDies(t *testing.T) {
	t.Parallel()
	var tries atomic.Int64
	work := func(ctx context.Context) error {
		if tries.Add(1) <= 2 {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	pay, read := pooltest.NewProbe("pay", work), pooltest.NewProbe("read", work, tools.ReadOnly())
	f, crowd := crowdedFleet(t)
	first := f.Serve(pay.Tool, read.Tool)
	results := f.Queue(pool.Options{}, pooltest.ToolCall("pay", `{}`), pooltest.ToolCall("read", `{}`))
	pay.AwaitRuns(t, 1)
	read.AwaitRuns(t, 1)
	crowdOut(t, f, crowd, f.Do("echo", `{}`).Key)
	first.Kill()
	f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 1 << 30}))
	f.Serve(pay.Tool, read.Tool)
	got := results()
	pooltest.Want(t, got[0], "outcome_unknown", "was lost")
	pooltest.Want(t, got[1], "ok")
	pay.WantRuns(t, 1)
}

func TestACancelOutlivesItsCancellerAndATrim(t *testing.T) {
	t.Parallel()
	later := pooltest.NewProbe("later", nil, tools.OnDemand())
	f, crowd := crowdedFleet(t)
	f.Register(later.Tool)
	f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("later", `{}`), pooltest.ToolCall("echo", `{}`))
	pooltest.Eventually(t, "the last call is done", func() bool { return len(f.Events("r.0.1")) == 2 })
	f.Must(f.Store().Cancels.Add(f.Ctx, store.Cancellation{Run: "r", Through: 2}))
	for range 2 {
		crowdOut(t, f, crowd, f.Do("echo", `{}`).Key)
	}
	f.Serve(later.Tool)
	f.AwaitIdle()
	later.WantRuns(t, 0)
}

func TestABatchStaysCancelledThroughATrim(t *testing.T) {
	t.Parallel()
	pay := pooltest.NewProbe("pay", nil)
	f, crowd := crowdedFleet(t, pay.Tool)
	calls, opts := pooltest.Calls("pay", 5), pool.Options{Run: "r"}
	f.Must(errOf(f.CallAll(f.Ctx, calls[:1], opts)))
	f.Must(errOf(f.CancelRun(f.Ctx, "r")))
	for range 2 {
		crowdOut(t, f, crowd, f.Do("echo", `{}`).Key)
	}
	pooltest.WantAll(t, must(f.CallAll(f.Ctx, calls, opts))[1:], "cancelled")
	pay.WantRuns(t, 1)
}

func TestALongJobsCheckpointsDoNotFillThePool(t *testing.T) {
	t.Parallel()
	var steps atomic.Int64
	job := pooltest.NewProbe("job", func(ctx context.Context) (err error) {
		for err == nil {
			err = errors.Join(tools.Checkpoint(ctx, fmt.Sprint(steps.Add(1), strings.Repeat("x", 7<<10))), sleep.For(ctx, 100*time.Millisecond))
		}
		return err
	}, tools.Timeout(time.Hour))
	f, _ := crowdedFleet(t, job.Tool)
	f.Queue(pool.Options{}, pooltest.ToolCall("job", `{}`))
	pooltest.Eventually(t, "its old checkpoints are trimmed", func() bool { return must(f.Store().Retention.Extent(f.Ctx)).FirstEvent > 16 })
	job.WantRuns(t, 1)
}

func TestAPoolFullOfHeldCallsSaysSo(t *testing.T) {
	t.Parallel()
	f, _ := crowdedFleet(t, pooltest.NewProbe("refund", nil, tools.Approval()).Tool)
	wantError(t, errOf(f.CallAll(f.Ctx, pooltest.Calls("refund", 1000), pool.Options{})), pool.ErrFull, "await approval")
}

func TestABrokerAtItsLimitRecovers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		retention time.Duration
		size      int
	}{
		"past the retention": {2 * time.Second, 20 << 10}, "young calls": {time.Hour, 2 << 10}, "young blobs": {time.Hour, 300 << 10},
		"young inline bodies": {time.Hour, 200 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := natstest.Start(t, func(o *server.Options) { o.JetStreamMaxStore = 2 << 20 })
			f := pooltest.FleetOn(t, broker, protocol.Settings{Retention: c.retention})
			pay := pooltest.NewProbe("pay", nil)
			worker := f.Serve(pay.Tool)
			pooltest.Want(t, f.Do("pay", argsOfSize(c.size), pool.Options{Run: "first"}), "ok")
			for n := 0; must(f.Info(f.Ctx)).Bytes < 1<<20; n++ {
				f.Do("pay", argsOfSize(c.size), pool.Options{Run: fmt.Sprint("r", n)})
			}
			f.Must(worker.Stop())
			js := f.JetStream()
			// The last of the room, which no trim gives back. A broker lets its last write pass its limit.
			for errOf(js.Publish(f.Ctx, "toolpool.default.run.ballast.blob.x.0", make([]byte, 250<<10))) == nil {
			}
			pooltest.Eventually(t, "it takes calls again", func() bool {
				_, err := f.Call(f.Ctx, pooltest.ToolCall("pay", argsOfSize(c.size)), pool.Options{Detach: true})
				return err == nil && (c.retention < time.Hour || must(f.Info(f.Ctx)).ReceiptBytes > 0)
			})
			if c.retention == time.Hour {
				var again protocol.Result
				pooltest.Eventually(t, "the first call is answered", func() bool {
					var err error
					again, err = f.Call(f.Ctx, pooltest.ToolCall("pay", argsOfSize(c.size)), pool.Options{Run: "first", Detach: true})
					return !errors.Is(err, pool.ErrFull)
				})
				if again.Status != protocol.StatusOK && !strings.Contains(again.Content, "already run") {
					t.Errorf("repeating the first call gave %+v", again)
				}
			}
		})
	}
}
