package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// SignInPath is where a browser trades the token, or a sign-in link, for a cookie.
const SignInPath = "/sign-in"

// pass stands in for the token where that could be seen: in a terminal's log, and in a cookie, which
// a browser gives to every port of a host. It is an expiry time and a token's id, signed with the server's token.
type pass struct {
	use  string
	life time.Duration
}

var (
	linkPass   = pass{"link", time.Hour}
	cookiePass = pass{"cookie", 7 * 24 * time.Hour}
)

// issue returns a pass for the named token with an id, or with no id for the server's own.
func (p pass) issue(token, id string) string {
	claim := strconv.FormatInt(time.Now().Add(p.life).Unix(), 10)
	if id != "" {
		claim += "." + id
	}
	return claim + "-" + sign(token, p.use+claim)
}

func (p pass) read(token, given string) (id string, valid bool) {
	claim, signature, _ := strings.Cut(given, "-")
	expiry, id, _ := strings.Cut(claim, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return id, err == nil && time.Now().Unix() < seconds && equal(signature, sign(token, p.use+claim))
}

func sign(token, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// cookieName differs by token, so that servers on two ports of a host do not sign each other out.
func cookieName(token string) string { return "toolpool_" + sign(token, "name")[:6] }

// SignInLink returns a link to the server at base that signs a browser in. It works for an hour.
func SignInLink(base, token string) string {
	return base + SignInPath + "?token=" + linkPass.issue(token, "")
}

// SignIn gives a browser its cookie. It checks nothing: who must be what Check returned.
func (g Guard) SignIn(w http.ResponseWriter, r *http.Request, who Principal) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // a Secure cookie would not come back over plain HTTP
		Name: cookieName(g.Token), Value: cookiePass.issue(g.Token, who.id), Path: "/", MaxAge: int(cookiePass.life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (g Guard) signedIn(r *http.Request) (id string, ok bool) {
	cookie, err := r.Cookie(cookieName(g.Token))
	if err != nil {
		return "", false
	}
	return cookiePass.read(g.Token, cookie.Value)
}
