package api

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/server/console"
	"github.com/toolpool-dev/toolpool/internal/server/mcp"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
)

// routes lists all that is served, by its pattern for http.ServeMux. Whatever is added here is behind
// the token. The tests check that, and that openapi.yaml has it.
func (s *server) routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /healthz":           http.HandlerFunc(healthy),
		"GET /readyz":            s.raw(s.ready),
		"GET /metrics":           s.config.Metrics,
		"GET " + auth.SignInPath: s.raw(s.signIn),
		"GET /openapi.yaml":      http.HandlerFunc(serveOpenAPI),

		"GET /v1/me":      s.json(s.readMe),
		"GET /v1/pool":    s.json(s.readPool),
		"GET /v1/tools":   s.json(s.listTools),
		"GET /v1/workers": s.json(s.listWorkers),

		"POST /v1/calls":                http.HandlerFunc(s.submit),
		"GET /v1/calls":                 s.json(s.listCalls),
		"GET /v1/calls/{key}":           s.json(s.readCall),
		"POST /v1/calls/{key}/cancel":   s.json(s.cancelCall),
		"POST /v1/calls/{key}/approve":  s.json(s.approve),
		"POST /v1/calls/{key}/reject":   s.json(s.reject),
		"POST /v1/calls/{key}/complete": s.json(s.complete),
		"POST /v1/calls/{key}/resolve":  s.json(s.resolve),
		"POST /v1/calls/{key}/replay":   s.json(s.replay),

		"POST " + auth.CallbackPath + "{token}": s.raw(s.callback),

		"POST /v1/runs":             s.raw(s.startRun),
		"GET /v1/runs":              s.json(s.listRuns),
		"GET /v1/runs/{id}":         s.json(s.readRun),
		"GET /v1/runs/{id}/events":  s.raw(s.followRun),
		"POST /v1/runs/{id}/cancel": s.json(s.cancelRun),
		"POST /v1/runs/{id}/resume": s.raw(s.resumeRun),

		"POST /mcp": s.raw(s.serveMCP),

		"GET /{$}":            s.raw(serveConsole),
		"GET /console/{file}": s.raw(serveConsole),
	}
}

// handler checks a request before it looks for its route, so that no route can be left unguarded.
func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range s.routes() {
		mux.Handle(pattern, handler)
	}
	return s.raw(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Referrer-Policy", "same-origin")
		if _, err := s.guard.Check(r); err != nil {
			return turnAway(w, r, statusOf(err), err.Error())
		}
		if _, pattern := mux.Handler(r); pattern == "" {
			return noRoute(mux, w, r)
		}
		if r.ContentLength > s.maxBody() && !auth.IsCallback(r) { // which has a lower limit, and its own advice
			return &http.MaxBytesError{Limit: s.maxBody()}
		}
		r.Body = http.MaxBytesReader(w, r.Body, s.maxBody())
		mux.ServeHTTP(w, tracing.ContinueRequest(r))
		return nil
	})
}

// turnAway answers a request that the guard refused. A person in a browser gets a page.
func turnAway(w http.ResponseWriter, r *http.Request, status int, reason string) error {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="toolpool"`)
	}
	if r.Method != http.MethodGet || !strings.HasPrefix(r.Header.Get("Accept"), "text/html") || strings.HasPrefix(r.URL.Path, "/v1/") {
		return refuse(status, "%s", reason)
	}
	console.Refuse(w, status, reason)
	return nil
}

// maxBody leaves room for the largest arguments, even if they come escaped in a string.
func (s *server) maxBody() int64 { return 2 * int64(s.store.Settings().MaxBodyBytes) }

func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return refuse(http.StatusNotFound, "there is nothing at %.80q: /openapi.yaml lists the routes", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return refuse(http.StatusMethodNotAllowed, "%.80q takes %s, not %.20s", r.URL.Path, strings.Join(allowed, " or "), r.Method)
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) error {
	who, err := s.guard.Check(r)
	if err == nil {
		s.guard.SignIn(w, r, who)
	}
	return err
}

func (s *server) readMe(r *http.Request) (any, error) {
	who, err := s.guard.Check(r)
	return who.Token, err
}

func healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *server) ready(w http.ResponseWriter, r *http.Request) error {
	if err := s.store.Ready(); err != nil {
		return refuse(http.StatusServiceUnavailable, "not ready: %v", err)
	}
	healthy(w, r)
	return nil
}

func (s *server) serveMCP(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(r)
	if err != nil {
		return err
	}
	return mcp.Endpoint{Pool: s.pool, Stopped: s.stopped, Version: s.config.Version, Log: s.config.Log}.Serve(w, r, body)
}

func serveConsole(w http.ResponseWriter, r *http.Request) error {
	if !console.Serve(w, r) {
		return refuse(http.StatusNotFound, "the console has no file %.80q: it begins at /", r.PathValue("file"))
	}
	return nil
}

//go:embed openapi.yaml
var openAPI []byte

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // only a client that has left misses it
}
