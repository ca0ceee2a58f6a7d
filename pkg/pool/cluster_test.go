package pool_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func replicatedFleet(t *testing.T) (*pooltest.Fleet, *natstest.Nodes) {
	t.Helper()
	nodes := natstest.Cluster(t)
	return pooltest.FleetOn(t, nodes, protocol.Settings{Replicas: 3, Lease: 4 * time.Second}), nodes
}

// Each call's second try is claimed just as it is cancelled. On a replicated stream the slower
// writer is first told only that another write is in flight.
func TestCancelAgainstARetryOnThreeReplicas(t *testing.T) {
	t.Parallel()
	f, _ := replicatedFleet(t)
	var (
		paid, verdicts sync.Map
		cancels        sync.WaitGroup
	)
	f.Serve(pooltest.NewProbe("pay", func(ctx context.Context) error {
		call := tools.CallFrom(ctx)
		if call.Attempt > 1 {
			paid.Store(call.Key, true)
			return nil
		}
		_, index := call.Key.Position()
		cancels.Go(func() {
			time.Sleep(time.Duration(index%20) * 500 * time.Microsecond)
			verdicts.Store(call.Key, pooltest.Outcome(must(f.Cancel(f.Ctx, call.Key))))
		})
		return tools.NoEffect(errors.New("busy"))
	}, tools.Concurrency(4), tools.Retry(protocol.RetryPolicy{Delay: 4 * time.Millisecond})).Tool)
	results := f.Background(pool.Options{}, pooltest.Calls("pay", 200)...)()
	f.AwaitIdle()
	cancels.Wait()
	outcomes := map[string]int{}
	for _, r := range results {
		outcome := pooltest.Outcome(r)
		_, ran := paid.Load(r.Key)
		verdict, _ := verdicts.Load(r.Key)
		if outcomes[outcome]++; ran && outcome == "cancelled" || !ran && outcome == "ok" || verdict != outcome {
			t.Errorf("%s is %s, its cancel said %v, and that it paid is %v", r.Key, outcome, verdict, ran)
		}
	}
	t.Log(outcomes)
}

func TestRaisingReplicasLetsAPoolOutliveItsLeader(t *testing.T) {
	t.Parallel()
	nodes := natstest.Cluster(t)
	f := pooltest.FleetOn(t, nodes, protocol.Settings{Lease: 4 * time.Second})
	pay := pooltest.NewProbe("pay", nil, tools.Concurrency(4))
	f.Serve(pay.Tool)
	f.Do("pay", `{}`, pool.Options{Run: "early"})
	f.Must(f.Configure(f.Ctx, protocol.Settings{Replicas: 3}))
	js, leader := f.JetStream(), ""
	current := func(c *jetstream.ClusterInfo) bool {
		return c != nil && c.Leader != "" && len(c.Replicas) == 2 && c.Replicas[0].Current && c.Replicas[1].Current
	}
	for _, name := range []string{"BLOBS", "RUNS", "CONFIG", "WORKERS", "CALLS", "EVENTS"} {
		pooltest.Eventually(t, name+" has three copies", func() bool {
			stream, err := js.Stream(f.Ctx, "TOOLPOOL_default_"+name)
			if err != nil || !current(stream.CachedInfo().Cluster) {
				return false
			}
			leader = stream.CachedInfo().Cluster.Leader
			return true
		})
	}
	pooltest.Eventually(t, "the queue has three copies", func() bool {
		queue, err := js.Consumer(f.Ctx, "TOOLPOOL_default_CALLS", "pay")
		return err == nil && current(queue.CachedInfo().Cluster)
	})
	results := f.Background(pool.Options{}, pooltest.Calls("pay", 200)...)
	pay.AwaitRuns(t, 30)
	nodes.Servers[leader[1]-'0'].Stop()
	pooltest.WantAll(t, results(), "ok")
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Run: "early"}), "ok")
	pay.WantRuns(t, 201)
}
