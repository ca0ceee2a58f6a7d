package api

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// admit returns why a request is refused, if it is.
func (g *Gateway) admit(r *http.Request) error {
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		return nil
	}
	if !g.hostAllowed(r) {
		return refuse(http.StatusForbidden, "this server does not answer as %.80q: if it should, start it with --allow-host", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" && !g.originAllowed(origin, r.Host) {
		return errOtherOrigin
	}
	token := g.config.Token
	if authorization := r.Header.Get("Authorization"); authorization != "" {
		scheme, given, _ := strings.Cut(authorization, " ")
		if !strings.EqualFold(scheme, "Bearer") || !equal(strings.TrimSpace(given), token) {
			return refuse(http.StatusUnauthorized, "the token is wrong: "+tokenAdvice)
		}
		return nil
	}
	if r.URL.Path == signInPath {
		if given := r.URL.Query().Get("token"); !equal(given, token) && !linkPass.valid(token, given) {
			return refuse(http.StatusUnauthorized, "this sign-in link is wrong or has expired: open %s?token= with the server's token", signInPath)
		}
		return nil
	}
	if cookie, err := r.Cookie(cookieName(token)); err != nil || !cookiePass.valid(token, cookie.Value) {
		return refuse(http.StatusUnauthorized, "this needs the token: "+tokenAdvice+"; in a browser, open the link that `orchestrator serve` printed")
	}
	if !fromOwnPage(r) {
		return refuse(http.StatusForbidden, "the console's cookie does not serve a page of another origin, or a program: "+tokenAdvice)
	}
	return nil
}

const tokenAdvice = "send `Authorization: Bearer TOKEN`, with the server's TOOLPOOL_TOKEN or else the file " + tokenFile + " of its data folder"

var errOtherOrigin = refuse(http.StatusForbidden, "a request from a page of another origin is refused")

// hostAllowed keeps out a page whose name has been pointed at this machine. A gateway that was
// opened to the network, and was told no names, cannot know its own.
func (g *Gateway) hostAllowed(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil || strings.EqualFold(name, "localhost") || g.named(name) {
		return true
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && !local.IP.IsLoopback() && len(g.config.Hosts) == 0
}

// originAllowed also admits the gateway's own pages behind a proxy that rewrites the Host.
func (g *Gateway) originAllowed(origin, host string) bool {
	page, err := url.Parse(origin)
	return err == nil && page.Host != "" && (strings.EqualFold(page.Host, host) || g.named(page.Host))
}

func (g *Gateway) named(host string) bool {
	return slices.ContainsFunc(g.config.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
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
