//go:build unix

package released_test

import (
	"testing"
	"time"
)

// bothWays runs a test on a format 1 pool twice: with the old programs as one and the new as the other, and the reverse.
func bothWays(t *testing.T, test func(t *testing.T, s *site, one, other programs)) {
	t.Parallel()
	t.Run("old with new", func(t *testing.T) {
		s := releasedSite(t)
		test(t, s, s.old, s.new)
		s.new.wantFormat(1)
	})
	t.Run("new with old", func(t *testing.T) {
		s := releasedSite(t)
		test(t, s, s.new, s.old)
		s.new.wantFormat(1)
	})
}

func TestOneVersionCallsTheOthersWorker(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site, one, other programs) {
		other.worker()
		paid := other.version + " paid tea"
		wantText(t, one.succeeds("call", "pay", `{"item": "tea"}`, "--id", "b"), paid+"\n")
		wantText(t, other.succeeds("call", "pay", `{"item": "tea"}`, "--id", "b"), paid+"\n")
		one.exits(exitFailed, "call", "pay", `{}`, "--id", "invalid")
		s.wantLedger(paid)

		history := one.history("b.0.0", "invalid.0.0")
		wantMention(t, history, paid)
		wantMention(t, history, `"invalid_args"`)
		wantText(t, other.history("b.0.0", "invalid.0.0"), history)
	})
}

func TestOneVersionApprovesAndResumesTheOthersRun(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site, one, other programs) {
		one.worker()
		paid, refunded := one.version+" paid mug", one.version+" refunded cup"
		other.exits(exitPaused, "run", "Undo it.", "--model", "script:refund.yaml", "--id", "r")
		s.wantLedger(paid)

		one.succeeds("approve", "r.1.0", "--args", `{"item": "cup"}`, "--by", "ada")
		wantText(t, one.succeeds("resume", "r"), paid+`, [the approver changed these arguments: {"item":"cup"}]`+"\n"+refunded+"\n")
		s.wantLedger(paid, refunded)

		history := other.history("r", "r.1.0")
		wantMention(t, history, `"ada"`)
		wantText(t, one.history("r", "r.1.0"), history)
	})
}

func TestOneVersionDecidesOnCallsForTheOthersWorker(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site, one, other programs) {
		other.worker()
		other.exits(exitPaused, "call", "refund", `{"item": "tea"}`, "--id", "no")
		other.exits(exitPaused, "call", "refund", `{"item": "mug"}`, "--id", "yes")
		one.succeeds("reject", "no.0.0", "--reason", "it was drunk")
		one.succeeds("approve", "yes.0.0")

		wantMention(t, other.exits(exitFailed, "call", "refund", `{"item": "tea"}`, "--id", "no", "--json").stdout.String(), "it was drunk")
		wantText(t, other.succeeds("call", "refund", `{"item": "mug"}`, "--id", "yes"), other.version+" refunded mug\n")
		s.wantLedger(other.version + " refunded mug")
	})
}

func TestOneVersionCancelsTheOthersCalls(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site, one, other programs) {
		other.succeeds("call", "pay", `{"item": "tea"}`, "--id", "queued", "--detach")
		wantMention(t, one.succeeds("cancel", "queued", "--json"), `"kind":"cancelled"`)

		worker := other.worker()
		caller := other.start("orchestrator", "call", "wait", "--id", "running", "--json")
		s.awaitEffect(other.version + " waits")
		one.succeeds("cancel", "running")
		wantMention(t, caller.exits(exitFailed).stdout.String(), `"kind":"outcome_unknown"`)

		other.succeeds("call", "pay", `{"item": "mug"}`) // it is behind the cancelled call in the queue
		worker.stop()                                    // the drain would not end if the tool still waited
		s.wantLedger(other.version+" waits", other.version+" paid mug")
		wantText(t, one.history("queued.0.0", "running.0.0"), other.history("queued.0.0", "running.0.0"))
	})
}

func TestOneVersionDoesNotRepeatTheSideEffectOfTheOthersKilledWorker(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site, one, other programs) {
		one.succeeds("pool", "--lease", "2s")
		killed := other.worker()
		caller := one.start("orchestrator", "call", "wait", "--json")
		s.awaitEffect(other.version + " waits")
		killed.Kill()
		s.proceed()
		one.worker()
		wantMention(t, caller.exits(exitFailed).stdout.String(), `"kind":"outcome_unknown"`)
		s.wantLedger(other.version + " waits")
	})
}

func TestBothVersionsChangeTheSettings(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *site, one, other programs) {
		want := one.info().Settings
		want.Retention, want.WorkerWait = 48*time.Hour, 5*time.Minute
		one.succeeds("pool", "--retention", "2d")
		other.succeeds("pool", "--worker-wait", "5m")
		if got := one.info().Settings; got != want {
			t.Errorf("the settings are %+v, want %+v", got, want)
		}
	})
}
