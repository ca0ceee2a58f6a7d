package console_test

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// withTwoTenants gives acme and zeta each a run that is paused at its second call, and acme a call with no run.
func (s scene) withTwoTenants() {
	s.fleet.Serve(pooltest.NewProbe("look", func(context.Context) error { return nil }, tools.ReadOnly()).Tool)
	for _, run := range []string{
		`{"id": "acme1", "prompt": "For Acme", "scope": "acme", "meta": {"user": "ada"}, "thread": "chat"}`,
		`{"id": "zeta1", "prompt": "For Zeta", "scope": "zeta", "meta": {"user": "bob"}}`,
	} {
		s.want("(await fetch('/v1/runs', {method: 'POST', body: '"+run+"'})).status", "202")
	}
	s.fleet.AwaitState("acme1.1.0", protocol.StateHeld)
	s.fleet.AwaitState("zeta1.1.0", protocol.StateHeld)
	s.fleet.Do("look", `{}`, pool.Options{Run: "alone", Scope: "acme"})
}

func (s scene) signInWith(token protocol.Token) {
	text, err := s.fleet.CreateToken(s.fleet.Ctx, token)
	s.fleet.Must(err)
	s.MustNavigate(s.url + "/sign-in?token=" + url.QueryEscape(text)).MustWaitLoad()
	s.see(".identity strong", token.Name)
}

// seeAll waits until the elements of a selector have these texts, in any order, with commas between.
func (b tab) seeAll(selector, texts string) {
	b.MustWait(`(selector, texts) => [...document.querySelectorAll(selector)].map((e) => e.firstChild.textContent).sort().join() === texts`, selector, texts)
}

const rows, sections, buttons = "tbody td:first-child", "#sidebar nav a", ".top button"

func filterByTenant(_ *testing.T, s scene) {
	s.withTwoTenants()
	filter := func(name, text string) {
		s.MustElement("input[name=" + name + "]").MustSelectAllText().MustInput(text).MustType(input.Enter)
	}
	s.visit("calls")
	filter("scope", "acme")
	s.seeAll(rows, "acme1.0.0,acme1.1.0,alone.0.0")
	filter("thread", "chat")
	s.seeAll(rows, "acme1.0.0,acme1.1.0")
	s.click(".filters a", "Clear")
	s.see("td", "zeta1.0.0")
	filter("meta", "user=bob")
	s.seeAll(rows, "zeta1.0.0,zeta1.1.0")

	s.visit("runs")
	s.seeAll(rows, "acme1,zeta1")
	filter("meta", "user")
	s.see(".empty", "KEY=VALUE")
	filter("meta", "user=ada")
	s.seeAll(rows, "acme1")
	filter("scope", "zeta")
	s.see(".empty", "No run matches")
}

func signInAsATenant(_ *testing.T, s scene) {
	s.withTwoTenants()
	const read, call, approve = protocol.RightRead, protocol.RightCall, protocol.RightApprove

	s.signInWith(protocol.Token{Name: "acme-reader", Scope: "acme", Can: []protocol.Right{read}})
	s.see(".identity", "Scope acme")
	s.seeAll(sections, "Calls,Runs")
	s.seeAll(rows, "acme1")
	s.click("td a", "acme1")
	s.see(".problem", "Waiting for approval")
	s.want(`document.querySelectorAll('.problem a, .top button').length`, "0")
	s.click("nav a", "Calls")
	s.seeAll(rows, "acme1.0.0,acme1.1.0,alone.0.0")
	s.want(`[document.querySelector('[name=scope]'), /zeta/i.test(document.body.innerText)]`, ",false")
	s.click("td a", "acme1.1.0")
	s.see("h1 .badge", "held")
	s.seeAll(buttons, "")
	s.visit("calls/zeta1.1.0")
	s.see("[role=alert]", "no call")

	s.signInWith(protocol.Token{Name: "acme-app", Scope: "acme", Tools: []string{"lo*"}, Can: []protocol.Right{read, call, approve}})
	s.visit("approvals")
	s.see(".approval", "may not use the tool")
	s.click(".approval a", "acme1.1.0")
	s.see("h1 .badge", "held")
	s.seeAll(buttons, "Cancel")
	s.visit("calls/alone.0.0")
	s.seeAll(buttons, "Cancel,Replay")
	s.click("button", "Replay")
	s.see(".facts", "Replay of")

	s.signInWith(protocol.Token{Name: "acme-sender", Scope: "acme", Can: []protocol.Right{call}})
	s.see(".empty", "This token cannot read")
	s.seeAll(sections, "")

	s.signInWith(protocol.Token{Name: "acme-boss", Scope: "acme", Can: []protocol.Right{read, approve}})
	s.seeAll(sections, "Approvals,Calls,Runs")
	s.seeAll("nav .count", "1")
	s.visit("calls/acme1.1.0")
	s.seeAll(buttons, "Approve,Reject")
	s.click("button", "Approve")
	s.see(".story", "by console with token acme-boss")

	s.fleet.Must(s.fleet.RevokeToken(s.fleet.Ctx, "acme-boss"))
	s.see("main", "You are signed out")
	s.want(`[...document.querySelectorAll('main, aside')].some((part) => /acme/.test(part.innerText))`, "false")
	s.MustNavigate(s.url + "/").MustWaitLoad()
	s.see("main", "has been revoked")
	s.see("main", "/sign-in?token=")
}

func outliveAToken(_ *testing.T, s scene) {
	text, err := s.fleet.CreateToken(s.fleet.Ctx, protocol.Token{Name: "brief", Scope: "acme", Expires: time.Now().Add(2 * time.Second)})
	s.fleet.Must(err)
	link := s.url + "/sign-in?token=" + url.QueryEscape(text)
	s.MustNavigate(link).MustWaitLoad()
	s.see("main", "/sign-in?token=") // at once, if the token has expired before the page is open
	s.MustNavigate(link).MustWaitLoad()
	s.see("main", "the token has expired")
}
