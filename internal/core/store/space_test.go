package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// fill takes the broker's room with a stream that is not the pool's, and returns how to free it.
func fill(f *pooltest.Fleet) (free func()) {
	js := f.JetStream()
	ballast, err := js.CreateStream(f.Ctx, jetstream.StreamConfig{Name: "ballast"})
	f.Must(err)
	for size := 256 << 10; size > 0; {
		if _, err := js.Publish(f.Ctx, "ballast", make([]byte, size)); err != nil {
			size /= 2
		}
	}
	return func() { f.Must(ballast.Purge(f.Ctx)) }
}

func TestABrokerAtItsLimitIsNamedUntilItHasRoom(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, natstest.Start(t, func(o *server.Options) { o.JetStreamMaxStore = 1 << 20 }))
	f.Serve(pooltest.NewProbe("echo", func(context.Context) error { return nil }).Tool)
	free := fill(f)
	_, err := f.CallAll(f.Ctx, pooltest.Calls("echo", 1), pool.Options{})
	for _, err := range []error{err, f.Store().OutOfSpace()} {
		if !errors.Is(err, pool.ErrFull) || !strings.Contains(err.Error(), "max_file_store") {
			t.Errorf("got %v", err)
		}
	}
	free()
	pooltest.Want(t, f.Do("echo", `{}`), "ok")
	pooltest.Eventually(t, "the store knows of the room", func() bool { return f.Store().OutOfSpace() == nil })
}

func smallBroker(t *testing.T) *natstest.Server {
	return natstest.Start(t, natstest.Account(t, "max_file: 4MB"))
}

func TestWorkersOutlastABrokerThatRefusesTheirHeartbeats(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, smallBroker(t), protocol.Settings{WorkerWait: time.Millisecond})
	pay := pooltest.Blocker("pay", tools.Concurrency(1))
	first := f.Serve(pay.Tool)
	results := f.Queue(pool.Options{}, pooltest.Calls("pay", 2)...)
	pay.AwaitRuns(t, 1)
	// Past its limit, an account has no room even when the heartbeats have expired.
	free := fill(f)
	f.Broker.(*natstest.Server).SetLimits(server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: 1 << 20})
	pay.Release()
	pooltest.Eventually(t, "the heartbeats have expired", func() bool {
		ids, err := f.Store().Presence.WorkerIDs(f.Ctx)
		return err == nil && len(ids) == 0 && f.Store().OutOfSpace() != nil
	})
	wantNamed(t, first.Ready(), "max_storage")
	roster, err := f.Store().Presence.Roster(f.Ctx, 0)
	f.Must(err)
	if unserved, _ := roster.Unserved("pay", f.Store().Known()); unserved || !roster.Declarations("pay").Approval(true) {
		t.Error("the worker is taken for dead")
	}

	second, err := worker.New(f.Broker.Connect(t), worker.Config{Tools: []*tools.Tool{pay.Tool}})
	f.Must(err)
	ctx, stop := context.WithCancel(f.Ctx)
	ended := make(chan error, 1)
	go func() { ended <- second.Run(ctx) }()
	pooltest.Eventually(t, "a new worker waits for room", func() bool { return len(ended) > 0 || errors.Is(second.Ready(), pool.ErrFull) })
	free()
	pooltest.WantAll(t, results(), "ok")
	pay.WantRuns(t, 2)
	pooltest.Eventually(t, "both are ready", func() bool { return len(ended) > 0 || first.Ready() == nil && second.Ready() == nil })
	stop()
	f.Must(<-ended)
}

func TestALargeResultGoesOnFromWhereItWasRefused(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, smallBroker(t))
	js := f.JetStream()
	ballast, err := js.CreateStream(f.Ctx, jetstream.StreamConfig{Name: "ballast"})
	f.Must(err)
	for range 3 {
		_, err = js.Publish(f.Ctx, "ballast", make([]byte, 512<<10))
		f.Must(err)
	}
	f.Serve(tools.New("print", "Prints.", func(context.Context, struct{}) (string, error) { return strings.Repeat("x", 3<<20), nil }))
	results := f.Queue(pool.Options{Deadline: 30 * time.Second}, pooltest.ToolCall("print", `{}`))
	pooltest.Eventually(t, "the caller hears of the worker's refusal", func() bool { return f.Store().OutOfSpace() != nil })
	f.Must(ballast.Purge(f.Ctx))
	pooltest.WantAll(t, results(), "ok")
}
