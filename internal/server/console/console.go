// Package console holds the web pages of `orchestrator serve`: plain ES modules and CSS in web/,
// which ask the HTTP API for all that they show. Package api checks the token for these files too.
//
// web/main.js lists the pages, and each has a file named page-*.js.
package console

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

//go:embed web
var files embed.FS

// policy lets a page load only its own files, and makes the browser refuse to turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Serve answers with the file that the path value "file" names or, without one, with the page.
// It reports whether there is such a file, and writes nothing if there is not.
func Serve(w http.ResponseWriter, r *http.Request) bool {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", mediaType(name))
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	_, _ = w.Write(content) //nolint:gosec // it is embedded, and only a client that has left misses it
	return true
}

// mediaType does not ask the host, whose table may give modules a type that browsers refuse.
func mediaType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/html; charset=utf-8"
}
