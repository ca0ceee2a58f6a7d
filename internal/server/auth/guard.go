// Package auth decides who may use the server. Guard.Check, which every request passes, is where a
// token is checked. token.go keeps the token, and signin.go trades it for a browser's cookie.
package auth

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const tokenAdvice = "send `Authorization: Bearer TOKEN`, with the server's TOOLPOOL_TOKEN or else the file " + tokenFile + " of its data folder"

// Guard admits the clients that know Token. Hosts are the server's names, beside localhost and IP addresses.
type Guard struct {
	Token string
	Hosts []string
}

// Check returns http.StatusOK if a request may go on, and otherwise the status and reason of its refusal.
func (g Guard) Check(r *http.Request) (status int, reason string) {
	authorization := r.Header.Get("Authorization")
	switch {
	case r.URL.Path == "/healthz", r.URL.Path == "/readyz":
	case !g.hostAllowed(r):
		return http.StatusForbidden, fmt.Sprintf("this server does not answer as %.80q: if it should, start it with --allow-host", r.Host)
	case !g.originAllowed(r):
		return http.StatusForbidden, "a request from a page of another origin is refused"
	case IsCallback(r):
	case authorization != "":
		scheme, given, _ := strings.Cut(authorization, " ")
		if !strings.EqualFold(scheme, "Bearer") || !equal(strings.TrimSpace(given), g.Token) {
			return http.StatusUnauthorized, "the token is wrong: " + tokenAdvice
		}
	case r.URL.Path == SignInPath:
		if given := r.URL.Query().Get("token"); !equal(given, g.Token) && !linkPass.valid(g.Token, given) {
			return http.StatusUnauthorized, "this sign-in link is wrong or has expired: open " + SignInPath + "?token= with the server's token"
		}
	case !g.signedIn(r):
		return http.StatusUnauthorized, "this needs the token: " + tokenAdvice + "; in a browser, open the link that `orchestrator serve` printed"
	case !fromOwnPage(r):
		return http.StatusForbidden, "the console's cookie does not serve a page of another origin, or a program: " + tokenAdvice
	}
	return http.StatusOK, ""
}

// CallbackPath is followed by a call's own token, which its route checks in place of the server's.
const CallbackPath = "/v1/callbacks/"

// IsCallback reports whether a request is for that route's path. Any method counts, so that a wrong one is told so.
func IsCallback(r *http.Request) bool {
	token, ok := strings.CutPrefix(r.URL.Path, CallbackPath)
	return ok && !strings.Contains(token, "/")
}

// hostAllowed keeps out a page whose name has been pointed at this machine. A server that was
// opened to the network, and was told no names, cannot know its own.
func (g Guard) hostAllowed(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil || strings.EqualFold(name, "localhost") || g.named(name) {
		return true
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && !local.IP.IsLoopback() && len(g.Hosts) == 0
}

// originAllowed also admits the server's own pages behind a proxy that rewrites the Host.
func (g Guard) originAllowed(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return origin == "" || err == nil && page.Host != "" && (strings.EqualFold(page.Host, r.Host) || g.named(page.Host))
}

func (g Guard) named(host string) bool {
	return slices.ContainsFunc(g.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

// fromOwnPage reports whether a cookie was sent on purpose. SameSite is not enough, as it takes every
// port of a host for one site. Any Origin has been checked already.
func fromOwnPage(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return true
	case "":
		return r.Method == http.MethodGet || r.Method == http.MethodHead || r.Header.Get("Origin") != ""
	}
	return false
}
