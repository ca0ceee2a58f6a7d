package console

import (
	"html/template"
	"net/http"
)

// refusalPage has its style inline, as the style sheets are behind the token too.
var refusalPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in · toolpool</title>
<style>
  :root { color-scheme: light dark; font: 15px/1.6 Inter, system-ui, sans-serif; }
  main { max-width: 60ch; margin: 18vh auto 0; padding: 0 20px; overflow-wrap: anywhere; }
  small { color: GrayText; }
</style>
<main>
  <h1>Sign in to toolpool</h1>
  <p>With a token of your own, open <code>/sign-in?token=</code> followed by it. If it has expired or been revoked, ask the pool’s operator for another.
  <p>If you run the pool, open the <b>Sign in</b> link that <code>orchestrator serve</code> printed. It works for an hour.
    After that, open <code>/sign-in?token=</code> followed by the server’s token: its <code>TOOLPOOL_TOKEN</code>,
    or else the text of <code>http-token</code> in its data folder.
  <p>If you are signed in and came by a link from another site, <a href="/">go on to the console</a>.
  <p><small>The server’s reason: {{.}}</small>
</main>
`))

// Refuse answers a browser that may not come in with a page that says why, and how to sign in.
func Refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'")
	w.WriteHeader(status)
	_ = refusalPage.Execute(w, reason) // only a client that has left misses it
}
