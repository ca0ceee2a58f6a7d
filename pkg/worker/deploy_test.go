package worker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func awaitTool(f *pooltest.Fleet, t *testing.T, what string, holds func(pool.ToolInfo) bool) {
	t.Helper()
	pooltest.Eventually(t, what, func() bool { return holds(must(f.Tools(f.Ctx))[0]) })
}

func TestTheStrictestLiveWorkerDecidesOnApproval(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	strict, lax := pooltest.NewProbe("refund", nil, tools.Approval()), pooltest.NewProbe("refund", nil)
	wantHeld := func(when string) {
		must(f.Tools(f.Ctx)) // reads the stored spec
		for _, result := range must(f.CallAll(f.Ctx, pooltest.Calls("refund", 10), pool.Options{})) {
			if result.State != protocol.StateHeld {
				t.Fatalf("%s, a call was not held: %+v", when, result)
			}
		}
	}
	strictWorker := f.Serve(strict.Tool)
	laxWorker := f.Serve(lax.Tool)
	wantHeld("beside a worker that demands no approval")
	f.Must(laxWorker.Stop())
	wantHeld("after that worker has stopped")
	lax.WantRuns(t, 0)

	f.Serve(lax.Tool)
	f.Must(strictWorker.Stop())
	awaitTool(f, t, "no approval is demanded", func(tool pool.ToolInfo) bool { return !tool.Approval })
	pooltest.Want(t, f.Do("refund", `{}`), "ok")
}

func TestNoWorkerRunsAQueuedCallOnceAnotherDemandsApproval(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	strict, lax := pooltest.NewProbe("refund", nil, tools.Approval()), pooltest.NewProbe("refund", nil)
	f.Register(lax.Tool)
	f.Must(f.PauseTool(f.Ctx, "refund"))
	results := f.Queue(pool.Options{}, pooltest.Calls("refund", 10)...)
	f.Start(worker.Config{Tools: []*tools.Tool{strict.With(tools.ReadyWhen(func() error { return protocol.Errorf(protocol.KindUnavailable, "down") }))}})
	f.Serve(lax.Tool)
	f.Must(f.ResumeTool(f.Ctx, "refund"))
	pooltest.WantAll(t, results(), "denied")
	lax.WantRuns(t, 0)
}

func TestACanaryTakesTheCallsThatOnlyItAcceptsAndIsForgottenAfterARollback(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	withFields := func(fields string) *pooltest.Probe {
		return pooltest.NewProbe("search", nil, tools.Parameters(`{"type":"object","additionalProperties":false,"properties":{`+fields+`}}`))
	}
	stable, canary := withFields(`"q":{"type":"string"}`), withFields(`"q":{"type":"string"},"lang":{"type":"string"}`)
	for range 3 {
		f.Serve(stable.Tool)
	}
	canaryWorker := f.Serve(canary.Tool)
	calls := make([]protocol.ToolCall, 40)
	for i := range calls {
		calls[i] = pooltest.ToolCall("search", `{"q":"a","lang":"de"}`)
	}
	pooltest.WantAll(t, must(f.CallAll(f.Ctx, calls, pool.Options{})), "ok")
	canary.WantRuns(t, 40)
	pooltest.Want(t, f.Do("search", `{"neither":1}`), "invalid_args")
	awaitTool(f, t, "the workers disagree", func(tool pool.ToolInfo) bool { return tool.Disagree })

	f.Must(canaryWorker.Stop())
	awaitTool(f, t, "the field is no longer offered", func(tool pool.ToolInfo) bool {
		return !strings.Contains(string(tool.Parameters), "lang") && !tool.Disagree
	})
	pooltest.Want(t, f.Do("search", `{"q":"a","lang":"de"}`), "invalid_args")
}

func TestADrainUsesUpNoTry(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := pooltest.Blocker("job", tools.Idempotent())
	f.Register(job.Tool)
	results := f.Queue(pool.Options{}, pooltest.ToolCall("job", `{}`))
	for deploy := range 4 {
		w := f.Start(worker.Config{Tools: []*tools.Tool{job.Tool}, DrainTimeout: time.Millisecond})
		job.AwaitRuns(t, deploy+1)
		f.Must(w.Stop())
	}
	job.Release()
	f.Serve(job.Tool)
	if result := results()[0]; result.Status != protocol.StatusOK || result.Attempts != 5 {
		t.Errorf("got %+v, want a success at the fifth try", result)
	}
}

func TestCallsFitTheBrokersLimits(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(*server.Options){
		"max_payload":       func(o *server.Options) { o.MaxPayload = 128 << 10 },
		"max_request_batch": func(o *server.Options) { o.JetStreamLimits.MaxRequestBatch = 10 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := pooltest.FleetOn(t, natstest.Start(t, limit))
			pay := pooltest.Blocker("pay")
			f.Serve(pay.Tool)
			large := `{"text":"` + strings.Repeat("x", 200<<10) + `"}`
			results := f.Queue(pool.Options{}, append(pooltest.Calls("pay", 63), pooltest.ToolCall("pay", large))...)
			pay.AwaitRuns(t, 64)
			pay.Release()
			all := results()
			pooltest.WantAll(t, all, "ok")
			if all[63].Content != large {
				t.Errorf("the large result has %d bytes, want %d", len(all[63].Content), len(large))
			}
		})
	}
}

func TestAWorkerServesTheToolsThatFitTheLimitOnConsumers(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, natstest.Start(t, func(o *server.Options) { o.JetStreamLimits.DefaultMaxConsumers = 2 }))
	first := pooltest.NewProbe("first", nil)
	f.Register(first.Tool, pooltest.NewProbe("unused", nil).Tool)
	w := f.Serve(first.Tool, pooltest.NewProbe("third", nil).Tool)
	pooltest.Want(t, f.Do("first", `{}`), "ok")
	if why := w.Info().Unavailable["third"]; !strings.Contains(why, "default_max_consumers") {
		t.Errorf("got the reason %q, want the broker's setting", why)
	}
	f.Must(w.Ready())
	f.Must(f.RemoveTool(f.Ctx, "unused"))
	pooltest.Eventually(t, "the third tool is served", func() bool { return len(must(f.Specs(f.Ctx))) == 2 })
	pooltest.Want(t, f.Do("third", `{}`), "ok")
}

func TestALargeCallThatIsRepeatedIsStoredOnce(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("pay", nil).Tool)
	for range 6 {
		f.Do("pay", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`, pool.Options{Run: "r", Detach: true})
	}
	if size := must(f.Info(f.Ctx)).Bytes; size > 3<<19 {
		t.Errorf("the pool holds %d bytes for one call of 1 MiB", size)
	}
}
