//go:build unix

package released_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

// wantShutOut checks that no released program opens the pool.
func wantShutOut(t *testing.T, old programs) {
	t.Helper()
	for _, command := range [][]string{
		{"toolworker"},
		{"orchestrator", "call", "pay", `{"item": "nothing"}`},
		{"orchestrator", "run", "Undo it.", "--model", "script:refund.yaml"},
		{"orchestrator", "calls"},
		{"orchestrator", "pool", "--retention", "1h"},
		{"orchestrator", "serve", "--listen", "127.0.0.1:0"},
	} {
		wantMention(t, old.start(command[0], command[1:]...).exits(exitFailed).stderr.String(), shutOut)
	}
}

func TestANewPoolShutsOutTheRelease(t *testing.T) {
	s := newSite(t)
	s.new.worker()
	wantShutOut(t, s.old)
	s.new.wantFormat(2)
	s.wantLedger()
}

func TestTheUpgradeIsRefusedWhileAnOldWorkerLives(t *testing.T) {
	s := releasedSite(t)
	old, current := s.old.worker(), s.new.worker()
	refusal := s.new.exits(exitUsage, "pool", "--upgrade").stderr.String()
	wantMention(t, refusal, "(worker "+s.new.workerID(old)+")")
	s.new.wantFormat(1)

	old.stop()
	s.new.succeeds("pool", "--upgrade")
	s.new.wantFormat(2)
	wantText(t, s.new.succeeds("call", "pay", `{"item": "tea"}`), "new paid tea\n") // with no restart
	current.stop()
}

func TestTheUpgradeIsRefusedWhileAnOldOrchestratorDrivesARun(t *testing.T) {
	s := releasedSite(t)
	s.new.worker()
	driver := s.old.start("orchestrator", "run", "Wait.", "--model", "script:wait.yaml", "--id", "r")
	s.awaitEffect("new waits")
	wantMention(t, s.new.exits(exitUsage, "pool", "--upgrade").stderr.String(), "(the driver of run r)")
	s.new.wantFormat(1)

	s.proceed()
	wantText(t, driver.exits(0).stdout.String(), "The wait is over.\n")
	s.new.succeeds("pool", "--upgrade")
	s.new.wantFormat(2)
}

func TestANewOrchestratorDrivesItsRunThroughTheUpgrade(t *testing.T) {
	s := releasedSite(t)
	s.new.worker()
	driver := s.new.start("orchestrator", "run", "Wait.", "--model", "script:wait.yaml")
	s.awaitEffect("new waits")
	s.new.succeeds("pool", "--upgrade")
	s.proceed()
	wantText(t, driver.exits(0).stdout.String(), "The wait is over.\n")
	s.wantLedger("new waits")
}

func TestTheUpgradeKeepsHistoryAQueuedCallAndAPausedRun(t *testing.T) {
	s := releasedSite(t, "--retention", "30d")
	worker := s.old.worker()
	s.old.succeeds("call", "pay", `{"item": "tea"}`, "--id", "done", "--scope", "acme", "--meta", "user=ada")
	s.old.exits(exitFailed, "call", "pay", `{}`, "--id", "invalid")
	s.old.exits(exitPaused, "run", "Undo it.", "--model", "script:refund.yaml", "--id", "paused")
	worker.stop()
	s.old.succeeds("call", "pay", `{"item": "cup"}`, "--id", "queued", "--detach")
	detailed := []string{"done.0.0", "invalid.0.0", "paused", "paused.0.0", "paused.1.0", "queued.0.0"}
	history, settings := s.old.history(detailed...), s.old.info().Settings

	s.new.succeeds("pool", "--upgrade")
	wantShutOut(t, s.old)
	wantText(t, s.new.history(detailed...), history)
	if info := s.new.info(); info.Format != 2 || info.Settings != settings {
		t.Errorf("the pool is %+v, want format 2 and the settings %+v", info, settings)
	}

	s.new.worker()
	s.awaitEffect("new paid cup")
	wantText(t, s.new.succeeds("call", "pay", `{"item": "cup"}`, "--id", "queued"), "new paid cup\n")
	wantText(t, s.new.succeeds("call", "pay", `{"item": "tea"}`, "--id", "done", "--scope", "acme", "--meta", "user=ada"), "old paid tea\n")
	s.new.succeeds("approve", "paused.1.0")
	wantText(t, s.new.succeeds("resume", "paused"), "old paid mug, new refunded mug\n")
	s.wantLedger("old paid tea", "old paid mug", "new paid cup", "new refunded mug")
}

func TestARunningOldServerRefusesCallsAfterTheUpgrade(t *testing.T) {
	s := releasedSite(t)
	s.new.worker()
	post := s.old.serve()
	const call = `{"calls": [{"name": "pay", "args": {"item": "tea"}}]}`
	_, answer := post("/v1/calls", call)
	wantMention(t, answer, "new paid tea")

	s.new.succeeds("pool", "--upgrade")
	// It goes by the settings that it read last, for a part of a lease. A held call has no side effect.
	pooltest.Eventually(t, "the server knows of the upgrade", func() bool {
		_, answer := post("/v1/calls", `{"calls": [{"name": "refund", "args": {"item": "tea"}}]}`)
		return strings.Contains(answer, shutOut)
	})
	before := s.new.history()
	status, answer := post("/v1/calls", call)
	if status < http.StatusInternalServerError || !strings.Contains(answer, shutOut) {
		t.Errorf("got %d %s, want an error that says %q", status, answer, shutOut)
	}
	wantText(t, s.new.history(), before)
	s.wantLedger("new paid tea")
}

func TestAnOldWorkerThatWasFrozenThroughTheUpgradeRunsNoNewCall(t *testing.T) {
	s := releasedSite(t, "--lease", "1s")
	frozen := s.old.worker()
	frozen.Signal(syscall.SIGSTOP)
	pooltest.Eventually(t, "its lease is over", func() bool { return s.new.succeeds("workers", "--json") == "" })
	s.new.succeeds("pool", "--upgrade")

	frozen.Signal(syscall.SIGCONT)
	caller := s.new.start("orchestrator", "call", "pay", `{"item": "tea"}`)
	frozen.awaitLog("handing back a call")
	s.wantLedger()

	s.new.worker()
	wantText(t, caller.exits(0).stdout.String(), "new paid tea\n")
	// Each of these may reach the old worker first, and must not stay with it.
	for _, item := range []string{"cup", "mug", "pot"} {
		s.new.succeeds("call", "pay", `{"item": "`+item+`"}`)
	}
	frozen.stop()
	s.wantLedger("new paid tea", "new paid cup", "new paid mug", "new paid pot")
	s.new.wantFormat(2)
}

func TestAMistakenCommandUpgradesNothing(t *testing.T) {
	s := releasedSite(t)
	wantMention(t, s.new.exits(exitUsage, "pool", "--upgrade", "--lease", "1ms").stderr.String(), "goes alone")
	wantMention(t, s.new.exits(exitUsage, "pool", "--upgrade", "--pool", "defualt").stderr.String(), "no pool defualt")
	s.new.wantFormat(1)
}

func TestUpgradesMayRaceAndBeRepeated(t *testing.T) {
	s := releasedSite(t)
	racing := []*process{
		s.new.start("orchestrator", "pool", "--upgrade"),
		s.new.start("orchestrator", "pool", "--upgrade"),
		s.new.start("orchestrator", "pool", "--retention", "2d"),
	}
	for _, command := range racing {
		command.exits(0)
	}
	s.new.wantFormat(2)
	s.new.succeeds("pool", "--upgrade")
	s.new.succeeds("pool", "--worker-wait", "5m")
	if info := s.new.info(); info.Format != 2 || info.Settings.Retention != 48*time.Hour || info.Settings.WorkerWait != 5*time.Minute {
		t.Errorf("the pool is %+v, want format 2 and both changes", info)
	}
}

func TestEachPoolOfABrokerHasItsOwnFormat(t *testing.T) {
	s := releasedSite(t)
	oldElsewhere, newElsewhere := s.old, s.new
	oldElsewhere.pool, newElsewhere.pool = "second", "second"
	oldElsewhere.worker()

	s.new.succeeds("pool", "--upgrade")
	s.new.wantFormat(2)
	newElsewhere.wantFormat(1)
	wantText(t, newElsewhere.succeeds("call", "pay", `{"item": "tea"}`), "old paid tea\n")
}

func TestALostPoolIsMadeAgainAtItsFormat(t *testing.T) {
	s := releasedSite(t)
	loseAndAwaitWorker := func() {
		s.loseBrokerData()
		// A command would make the pool itself, so ask the broker.
		js, err := jetstream.New(s.broker.Connect(t))
		if err != nil {
			t.Fatal(err)
		}
		pooltest.Eventually(t, "the worker has made the pool and a queue", func() bool {
			account, err := js.AccountInfo(t.Context())
			return err == nil && account.Consumers > 0
		})
	}
	worker := s.new.worker()
	loseAndAwaitWorker()
	s.new.wantFormat(1)
	s.old.succeeds("pool")
	worker.stop()

	s.new.succeeds("pool", "--upgrade")
	s.new.worker()
	loseAndAwaitWorker()
	s.new.wantFormat(2)
}
