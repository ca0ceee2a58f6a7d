package console_test

import (
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func decideUnderThePointer(t *testing.T, s scene) {
	small := s.fleet.Do("pay", `{"amount": 20}`)
	s.fleet.Do("pay", `{"amount": 9000}`)
	s.visit("approvals")
	s.see(".approval pre", "9000")
	next := s.point(".approval + .approval button", "Approve")
	at := s.point("button", "Approve")
	s.fleet.Must(s.fleet.Reject(s.fleet.Ctx, small.Key, pool.Rejection{By: "ada"}))
	s.fleet.Do("pay", `{"amount": 777}`)
	s.see(".approval pre", "777")
	s.wantUnder(at, "")
	s.wantUnder(next, "Approve")
	s.see(".approval", "Rejected by ada")
	s.pay.WantRuns(t, 0)

	s.click("button", "Clear decided")
	s.MustWait(`() => document.querySelectorAll('.approval').length === 2`)
}

func finishUnderThePointer(_ *testing.T, s scene) {
	held := s.fleet.Do("pay", `{}`)
	s.visit("calls/" + string(held.Key))
	at := s.point("button", "Approve")
	s.fleet.Must(s.fleet.Approve(s.fleet.Ctx, held.Key, pool.Approval{By: "ada"}))
	s.see("h1 .badge", "ok")
	s.wantUnder(at, "")
}

func listManyHeldCalls(_ *testing.T, s scene) {
	s.fleet.Do("pay", `{}`, pool.Options{Run: "first"})
	s.fleet.Queue(pool.Options{Run: "many"}, pooltest.Calls("pay", 52)...)
	s.visit("approvals")
	s.MustElement(".approval")
	s.want(`document.querySelector('.approval a').textContent`, "first.0.0")
	s.click("a", "Later")
	s.MustWait(`() => document.querySelectorAll('.approval').length === 3`)
}

func holdLongArguments(_ *testing.T, s scene) {
	held := s.fleet.Do("pay", `{"a": {"memo": "`+strings.Repeat("word ", 30000)+`end", "to": "mallory"}, "constructor": 9000}`)
	for _, route := range []string{"approvals", "calls/" + string(held.Key)} {
		s.visit(route)
		s.MustWait(`(route) => document.querySelector('h1')?.textContent.startsWith(route === 'approvals' ? 'Approvals' : 'pay')`, route)
		s.want(`/"to": "mallory"[^]*9000/.test(document.querySelector('pre').textContent)`, "true")
		s.click("summary", "Show all")
		s.see("details[open] pre", "word end")
	}
	s.click("button", "Edit")
	s.click("dialog button", "Approve")
	s.see("h1 .badge", "ok")
}

func showARejection(_ *testing.T, s scene) {
	held := s.fleet.Do("pay", `{}`, pool.Options{Run: "b"})
	s.fleet.Must(s.fleet.Reject(s.fleet.Ctx, held.Key, pool.Rejection{By: "ada"}))
	s.visit("calls/b.0.0")
	s.see("h1 .badge", "denied")
	s.want(`document.querySelector('.story').textContent.includes('by ada')`, "true")
	s.want(`document.querySelector('.track .span').className`, "span hold")
	s.want(`[...document.querySelectorAll('.tile')].find((tile) => tile.firstChild.textContent === 'Ran').textContent`, "Ran–")
	s.visit("runs/b")
	s.MustElement(".lane .span.hold")
	s.visit("calls")
	s.see("td", "b.0.0")
	s.want(`document.querySelector('tbody td:nth-child(7)').textContent`, "–")
}
