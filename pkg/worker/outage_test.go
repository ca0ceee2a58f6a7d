package worker_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestABrokerRestartRepeatsAndLosesNoSideEffect(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: 2 * time.Second})
	pay := pooltest.NewProbe("pay", func(context.Context) error { time.Sleep(10 * time.Millisecond); return nil }, tools.Concurrency(8))
	f.Serve(pay.Tool)
	f.Serve(pay.Tool)
	results := f.Background(pool.Options{}, pooltest.Calls("pay", 400)...)
	for _, ran := range []int{50, 200} {
		pay.AwaitRuns(t, ran)
		f.Server.Restart()
	}
	pooltest.WantAll(t, results(), "ok")
	f.AwaitIdle()
	pay.WantRuns(t, 400)
}

func TestAnOutageOfManyLeasesCostsNoRunningCall(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: time.Second})
	pay := pooltest.Blocker("pay")
	workers := []*pooltest.Worker{f.Serve(pay.Tool), f.Serve(pay.Tool)}
	results := f.Background(pool.Options{}, pooltest.Calls("pay", 6)...)
	pay.AwaitRuns(t, 6)
	f.Server.Stop()
	pooltest.Eventually(t, "the worker is unready", func() bool { return workers[0].Ready() != nil })
	time.Sleep(3 * time.Second)
	f.Server.Restart()
	pooltest.Eventually(t, "both are ready", func() bool { return workers[0].Ready() == nil && workers[1].Ready() == nil })
	pay.Release()
	pooltest.WantAll(t, results(), "ok")
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	pay.WantRuns(t, 7)
}

func TestABrokerThatComesBackEmptyIsSetUpAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	broker := natstest.Start(t, func(o *server.Options) { o.StoreDir = dir })
	f := pooltest.FleetOn(t, broker)
	pay := pooltest.Blocker("pay")
	f.Serve(pay.Tool)
	results := f.Background(pool.Options{}, pooltest.ToolCall("pay", `{}`))
	pay.AwaitRuns(t, 1)
	broker.Stop()
	f.Must(os.RemoveAll(dir))
	broker.Restart()
	pay.Release()
	pooltest.Want(t, results()[0], "outcome_unknown", "no longer has its result")
	pooltest.Eventually(t, "the tool is offered", func() bool { return len(must(f.Specs(f.Ctx))) == 1 })
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	pay.WantRuns(t, 2)
}

func TestAStreamThatTheBrokerDeniesHavingIsNotTakenForEmpty(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Must(f.JetStream().DeleteStream(f.Ctx, "TOOLPOOL_default_CALLS"))
	ctx, cancel := context.WithTimeout(f.Ctx, 300*time.Millisecond)
	defer cancel()
	if _, err := f.Cancel(ctx, "r.0.0"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the read to go on waiting", err)
	}
}

func TestAClosedConnectionEndsRun(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	w := must(worker.New(conn, worker.Config{Tools: []*tools.Tool{pooltest.NewProbe("echo", nil).Tool}}))
	go func() { <-w.Started(); conn.Close() }()
	if err := w.Run(t.Context()); !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("got %v", err)
	}
}
