package console_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// pauseARun leaves the run r as `orchestrator run` would: its call r.0.0 has ended, and r.0.1 is held.
func pauseARun(t *testing.T, s scene, maxTurns int) {
	pauseARunWith(t, s, config.Agent{MaxTurns: maxTurns})
}

func pauseARunWith(t *testing.T, s scene, block config.Agent) {
	const refund = `
turns:
  - calls: [{id: a, name: look}, {id: b, name: pay, args: {amount: 200}}]
  - say: Refunded.`
	path := filepath.Join(t.TempDir(), "refund.yaml")
	s.fleet.Must(os.WriteFile(path, []byte(refund), 0o600))
	s.fleet.Serve(pooltest.NewProbe("look", nil, tools.ReadOnly()).Tool)
	setup := agentsetup.Setup{Agent: block}.With(agentsetup.Overrides{Model: "script:" + path})
	config, stored, err := setup.Build(func(m model.Model) model.Model { return m })
	s.fleet.Must(err)
	a, err := agent.New(s.fleet.Pool, config)
	s.fleet.Must(err)
	run, err := a.Run(s.fleet.Ctx, "Refund it", agent.Options{Run: "r", Setup: stored})
	if run.Status != protocol.RunPaused {
		t.Fatalf("the run is %s: %v", run.Status, err)
	}
}

func resumeAPausedRun(t *testing.T, s scene) {
	pauseARun(t, s, 0)
	s.visit("runs/r")
	s.see(".lane", "held")
	s.want(`[...document.querySelectorAll('summary .badge')].map((badge) => badge.textContent)`, "ok,held")
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, "r.0.1", pool.Approval{}))
	s.see("details + details .badge", "ok")
	s.click("button", "Resume")
	s.see(".transcript p", "Refunded.")
	s.pay.WantRuns(t, 1)
}

func showALateResult(t *testing.T, s scene) {
	const badges = `[...document.querySelectorAll('summary .badge')].map((badge) => badge.textContent)`
	pauseARunWith(t, s, config.Agent{BackgroundAfter: time.Hour})
	s.visit("runs/r")
	s.see("summary .badge", "background")
	s.want(badges, "ok,background")
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, "r.0.1", pool.Approval{}))
	s.click("button", "Resume")
	s.see(".transcript .late summary", "pay")
	s.want(badges, "ok,background,ok")
	s.want(`document.querySelectorAll('.transcript .user').length`, "1")
}

func resumeAtTheLimit(t *testing.T, s scene) {
	pauseARun(t, s, 1)
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, "r.0.1", pool.Approval{}))
	s.want(`(await fetch('/v1/runs/r/resume', {method: 'POST'})).status`, "202")
	s.visit("runs/r")
	s.see("h1 .badge", "error")
	s.click("button", "Resume")
	s.wantNotice("bad: r failed: the model gave no answer within the limit of 1 turns")
}

func editARunsCall(t *testing.T, s scene) {
	pauseARun(t, s, 0)
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, "r.0.1", pool.Approval{Args: json.RawMessage(`{"amount": 50}`)}))
	s.visit("runs/r")
	const edited = "summary:has(.badge + * + .badge)"
	s.see(edited+" .quiet", `{"amount":50}`)
	s.click("button", "Resume")
	s.see(".transcript p", "Refunded.")
	s.MustReload()
	s.click(edited, "edited")
	s.see("details pre", `"amount": 200`)
	s.see("details pre", `the approver changed these arguments: {"amount":50}`)
}

func countOpenCalls(t *testing.T, s scene) {
	const calls = `document.querySelector('tbody td:nth-child(5)').textContent`
	pauseARun(t, s, 0)
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, "r.0.1", pool.Approval{Args: json.RawMessage(`{"amount": 50}`)}))
	s.visit("runs")
	s.see("td", "paused")
	s.want(calls, "2")
	_, err := s.fleet.CancelRun(s.fleet.Ctx, "r")
	s.fleet.Must(err)
	s.see("td", "cancelled")
	s.want(calls, "2")
	s.visit("runs/r")
	s.see("summary", "the approver changed")
}

func forkARun(t *testing.T, s scene) {
	pauseARun(t, s, 0)
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, "r.0.1", pool.Approval{}))
	s.visit("runs/r")
	s.see("details + details .badge", "ok")
	s.click("button", "Resume")
	s.see(".transcript p", "Refunded.")
	s.click("article:has(details) button", "Fork here")
	s.MustElement("dialog textarea[name=system]").MustInput("Be strict.")
	s.click("dialog button", "Fork")
	s.see(".transcript .system p", "Be strict.")
	s.see("h1 .badge", "ok")
	s.want(`[...document.querySelectorAll('summary .badge')].map((badge) => badge.textContent)`, "recorded,ok,recorded,ok")
	s.see(".tiles", "and 2 recorded")
	s.click("summary", "pay")
	s.see("details .note", "This is the result of r.0.1")
	s.pay.WantRuns(t, 1)
	s.click("article:last-child button", "Fork here")
	s.click("dialog button", "Fork")
	s.see(".assistant h3", "From fork-")
	s.click(".assistant h3 a", "fork-")
	s.see("main", "a fork of r at turn 0")
}
