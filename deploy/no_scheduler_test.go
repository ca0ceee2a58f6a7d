package deploy_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// A worker's login cannot be the scheduler, and a caller that does not wait will not.
func TestCallsThatAreHandedBackToWaitReturnWithNoScheduler(t *testing.T) {
	t.Setenv("ORCHESTRATOR_PASSWORD", `"a"`)
	t.Setenv("WORKER_PASSWORD", `"b"`)
	at := natstest.Start(t, func(o *server.Options) {
		if err := o.ProcessConfigFile("nats/users.conf"); err != nil {
			t.Fatal(err)
		}
	})
	connect := func(opts ...nats.Option) *nats.Conn {
		conn, err := broker.Connect(t.Context(), at.URL, opts...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		return conn
	}
	p, err := pool.Open(t.Context(), connect(nats.UserInfo("orchestrator", "a")), pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	limited := pooltest.NewProbe("limited", func(ctx context.Context) error {
		if tools.CallFrom(ctx).Attempt == 1 {
			return tools.RateLimited(300*time.Millisecond, nil)
		}
		return nil
	}, tools.FleetConcurrency(2))
	paced := pooltest.NewProbe("paced", nil, tools.Rate(1, time.Second))
	shut := pooltest.NewProbe("shut", func(ctx context.Context) error {
		if tools.CallFrom(ctx).Scope == "bad" {
			return tools.RateLimited(5*time.Minute, nil)
		}
		return nil
	}, tools.FleetConcurrency(1), tools.Deadline(time.Hour))
	if err := p.Configure(t.Context(), protocol.Settings{Lease: pooltest.Lease}); err != nil {
		t.Fatal(err)
	}
	results := make(chan protocol.Result, 8)
	w := pooltest.Start(t, connect(nats.UserInfo("worker", "b"), nats.CustomInboxPrefix("_WORKER")), worker.Config{
		Tools: []*tools.Tool{limited.Tool, paced.Tool, shut.Tool}, OnResult: func(r protocol.Result) { results <- r },
	})

	calls := append(pooltest.Calls("limited", 4), pooltest.Calls("paced", 4)...)
	if _, err := p.CallAll(t.Context(), calls, pool.Options{Detach: true}); err != nil {
		t.Fatal(err)
	}
	pooltest.Eventually(t, "every call has ended", func() bool { return len(results) == len(calls) })
	for range calls {
		pooltest.Want(t, <-results, "ok")
	}
	limited.WantRuns(t, 8)
	paced.WantRuns(t, 4)

	// A call that is cancelled in its wait gives up its place under fleet_concurrency.
	if _, err := p.CallAll(t.Context(), pooltest.Calls("shut", 1), pool.Options{Detach: true, Run: "r", Scope: "bad"}); err != nil {
		t.Fatal(err)
	}
	pooltest.Eventually(t, "it has been handed back", func() bool { return shut.Runs() == 1 && w.Info().Tools["shut"].Busy == 0 })
	if _, err := p.CancelRun(t.Context(), "r"); err != nil {
		t.Fatal(err)
	}
	if _, err := p.CallAll(t.Context(), pooltest.Calls("shut", 1), pool.Options{Detach: true}); err != nil {
		t.Fatal(err)
	}
	shut.AwaitRuns(t, 2)
}
