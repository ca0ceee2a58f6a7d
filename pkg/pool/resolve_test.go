package pool_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var happened, didNotHappen = pool.Resolution{Happened: true}, pool.Resolution{}

func answerLate(f *pooltest.Fleet, key protocol.Key) {
	late := protocol.Event{Result: &protocol.Result{Status: protocol.StatusOK}}
	f.Must(f.Store().Events.Note(f.Ctx, must(f.Store().Calls.Get(f.Ctx, key)), late))
}

func TestAResolutionDecidesWhatIsReplayed(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	refund, fail := failing("refund")
	f.Serve(refund.Tool)
	fail(protocol.KindOutcomeUnknown)
	must(f.CallAll(f.Ctx, pooltest.Calls("refund", 4), pool.Options{Run: "r"}))
	f.Must(f.Resolve(f.Ctx, "r.0.0", didNotHappen))
	f.Must(f.Resolve(f.Ctx, "r.0.1", happened))
	f.Must(f.Resolve(f.Ctx, "r.0.2", didNotHappen))
	answerLate(f, "r.0.2")
	wantError(t, f.Resolve(f.Ctx, "r.0.2", didNotHappen), pool.ErrConflict, "answered late")
	if left := must(gather(f.History(f.Ctx, pool.Filter{Unresolved: true}))); len(left) != 1 || left[0].Key != "r.0.3" {
		t.Errorf("unresolved are %+v", left)
	}
	wantReplay(t, f, byKey("r.0.1", "r.0.2"), writes, "happened", "happened")

	first := wantReplay(t, f, failures, writes, "outcome_unknown", "happened", "happened", "needs_key")[0].Replay.Key
	wantReplay(t, f, failures, writes, "unsettled", "happened", "happened", "needs_key", "needs_key")
	f.Must(f.Resolve(f.Ctx, first, happened))
	wantReplay(t, f, failures, writes, "recovered", "happened", "happened", "needs_key", "happened")
	f.Must(f.Resolve(f.Ctx, first, didNotHappen))
	fail(protocol.KindFailed)
	second := wantReplay(t, f, failures, writes, "failed", "happened", "happened", "needs_key", "duplicate")[0].Replay.Key
	f.Must(f.Resolve(f.Ctx, "r.0.0", happened))
	wantReplay(t, f, pool.Filter{Run: second.Run()}, writes, "recovered")
	refund.WantRuns(t, 6)
}

func TestAResolutionIsStoredOnceAndCanBeCorrected(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	refund, fail := failing("refund")
	f.Serve(refund.Tool)
	wantError(t, f.Resolve(f.Ctx, f.Do("refund", `{}`).Key, happened), pool.ErrConflict, "ended as failed")
	wantError(t, f.Resolve(f.Ctx, "z.0.0", happened), pool.ErrNotFound, "z.0.0")
	fail(protocol.KindOutcomeUnknown)
	key := f.Do("refund", `{}`, pool.Options{Run: "r"}).Key
	wantError(t, f.Resolve(f.Ctx, key, pool.Resolution{Note: strings.Repeat("n", 4001)}), pool.ErrInvalid, "limit")
	seen := pool.Resolution{Happened: true, By: "ada", Note: "in the ledger"}
	for _, resolution := range []pool.Resolution{seen, seen, happened, didNotHappen, didNotHappen} {
		f.Must(f.Resolve(f.Ctx, key, resolution))
	}
	life := must(f.Life(f.Ctx, key))
	pooltest.Want(t, life.Result, "outcome_unknown")
	notes := life.Events[len(life.Events)-3:]
	if notes[0].Type != protocol.EventFinished || notes[1].By != "ada" || notes[1].Note != seen.Note || notes[1].Time.IsZero() || *life.Happened {
		t.Errorf("its life is %+v", life)
	}

	f.Must(f.Delete(f.Ctx, "r"))
	f.Do("refund", `{}`, pool.Options{Run: "r"})
	if again := must(f.Life(f.Ctx, key)); again.Happened != nil {
		t.Errorf("a new call under its key has %+v", again.Events)
	}
}

func TestANoteDoesNotGoBeforeItsCall(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.Blocker("pay")
	f.Serve(pay.Tool, pooltest.NewProbe("echo", nil).Tool)
	f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`))
	pay.AwaitRuns(t, 1)
	answerLate(f, "r.0.0") // as a worker does just before it stores the result
	f.Do("echo", `{}`)
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "the later call is trimmed", func() bool {
		return must(f.Info(f.Ctx)).Calls == 1 && must(f.Store().Retention.Extent(f.Ctx)).FirstEvent > 1
	})
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Hour}))
	must(f.Cancel(f.Ctx, "r.0.0"))
	wantReplay(t, f, byKey("r.0.0"), writes, "happened")
	f.Must(f.Resolve(f.Ctx, "r.0.0", happened))
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "the pool is empty", func() bool { return must(f.Info(f.Ctx)).Bytes == 0 })
}
