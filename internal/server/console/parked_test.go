package console_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func answerAParkedCall(t *testing.T, s scene) {
	s.fleet.Serve(pooltest.NewParker("ask", nil).Tool)
	wait := s.fleet.Queue(pool.Options{Run: "q"}, pooltest.ToolCall("ask", `{}`))
	s.visit("")
	s.click("a", "1 parked")
	s.see("td .badge", "parked")
	s.visit("calls/q.0.0")
	s.click("button", "Answer")
	s.see("dialog p", "will notify")
	s.MustElement("dialog textarea").MustInput("Yes.")
	s.click("dialog button", "Answer")
	s.see(".story", "Answered by console")
	pooltest.Want(t, wait()[0], "ok", "Yes.")
}
