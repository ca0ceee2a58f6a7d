package worker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// roomyLease leaves a busy machine time between one lease of silence and two.
const roomyLease = 2 * time.Second

func awaitMissing(t *testing.T, f *pooltest.Fleet, id string) {
	t.Helper()
	pooltest.Eventually(t, "the worker has left the list", func() bool {
		return !slices.Contains(must(f.Store().Presence.WorkerIDs(f.Ctx)), id)
	})
}

func TestOnlyCallsThatAreSafeToRepeatMoveOnAfterOneLease(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: roomyLease})
	options := map[string][]tools.Option{
		"read":  {tools.ReadOnly()},
		"put":   {tools.Idempotent()},
		"pay":   nil,
		"keyed": {tools.Idempotent(), tools.Configure(func(s *protocol.ToolSpec) { s.Serial = "one" })},
		"once":  {tools.ReadOnly(), tools.Retry(protocol.RetryPolicy{Attempts: 1})},
	}
	var blocked, quick []*tools.Tool
	for name, opts := range options {
		blocked, quick = append(blocked, pooltest.Blocker(name, opts...).Tool), append(quick, pooltest.NewProbe(name, nil, opts...).Tool)
	}
	doomed, results := f.Serve(blocked...), map[string]func() []protocol.Result{}
	for name := range options {
		results[name] = f.Queue(pool.Options{Run: name}, pooltest.ToolCall(name, `{}`))
		f.AwaitState(protocol.NewKey(name, 0, 0), protocol.StateRunning)
	}
	f.Serve(quick...)
	doomed.Kill()

	// Its heartbeat comes back soon after each lapse, so it is never missing for a second lease.
	id := doomed.Info().ID
	untouched := func(name string) bool { return len(f.Events(protocol.NewKey(name, 0, 0))) == 1 }
	for lapses := 0; untouched("read") || untouched("put"); lapses++ {
		if lapses == 15 {
			t.Fatal("the repeatable calls were not taken over")
		}
		awaitMissing(t, f, id)
		time.Sleep(roomyLease / 4)
		f.Must(f.Store().Presence.Announce(f.Ctx, protocol.WorkerInfo{ID: id}, nil))
	}
	for _, name := range []string{"pay", "keyed", "once"} {
		if !untouched(name) {
			t.Errorf("%s was taken over after one lease", name)
		}
	}
	for name, outcome := range map[string]string{"read": "ok", "put": "ok", "pay": "outcome_unknown", "keyed": "ok", "once": "unavailable"} {
		pooltest.WantAll(t, results[name](), outcome)
	}
}

func TestTheFirstWorkerBackFromAnOutageTakesNoCallFromTheSecond(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*proxytest.Proxy){"stall": (*proxytest.Proxy).Freeze, "reconnect": (*proxytest.Proxy).Cut} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := pooltest.NewFleet(t, protocol.Settings{Lease: roomyLease})
			job := pooltest.Blocker("job", tools.ReadOnly(), tools.Concurrency(1))
			config := worker.Config{Tools: []*tools.Tool{job.Tool}}
			conn, holderLink := f.Proxied()
			holder := pooltest.Start(t, conn, config)
			results := f.Queue(pool.Options{}, pooltest.ToolCall("job", `{}`))
			job.AwaitRuns(t, 1)
			conn, otherLink := f.Proxied()
			other := pooltest.Start(t, conn, config)
			time.Sleep(roomyLease * 5 / 4) // in which its heartbeats are steady

			holderLink.Freeze() // which ends with no wait for a reconnect
			outage(otherLink)
			awaitMissing(t, f, holder.Info().ID)
			awaitMissing(t, f, other.Info().ID)
			deliveries := func() uint64 { return must(f.Store().Queues.Get(f.Ctx, "job")).Delivered.Count }
			before := deliveries()
			otherLink.Heal()
			pooltest.Eventually(t, "the other has looked at the call", func() bool { return deliveries() >= before+2 || job.Runs() > 1 })
			holderLink.Heal()
			job.Release()
			pooltest.WantAll(t, results(), "ok")
			job.WantRuns(t, 1)
		})
	}
}

func TestAWorkerOnASlowLinkKeepsItsLongCall(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: roomyLease})
	job := pooltest.Blocker("job", tools.ReadOnly(), tools.Concurrency(1))
	conn, link := f.Proxied()
	holder := pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{job.Tool}})
	results := f.Queue(pool.Options{}, pooltest.ToolCall("job", `{}`))
	job.AwaitRuns(t, 1)
	f.Serve(job.Tool)
	link.Deafen() // each heartbeat waits in vain for its answer, so the next comes too late
	awaitMissing(t, f, holder.Info().ID)
	time.Sleep(roomyLease)
	link.Heal()
	job.Release()
	pooltest.WantAll(t, results(), "ok")
	job.WantRuns(t, 1)
}
