package worker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestADrainLetsTriesEndAndTakesNoMore(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.Blocker("pay", tools.Concurrency(2))
	w := f.Serve(pay.Tool)
	results := f.Queue(pool.Options{}, pooltest.Calls("pay", 5)...)
	pay.AwaitRuns(t, 2)
	stopped := make(chan error)
	go func() { stopped <- w.Stop() }()
	pooltest.Eventually(t, "it drains", func() bool { return w.Info().Draining })
	if w.Ready() == nil {
		t.Error("a draining worker is ready")
	}
	pay.Release()
	f.Must(<-stopped)
	pay.WantRuns(t, 2)
	if left := must(f.Workers(f.Ctx)); len(left) > 0 {
		t.Errorf("still listed: %v", left)
	}
	f.Serve(pay.Tool)
	pooltest.WantAll(t, results(), "ok")
	pay.WantRuns(t, 5)
}

func TestADrainHandsBackACallBetweenTries(t *testing.T) {
	t.Parallel()
	f := formatOneFleet(t) // where a long wait stays with its worker
	busy := pooltest.NewProbe("pay", func(context.Context) error { return tools.NoEffect(errors.New("busy")) },
		tools.Retry(protocol.RetryPolicy{Delay: 10 * time.Minute}))
	w := f.Serve(busy.Tool)
	results := f.Queue(pool.Options{}, pooltest.ToolCall("pay", `{}`))
	busy.AwaitRuns(t, 1)
	f.Must(w.Stop())
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	if r := results()[0]; r.Status != protocol.StatusOK || r.Attempts != 2 {
		t.Errorf("got %+v, want a success on the second try", r)
	}
}

func TestTheDrainTimeoutCutsTriesShortByEffect(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	read, pay := pooltest.Blocker("read", tools.ReadOnly()), pooltest.Blocker("pay")
	w := f.Start(worker.Config{Tools: []*tools.Tool{read.Tool, pay.Tool}, DrainTimeout: 50 * time.Millisecond})
	results := f.Queue(pool.Options{}, pooltest.ToolCall("read", `{}`), pooltest.ToolCall("pay", `{}`))
	read.AwaitRuns(t, 1)
	pay.AwaitRuns(t, 1)
	f.Must(w.Stop())
	read.Release()
	f.Serve(read.Tool, pay.Tool)
	pooltest.Want(t, results()[0], "ok")
	pooltest.Want(t, results()[1], "outcome_unknown", "its worker was stopped")
	pay.WantRuns(t, 1)
}

func TestARollingRestartCostsNoCall(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", func(context.Context) error { time.Sleep(5 * time.Millisecond); return nil },
		tools.Concurrency(8), tools.Retry(protocol.RetryPolicy{Attempts: 1}))
	w := f.Serve(pay.Tool)
	results := f.Background(pool.Options{}, pooltest.Calls("pay", 400)...)
	for ran := 40; ran < 400; ran += 40 {
		pay.AwaitRuns(t, ran)
		next := f.Serve(pay.Tool)
		f.Must(w.Stop())
		w = next
	}
	pooltest.WantAll(t, results(), "ok")
	pay.WantRuns(t, 400)
}
