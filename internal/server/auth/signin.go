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
// a browser gives to every port of a host. It is an expiry time, signed with the token.
type pass struct {
	use  string
	life time.Duration
}

var (
	linkPass   = pass{"link", time.Hour}
	cookiePass = pass{"cookie", 7 * 24 * time.Hour}
)

func (p pass) issue(token string) string {
	expiry := strconv.FormatInt(time.Now().Add(p.life).Unix(), 10)
	return expiry + "-" + sign(token, p.use+expiry)
}

func (p pass) valid(token, given string) bool {
	expiry, signature, _ := strings.Cut(given, "-")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err == nil && time.Now().Unix() < seconds && equal(signature, sign(token, p.use+expiry))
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
	return base + SignInPath + "?token=" + linkPass.issue(token)
}

// SignIn gives a browser its cookie. It checks nothing: the request must have passed Check.
func (g Guard) SignIn(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // a Secure cookie would not come back over plain HTTP
		Name: cookieName(g.Token), Value: cookiePass.issue(g.Token), Path: "/", MaxAge: int(cookiePass.life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (g Guard) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(g.Token))
	return err == nil && cookiePass.valid(g.Token, cookie.Value)
}
