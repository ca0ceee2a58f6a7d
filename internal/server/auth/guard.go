// Package auth decides who may use the server. Guard.Check, which every request passes, turns a request
// into a Principal. token.go keeps the server's own token, keyring.go follows the pool's named ones,
// and signin.go trades either for a browser's cookie.
package auth

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

const tokenAdvice = "send `Authorization: Bearer TOKEN`, with the server's TOOLPOOL_TOKEN or else the file " + tokenFile + " of its data folder"

var (
	errNoToken    = &Refusal{http.StatusUnauthorized, "this needs the token: " + tokenAdvice + "; in a browser, open the link that `orchestrator serve` printed"}
	errWrongToken = &Refusal{http.StatusUnauthorized, "the token is wrong: " + tokenAdvice}
	errWrongLink  = &Refusal{http.StatusUnauthorized, "this sign-in link is wrong or has expired: open " + SignInPath + "?token= with your token, or the server's"}
)

// Guard admits the clients that know Token, which is the server's own, or a token of the Keyring.
// Hosts are the server's names, beside localhost and IP addresses.
type Guard struct {
	Token   string
	Keyring *Keyring
	Hosts   []string
}

// Check returns who sent a request, or else a Refusal. The health checks and callbacks get the zero Principal.
func (g Guard) Check(r *http.Request) (Principal, error) {
	authorization := r.Header.Get("Authorization")
	switch {
	case r.URL.Path == "/healthz", r.URL.Path == "/readyz":
		return Principal{}, nil
	case !g.hostAllowed(r):
		return Principal{}, Forbid("this server does not answer as %.80q: if it should, start it with --allow-host", r.Host)
	case !g.originAllowed(r):
		return Principal{}, Forbid("a request from a page of another origin is refused")
	case IsCallback(r):
		return Principal{}, nil
	case authorization != "":
		scheme, given, _ := strings.Cut(authorization, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return Principal{}, errWrongToken
		}
		return g.holder(r.Context(), strings.TrimSpace(given), errWrongToken)
	case r.URL.Path == SignInPath:
		given := r.URL.Query().Get("token")
		if id, valid := linkPass.read(g.Token, given); valid {
			return g.principal(r.Context(), id)
		}
		return g.holder(r.Context(), given, errWrongLink)
	}
	switch id, signedIn := g.signedIn(r); {
	case !signedIn:
		return Principal{}, errNoToken
	case !fromOwnPage(r):
		return Principal{}, Forbid("the console's cookie does not serve a page of another origin, or a program: %s", tokenAdvice)
	default:
		return g.principal(r.Context(), id)
	}
}

// holder returns the principal whose token has a text. wrong is the error for a text that is no token at all.
func (g Guard) holder(ctx context.Context, text string, wrong error) (Principal, error) {
	if equal(text, g.Token) {
		return operator(), nil
	}
	hash, id, ok := store.HashToken(text)
	if !ok {
		return Principal{}, wrong
	}
	who, err := g.principal(ctx, id)
	if err == nil && !equal(hash, who.stored.Hash) {
		return Principal{}, errRevoked
	}
	return who, err
}

// principal returns the holder of the token with an id. The server's own token has the empty id.
func (g Guard) principal(ctx context.Context, id string) (Principal, error) {
	if id == "" {
		return operator(), nil
	}
	token, err := g.Keyring.find(ctx, id)
	if err != nil {
		return Principal{}, err
	}
	return Principal{Token: token.Token, id: id, stored: token}, nil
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
