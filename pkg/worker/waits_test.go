package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

var errBusy = tools.NoEffect(protocol.Errorf(protocol.KindUnavailable, "busy"))

// failing returns a probe with one slot, whose tries for the scope "bad" fail.
func failing(err error, opts ...tools.Option) *pooltest.Probe {
	return pooltest.NewProbe("api", func(ctx context.Context) error {
		if call := tools.CallFrom(ctx); call.Scope == "bad" {
			return err
		}
		return nil
	}, append(opts, tools.Concurrency(1), tools.Deadline(time.Hour))...)
}

// failingOnce returns a probe that fails the first try of each call.
func failingOnce(opts ...tools.Option) *pooltest.Probe {
	return pooltest.NewProbe("api", func(ctx context.Context) error {
		if call := tools.CallFrom(ctx); call.Attempt == 1 {
			return errBusy
		}
		return nil
	}, opts...)
}

func awaitReason(t *testing.T, f *pooltest.Fleet, why protocol.Reason, calls int) {
	t.Helper()
	awaitTool(f, t, "its calls wait for "+string(why), func(tool pool.ToolInfo) bool { return tool.WaitsFor[why] == calls && tool.Running == 0 })
}

func TestALongRetryWaitHoldsNoSlot(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := failing(errBusy, tools.FleetConcurrency(1), tools.Retry(protocol.RetryPolicy{Delay: 10 * time.Minute}))
	var log bytes.Buffer
	w := f.Start(worker.Config{Tools: []*tools.Tool{api.Tool}, Log: zerolog.New(zerolog.SyncWriter(&log))})
	waiting := f.Queue(pool.Options{Run: "r", Scope: "bad"}, pooltest.Calls("api", 3)...)
	awaitReason(t, f, protocol.WaitsForRetry, 3)
	pooltest.Want(t, f.Do("api", `{}`), "ok")
	f.Must(w.Stop())
	must(f.CancelRun(f.Ctx, "r"))
	pooltest.WantAll(t, waiting(), "cancelled")
	api.WantRuns(t, 4)
	if strings.Count(log.String(), `"outcome"`) != 1 {
		t.Errorf("a call that waits was logged as ended:\n%s", &log)
	}
}

func TestAnApprovedCallIsTriedAgainAfterItsWait(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(failingOnce(tools.Approval()).Tool)
	key := f.Do("api", `{}`, pool.Options{Detach: true}).Key
	f.Must(f.Approve(f.Ctx, key, pool.Approval{}))
	result, events := f.Do("api", `{}`, pool.Options{Run: key.Run()}), f.Events(key)
	if pooltest.Want(t, result, "ok"); result.Attempts != 2 || events[3].Time.Sub(events[2].Time) < 700*time.Millisecond {
		t.Errorf("got %+v", events)
	}
}

func TestAMiddlewareThatTriesOtherArgumentsKeepsItsPlace(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := pooltest.NewProbe("api", func(ctx context.Context) error {
		switch call := tools.CallFrom(ctx); {
		case string(call.Args) == `{}`:
			return errors.New("no such thing")
		case call.Attempt == 2:
			return tools.RateLimited(0, nil)
		}
		return nil
	}, tools.ReadOnly())
	fallBack := step(func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		_, _ = next(ctx, req)
		req.Call.Args = json.RawMessage(`{"n":1}`)
		return next(ctx, req)
	})
	f.Start(worker.Config{Tools: []*tools.Tool{api.Tool}, Middleware: []middleware.Middleware{fallBack.chain}})
	pooltest.Want(t, f.Do("api", `{}`), "ok")
	api.WantRuns(t, 3)
}

func TestARetryAfterQuietsOneScopeOnEveryWorker(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := failing(tools.RateLimited(5*time.Minute, nil), tools.Retry(protocol.RetryPolicy{Attempts: 1}))
	f.Serve(api.Tool)
	pooltest.Want(t, f.Do("api", `{}`, pool.Options{Scope: "bad"}), "rate_limited")
	f.Queue(pool.Options{Scope: "bad"}, pooltest.Calls("api", 20)...)
	awaitReason(t, f, protocol.WaitsForCoolOff, 20)
	pooltest.Want(t, f.Do("api", `{}`), "ok")
	api.WantRuns(t, 2)

	f.Store().Scheduling.TellWorkers(store.Hold{Why: protocol.WaitsForCoolOff, Tool: "api", Scope: "told", Until: time.Now().Add(time.Minute)})
	pooltest.Eventually(t, "a call that cannot outlast the cool-off is refused", func() bool {
		return pooltest.Outcome(f.Do("api", `{}`, pool.Options{Scope: "told", Deadline: 20 * time.Second})) == "rate_limited"
	})
}

func TestACallThatAMiddlewareLimitsWaitsAndIsTried(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var seen atomic.Int64
	quota := step(func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		if req.Call.Scope == "bad" {
			return protocol.Result{}, tools.RateLimited(time.Hour, nil)
		}
		if seen.Add(1) <= 4 {
			return protocol.Result{}, tools.RateLimited(50*time.Millisecond, nil)
		}
		return next(ctx, req)
	})
	api := pooltest.NewProbe("api", nil, tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond}))
	f.Start(worker.Config{Tools: []*tools.Tool{api.Tool}, Middleware: []middleware.Middleware{quota.chain}})
	if r := f.Do("api", `{}`); r.Status != protocol.StatusOK || r.Attempts != 1 || r.QueuedMS < 200 {
		t.Errorf("got %+v, want one try after four waits in the queue", r)
	}
	pooltest.Want(t, f.Do("api", `{}`, pool.Options{Scope: "bad"}), "rate_limited")
}

func TestCancelledCallsUseUpNoTurnsOfARate(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := pooltest.NewProbe("api", nil, tools.Rate(1, 3*time.Second), tools.Deadline(time.Hour))
	f.Serve(api.Tool)
	pooltest.Want(t, f.Do("api", `{}`), "ok")
	f.Queue(pool.Options{Run: "r"}, pooltest.Calls("api", 30)...)
	awaitTool(f, t, "its calls wait in no slot", func(tool pool.ToolInfo) bool { return tool.WaitsFor[protocol.WaitsForRate] > 20 && tool.Running == 0 })
	must(f.CancelRun(f.Ctx, "r"))
	if r := f.Do("api", `{}`, pool.Options{Deadline: 15 * time.Second}); r.Status != protocol.StatusOK || r.RanMS > 1000 {
		t.Errorf("got %+v, want the next turn, and its wait shown as queued", r)
	}
}

func TestAScopeRateCountsRetries(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(failingOnce(tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond}), tools.Configure(func(spec *protocol.ToolSpec) {
		spec.ScopeRate = protocol.Rate{Count: 1, Per: time.Second}
	})).Tool)
	result := f.Do("api", `{}`)
	if pooltest.Want(t, result, "ok"); result.QueuedMS+result.RanMS < 990 {
		t.Errorf("two tries took less than the rate allows: %+v", result)
	}
}

func TestACallThatWasQueuedBeforeItsToolHadALimitKeepsToIt(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("api", nil).Tool)
	f.Must(f.PauseTool(f.Ctx, "api"))
	results := f.Queue(pool.Options{}, pooltest.Calls("api", 5)...)
	api := pooltest.Blocker("api", tools.Configure(func(spec *protocol.ToolSpec) { spec.ScopeConcurrency = 1 }))
	f.Serve(api.Tool)
	awaitTool(f, t, "the pool knows the limit", func(tool pool.ToolInfo) bool { return tool.ScopeConcurrency == 1 })
	f.Must(f.ResumeTool(f.Ctx, "api"))
	api.AwaitRuns(t, 1)
	awaitTool(f, t, "the others wait", func(tool pool.ToolInfo) bool { return tool.WaitsFor[protocol.WaitsForScopeConcurrency] == 4 })
	api.WantRuns(t, 1)
	api.Release()
	pooltest.WantAll(t, results(), "ok")
}

func TestAQueueUnderFleetConcurrencyIsShared(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := pooltest.NewProbe("api", func(context.Context) error { time.Sleep(100 * time.Millisecond); return nil }, tools.FleetConcurrency(1))
	f.Register(api.Tool)
	f.Queue(pool.Options{Scope: "many"}, pooltest.Calls("api", 150)...)
	f.Serve(api.Tool)
	if pooltest.Want(t, f.Do("api", `{}`), "ok"); api.Runs() > 100 {
		t.Errorf("another scope's call came after %d", api.Runs())
	}
}

func TestAToolIsQuickUntilItsCallsHang(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := pooltest.NewProbe("api", func(ctx context.Context) error {
		if call := tools.CallFrom(ctx); call.Scope == "bad" {
			<-ctx.Done()
		}
		return nil
	})
	f.Serve(api.Tool)
	quick := func() bool { return must(f.Workers(f.Ctx))[0].Tools["api"].Quick }
	if quick() {
		t.Error("it is quick before its first call")
	}
	pooltest.Eventually(t, "it is quick", func() bool { f.Do("api", `{}`); return quick() })
	f.Queue(pool.Options{Scope: "bad"}, pooltest.Calls("api", 1)...)
	pooltest.Eventually(t, "it is slow", func() bool { return !quick() })
}

func formatOneFleet(t *testing.T) *pooltest.Fleet {
	f := pooltest.NewFleet(t)
	js, subject := f.JetStream(), "toolpool.default.settings"
	settings := must(must(js.Stream(f.Ctx, "TOOLPOOL_default_CONFIG")).GetLastMsgForSubject(f.Ctx, subject)).Data
	must(js.Publish(f.Ctx, subject, bytes.Replace(settings, []byte(`"v":2`), []byte(`"v":1`), 1)))
	pooltest.Eventually(t, "the pool has read its settings", func() bool { return f.Store().Known().Format == 1 })
	return f
}

func TestAtFormatOneALimitByScopeIsRefused(t *testing.T) {
	t.Parallel()
	f := formatOneFleet(t)
	api := pooltest.NewProbe("api", nil, tools.Configure(func(spec *protocol.ToolSpec) { spec.ScopeConcurrency = 1 }))
	err := must(worker.New(f.Broker.Connect(t), worker.Config{Tools: []*tools.Tool{api.Tool}})).Run(f.Ctx)
	if !errors.Is(err, store.ErrFormat) || !strings.Contains(err.Error(), "tool api cannot have scope_concurrency") {
		t.Errorf("got %v", err)
	}
}
