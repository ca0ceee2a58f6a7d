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
	results := make(chan protocol.Result, 8)
	pooltest.Start(t, connect(nats.UserInfo("worker", "b"), nats.CustomInboxPrefix("_WORKER")), worker.Config{
		Tools: []*tools.Tool{limited.Tool, paced.Tool}, OnResult: func(r protocol.Result) { results <- r },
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
}
