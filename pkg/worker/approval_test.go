package worker_test

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// rareBeats leaves a worker no heartbeat to learn from during a test.
var rareBeats = protocol.Settings{Lease: 10 * time.Minute}

func wantHeld(t *testing.T, result protocol.Result) {
	t.Helper()
	if result.State != protocol.StateHeld {
		t.Errorf("the call was not held: %+v", result)
	}
}

func TestADemandForApprovalHoldsEverywhereOnceItsWorkerHasStarted(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, rareBeats)
	strict, lax := pooltest.NewProbe("refund", nil, tools.Approval()), pooltest.NewProbe("refund", nil)
	arrived, proceed := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	pause := func(next middleware.Handler) middleware.Handler {
		return func(ctx context.Context, req middleware.Request) (protocol.Result, error) {
			arrive()
			<-proceed
			return next(ctx, req)
		}
	}
	f.Start(worker.Config{Tools: []*tools.Tool{lax.Tool}, Middleware: []middleware.Middleware{pause}})
	inHand := f.Queue(pool.Options{}, pooltest.ToolCall("refund", `{}`))
	<-arrived

	// The second worker finds the demand stored already, and must wait for it to spread all the same.
	first := must(worker.New(f.Broker.Connect(t), worker.Config{Tools: []*tools.Tool{strict.Tool}}))
	ctx, stop := context.WithCancel(f.Ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = first.Run(ctx) })
	defer running.Wait()
	defer stop()
	observer := pooltest.Open(t, f.Broker)
	pooltest.Eventually(t, "the demand is stored", func() bool { return must(observer.Tools(f.Ctx))[0].Approval })
	f.Serve(strict.Tool)

	close(proceed)
	wantHeld(t, f.Do("refund", `{}`))
	pooltest.WantAll(t, inHand(), "denied")
	lax.WantRuns(t, 0)
}

func TestAWorkerThatStartsKeepsTheDemandOfOneThatIsMissing(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, rareBeats)
	f.Serve(pooltest.NewProbe("refund", nil, tools.Approval()).Tool)
	heartbeats := must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_WORKERS"))
	f.Must(heartbeats.Purge(f.Ctx)) // as after an outage of a lease
	f.Serve(pooltest.NewProbe("refund", nil).Tool)
	wantHeld(t, f.Do("refund", `{}`))
}

func TestAWorkerThatStartsEndsTheDemandOfThoseThatStopped(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, rareBeats)
	f.Register(pooltest.NewProbe("refund", nil, tools.Approval()).Tool)
	f.Serve(pooltest.NewProbe("refund", nil).Tool)
	pooltest.Want(t, f.Do("refund", `{}`), "ok")
}

func TestADemandForApprovalOutlivesTheBrokersData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	broker := natstest.Start(t, func(o *server.Options) { o.StoreDir = dir })
	f := pooltest.FleetOn(t, broker)
	f.Server = broker
	conn, link := f.Proxied()
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pooltest.NewProbe("refund", nil, tools.Approval()).Tool}})
	f.Serve(pooltest.NewProbe("refund", nil).Tool)
	broker.Stop()
	link.Cut() // the worker with the demand is the last to come back
	defer link.Heal()
	f.Must(os.RemoveAll(dir))
	broker.Restart()

	var known []pool.ToolInfo
	after := pooltest.Open(t, broker)
	pooltest.Eventually(t, "the tool is known again", func() bool { known = must(after.Tools(f.Ctx)); return len(known) > 0 })
	if !known[0].Approval {
		t.Error("the tool came back with no demand for approval")
	}
}

func TestADemandForApprovalOutlastsAStallOfEveryHeartbeat(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: time.Second})
	f.Serve(pooltest.NewProbe("refund", nil, tools.Approval()).Tool)
	f.Serve(pooltest.NewProbe("refund", nil).Tool)
	config := must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_CONFIG"))
	specWritten := func() uint64 { return must(config.GetLastMsgForSubject(f.Ctx, "*.*.tool.refund")).Sequence }
	before := specWritten()

	heartbeats := must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_WORKERS"))
	deaf := heartbeats.CachedInfo().Config
	deaf.Subjects = []string{"unheard"}
	must(f.JetStream().UpdateStream(f.Ctx, deaf))
	f.Must(heartbeats.Purge(f.Ctx))
	looks := must(f.Broker.Connect(t).SubscribeSync("$JS.API.STREAM.INFO.TOOLPOOL_default_WORKERS"))
	for range 30 { // several leases' worth
		must(looks.NextMsgWithContext(f.Ctx))
	}
	if specWritten() != before {
		t.Error("a worker that was itself missing from the list dropped the demand of another")
	}
}
