package format_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// checkFeatures uses each record that fillFeatures has left.
func checkFeatures(ctx context.Context, t *testing.T, p *pool.Pool, conn *nats.Conn) {
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{readOnlyEcho(), refund()}})
	checkReceipt(ctx, t, p)

	completed, err := p.Complete(ctx, "parked.0.0", pool.Answer{Content: "rendered"})
	must(t, err)
	pooltest.Want(t, completed, "ok", "rendered")
	life, err := p.Life(ctx, "parked.0.0")
	must(t, err)
	var log []protocol.EventType
	for _, event := range life.Events {
		log = append(log, event.Type)
	}
	same(t, "the carried log", log, []protocol.EventType{protocol.EventStarted, protocol.EventParked, protocol.EventFinished})

	sessions := dispatch.Of(p).Store().Sessions
	for _, s := range []struct {
		scope, kind, name string
		retired           bool
	}{{"", "shell", "closed", true}, {"acme", "browse", "open", false}} {
		owner, err := sessions.Owner(ctx, s.scope, s.kind, s.name)
		must(t, err)
		same(t, "that the session has a host", owner.Host != "", true)
		retired, err := sessions.HostRetired(ctx, owner)
		must(t, err)
		same(t, "that its host has stopped", retired, s.retired)
	}

	// Only the run's log has the first result now.
	first, err := dispatch.Of(p).Store().Calls.Get(ctx, "kept.0.0")
	must(t, err)
	must(t, dispatch.Of(p).Store().Retention.RemoveCall(ctx, first))
	same(t, "an answer from a kept result", approveAndResume(ctx, t, p, keeper(t, p), "kept.0.1").Answer, "{\"n\":1}\n{\"cents\":1}")
	_, err = dispatch.Of(p).Store().Calls.Get(ctx, "kept.0.0")
	same(t, "that its call was not made again", errors.Is(err, pool.ErrNotFound), true)
	same(t, "an answer from a background call", approveAndResume(ctx, t, p, backgrounder(t, p), "out.0.0").Answer, `{"cents":2}`)

	next, err := summarizer(t, p, "never asked for").Run(ctx, "More.", agent.Options{Thread: "long"})
	must(t, err)
	if len(next.Summaries) != 1 || next.Summaries[0].Text != "They wrote x." {
		t.Errorf("the thread's summaries are %v", next.Summaries)
	}

	for id, answer := range map[string]string{"fork0": "{\"n\":1}\n{\"n\":2}", "fork1": `{"n":1}`} {
		fork, err := agent.Read(ctx, p, id)
		must(t, err)
		if fork.Fork == nil || fork.Fork.Run != "parent" || fork.Answer != answer {
			t.Errorf("%s comes from %v, and answered %q", id, fork.Fork, fork.Answer)
		}
	}
}

// checkReceipt makes the planned trim, which an archive that is over a lease old has had already.
func checkReceipt(ctx context.Context, t *testing.T, p *pool.Pool) {
	st := dispatch.Of(p).Store()
	pooltest.Eventually(t, "the trim is made", func() bool {
		catalog, err := st.Config.Read(ctx)
		must(t, err)
		upkeep := catalog.Upkeep
		if len(upkeep.Cuts) > 0 && !upkeep.Busy {
			cut := upkeep.Cuts[0]
			cut.Due = time.Unix(0, 0)
			upkeep.Cuts = append(upkeep.Cuts[:0:0], cut)
			_ = st.Retention.SaveUpkeep(ctx, &upkeep) // if the pool's own janitor wins, this is tried again
			must(t, janitor.Pass(ctx, st, 0))
		}
		return len(upkeep.Cuts) == 0
	})
	results, err := p.CallAll(ctx, payroll(), pool.Options{Run: "payroll", Scope: "acme"})
	must(t, err)
	pooltest.Want(t, results[0], "outcome_unknown", "already run")
	pooltest.Want(t, results[1], "ok")
}
