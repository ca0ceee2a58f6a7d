package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

func TestOnlyTheHealthChecksAnswerWithoutTheToken(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{})
	cookie := signIn(s)
	linkPass := strings.TrimPrefix(auth.SignInLink("", token), "/sign-in?token=")
	wildcard := regexp.MustCompile(`\{.*?\}`)
	for _, pattern := range append(api.Patterns(), "GET /", "GET /metrics", "PUT /v1/calls", "GET /healthz/../v1/tools", "POST /v1/callbacks/../calls") {
		route := wildcard.ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), "r.0.0")
		if strings.HasPrefix(route, "/") {
			route = "GET " + route
		}
		want := http.StatusUnauthorized
		switch route {
		case "GET /healthz", "GET /readyz":
			want = http.StatusOK
		case "POST /v1/callbacks/r.0.0": // it has a token of its own
			want = http.StatusNotFound
		}
		for _, authorization := range []string{"", "Bearer wrong", "Bearer ", "Bearer " + token + "x", "Basic " + token, "Bearer " + cookie.Value} {
			s.do(route, "{}", "Authorization", authorization).want(want)
		}
		for _, value := range []string{"wrong", "9" + cookie.Value, linkPass} {
			s.do(route, "{}", "Authorization", "", "Cookie", cookie.Name+"="+value, "Origin", s.url).want(want)
		}
	}
	s.do("GET /v1/tools?token="+token, "", "Authorization", "").want(401)
	s.do("GET /v1/tools", "", "Authorization", "bearer  "+token).want(200)
}

func signIn(s *server) *http.Cookie {
	s.t.Helper()
	a := s.do("GET "+auth.SignInLink("", token), "", "Authorization", "").want(http.StatusSeeOther)
	return must(http.ParseSetCookie(a.header.Get("Set-Cookie")))
}

func TestTheCookieWorksOnlyFromTheServersOwnPages(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	s := serve(t, fleet, api.Config{})
	cookie := signIn(serve(t, fleet, api.Config{})) // another behind the same load balancer
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, token) {
		t.Errorf("the cookie is %s", cookie)
	}
	for _, c := range []struct {
		route, origin, site string
		status              int
	}{
		{"GET /v1/tools", "", "", 200},
		{"GET /v1/tools", "", "none", 200},
		{"GET /v1/tools", "", "same-site", 403},
		{"POST /v1/calls", s.url, "same-origin", 200},
		{"POST /v1/calls", s.url, "", 200},
		{"POST /v1/calls", "", "", 403},
		{"POST /v1/calls", "null", "", 403},
		{"POST /v1/calls", "http://127.0.0.1:1", "", 403},
		{"POST /v1/calls", "http://other.test", "cross-site", 403},
	} {
		s.do(c.route, "[]", "Authorization", "", "Cookie", cookie.Name+"="+cookie.Value, "Origin", c.origin, "Sec-Fetch-Site", c.site).want(c.status)
	}
}

func TestSignInLinks(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{})
	s.do("GET /sign-in?token="+token, "", "Authorization", "").want(303)
	s.do("GET "+auth.SignInLink("", "another"), "", "Authorization", "").refused(401, "expired")
	if cookie := s.do("GET /sign-in", "", "X-Forwarded-Proto", "https").header.Get("Set-Cookie"); !strings.Contains(cookie, "Secure") {
		t.Errorf("behind TLS the cookie is %s", cookie)
	}
}

func TestHostAndOrigin(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{Hosts: []string{"pool.test"}})
	for _, host := range []string{"localhost:1", "LOCALHOST", "[::1]:1", "Pool.test:443"} {
		s.do("GET /v1/tools", "", "Host", host).want(200)
	}
	for _, host := range []string{"other.test", "localhost.other.test", "pool.test.other.test"} {
		s.do("GET /v1/tools", "", "Host", host).refused(403, "--allow-host")
	}
	s.do("GET /readyz", "", "Host", "other.test").want(200)
	s.do("GET /v1/tools", "", "Origin", "https://pool.test").want(200)
	s.do("GET /v1/tools", "", "Origin", "https://pool.test:9").want(403)
	s.do("POST /mcp", "{}", "Origin", "https://other.test").refused(403, "another origin")
}
