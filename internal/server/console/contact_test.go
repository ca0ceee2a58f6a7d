package console_test

import (
	"net/url"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
)

// throughAProxy opens a page on another port, for which the tab's cookie holds too.
func (s scene) throughAProxy(route string) *proxytest.Proxy {
	proxy := proxytest.Start(s.t, s.url)
	address, err := url.Parse(proxy.URL)
	s.fleet.Must(err)
	s.MustNavigate("http://" + address.Host + "/#/" + route).MustWaitLoad()
	return proxy
}

func freezeTheServer(_ *testing.T, s scene) {
	s.fleet.Do("pay", `{}`)
	proxy := s.throughAProxy("approvals")
	at := s.point("button", "Approve")
	s.see("footer .badge", "live")
	proxy.Freeze()
	s.see("footer .badge", "not answering")
	s.see("[role=alert]", "out of date")
	s.wantUnder(at, "Approve")
	proxy.Heal()
	s.see("footer .badge", "live")
	s.want("document.querySelector('[role=alert]')", "null")
}

func signOut(_ *testing.T, s scene) {
	s.fleet.Must(proto.NetworkClearBrowserCookies{}.Call(s.Page))
	s.see("footer .badge", "signed out")
	s.see("main", "/sign-in?token=")
	for _, path := range []string{"/", "/sign-in?token=old"} {
		s.MustNavigate(s.url + path).MustWaitLoad()
		s.want("document.contentType", "text/html")
		s.see("main", "/sign-in?token=")
	}
}
