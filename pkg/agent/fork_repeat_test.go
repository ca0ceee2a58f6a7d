package agent_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestAParentsCallThatMayRepeatAForksIsHeld(t *testing.T) {
	r := newRig(t)
	ctx := t.Context()
	parent := r.agent(playing(together(call("refund", 0)), together(call("ship", 1), call("ship", 2), call("ship", 3), call("ship", 40), call("ship", 5), call("ship", 6))))
	r.run(parent)

	a := r.agent(playing(together(call("ship", 1), call("ship", 2), call("ship", 3), call("ship", 4))))
	r.fork(a, "r", 0, "f")
	r.check(r.pool.Approve(ctx, "f.0.0", pool.Approval{}))
	r.check(r.pool.Reject(ctx, "f.0.1", pool.Rejection{}))
	r.check(r.pool.Approve(ctx, "f.0.3", pool.Approval{Args: json.RawMessage(`{"n":40}`)}))
	r.sound(a.Resume(ctx, "f", agent.Options{}))
	r.fork(r.agent(playing(together(call("ship", 5)))), "f", 0, "g")

	r.check(r.pool.Reject(ctx, "r.0.0", pool.Rejection{}))
	paused := r.resume(parent)
	equal(t, heldKeys(paused), []protocol.Key{"r.1.0", "r.1.2", "r.1.3", "r.1.4"})
	equal(t, r.ran.sorted(), []string{"ship 1", "ship 2", "ship 40", "ship 6"})
	equal(t, []protocol.Key{paused.Held[0].MayRepeat, r.life("r.1.4").MayRepeat}, []protocol.Key{"f.0.0", "g.0.0"})

	// The parent's model is told of an edit, even once the reason for the hold has gone.
	r.check(r.pool.Reject(ctx, "f.0.2", pool.Rejection{}))
	r.check(r.pool.Approve(ctx, "r.1.2", pool.Approval{Args: json.RawMessage(`{"n":"30"}`)}))
	for _, key := range []protocol.Key{"r.1.0", "r.1.3", "r.1.4"} {
		r.check(r.pool.Reject(ctx, key, pool.Rejection{}))
	}
	equal(t, ownResults(r.resume(parent))[3], "[the approver changed these arguments: {\"n\":30}]\nship 30")
	equal(t, r.ran.sorted(), []string{"ship 1", "ship 2", "ship 30", "ship 40", "ship 6"})
}

func TestAParentsCallIsHeldThoughItsForkIsDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx := t.Context()
	r.check(r.pool.Configure(ctx, protocol.Settings{Lease: 2 * time.Second})) // a delete waits for one
	parent := r.agent(playing(together(call("refund", 0)), together(call("ship", 1))))
	r.run(parent)
	a := r.agent(playing(together(call("ship", 1))))
	r.fork(a, "r", 0, "f")
	r.check(r.pool.Approve(ctx, "f.0.0", pool.Approval{}))
	r.sound(a.Resume(ctx, "f", agent.Options{}))
	r.check(r.pool.Delete(ctx, "f"))

	r.check(r.pool.Reject(ctx, "r.0.0", pool.Rejection{}))
	equal(t, heldKeys(r.resume(parent)), []protocol.Key{"r.1.0"})
	equal(t, r.ran.all(), []string{"ship 1"})
}
