package console_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// startSend starts the batch b, whose one side effect runs until it is released.
func startSend(t *testing.T, s scene) *pooltest.Probe {
	send := pooltest.Blocker("send")
	s.fleet.Serve(send.Tool)
	s.fleet.Queue(pool.Options{Run: "b"}, pooltest.Calls("send", 1)...)
	send.AwaitRuns(t, 1)
	return send
}

// wantNotice waits for the first notice that is a verdict, and expects its tone and text.
func (s scene) wantNotice(notice string) {
	s.t.Helper()
	shown := s.MustElement("#notices p:not(.busy)").MustEval(`function () { this.remove(); return this.className + ': ' + this.textContent }`)
	if shown.Str() != notice {
		s.t.Errorf("the notice is %q, want %q", shown.Str(), notice)
	}
}

func replayASlowCall(t *testing.T, s scene) {
	send := startSend(t, s)
	_, err := s.fleet.Cancel(s.fleet.Ctx, "b.0.0")
	s.fleet.Must(err)
	s.visit("calls/b.0.0")
	s.click("button", "Replay")
	s.click("dialog button", "Run it again")
	s.see(".facts", "Replay of")
	s.see("h1 .badge", "running")
	s.want("document.querySelector('dialog')", "null")
	send.AwaitRuns(t, 2)
}

func loseAReplaysAnswer(t *testing.T, s scene) {
	send := startSend(t, s)
	send.Release()
	proxy := s.throughAProxy("calls/b.0.0")
	s.click("button", "Replay")
	again := s.see("dialog button", "Run it again")
	proxy.Deafen()
	again.MustClick()
	send.AwaitRuns(t, 2)
	proxy.Cut()
	s.MustElement("dialog .problem")
	proxy.Heal()
	s.click("dialog button", "Go back")
	s.click("button", "Replay")
	s.click("dialog button", "Run it again")
	s.see(".facts", "Replay of")
	s.see("h1 .badge", "ok")
	send.WantRuns(t, 2)
}

func cancelTooLate(t *testing.T, s scene) {
	for _, c := range []struct{ run, route, yes, notice string }{
		{"one", "calls/one.0.0", "Cancel call", "warn: one.0.0 was not cancelled: it had already ended (ok)"},
		{"whole", "runs/whole", "Cancel run", "warn: whole was not cancelled: it had already ended"},
	} {
		slow := pooltest.Blocker(c.run)
		s.fleet.Serve(slow.Tool)
		finished := s.fleet.Queue(pool.Options{Run: c.run}, pooltest.Calls(c.run, 1)...)
		s.visit(c.route)
		s.see(".top p", c.run)
		s.click("button", "Cancel")
		slow.Release()
		finished()
		s.click("dialog button", c.yes)
		s.wantNotice(c.notice)
		slow.WantRuns(t, 1)
	}
}

func cancelASideEffect(t *testing.T, s scene) {
	startSend(t, s)
	s.visit("runs/b")
	s.click("button", "Cancel")
	s.click("dialog button", "Cancel run")
	s.wantNotice("warn: Cancelled b. A side effect was cut short, and may have taken effect")
	s.visit("")
	s.see("tbody tr", "1 of 1")
	s.want(`[...document.querySelectorAll('td')].some((cell) => cell.textContent === '0.0 ms')`, "false")
}

func resolveAnUnknownOutcome(t *testing.T, s scene) {
	startSend(t, s)
	_, err := s.fleet.Cancel(s.fleet.Ctx, "b.0.0")
	s.fleet.Must(err)
	s.visit("calls/b.0.0")
	s.click("button", "It happened")
	s.see("dialog label", "Note").MustElement("input").MustInput("in the outbox")
	s.click("dialog button", "Resolve")
	s.see(".story", "Resolved by console: it happened")
	s.see(".story", "in the outbox")
	s.see("button:disabled", "Replay")
}
