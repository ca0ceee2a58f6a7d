package api

import (
	_ "embed"
	"net/http"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/server/console"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
)

// route is a pattern of http.ServeMux, with what answers it.
type route struct {
	pattern string
	handler http.Handler
}

// routes lists all that is served. Whatever is added here, such as the console or /metrics, is behind
// the token, and the tests hold it against the token and against openapi.yaml.
func (g *Gateway) routes() []route {
	return []route{
		{"GET /healthz", http.HandlerFunc(healthy)},
		{"GET /readyz", g.raw(g.ready)},
		{"GET /metrics", g.config.Metrics},
		{"GET " + signInPath, g.raw(g.signIn)},
		{"GET /openapi.yaml", http.HandlerFunc(describe)},

		{"GET /v1/pool", g.json(g.readPool)},
		{"GET /v1/tools", g.json(g.listTools)},
		{"GET /v1/workers", g.json(g.listWorkers)},

		{"POST /v1/calls", g.json(g.submit)},
		{"GET /v1/calls", g.json(g.listCalls)},
		{"GET /v1/calls/{key}", g.json(g.readCall)},
		{"POST /v1/calls/{key}/cancel", g.json(g.cancelCall)},
		{"POST /v1/calls/{key}/approve", g.json(g.approve)},
		{"POST /v1/calls/{key}/reject", g.json(g.reject)},
		{"POST /v1/calls/{key}/replay", g.json(g.replay)},

		{"POST /v1/runs", g.raw(g.startRun)},
		{"GET /v1/runs", g.json(g.listRuns)},
		{"GET /v1/runs/{id}", g.json(g.readRun)},
		{"GET /v1/runs/{id}/events", g.raw(g.followRun)},
		{"POST /v1/runs/{id}/cancel", g.json(g.cancelRun)},
		{"POST /v1/runs/{id}/resume", g.raw(g.resumeRun)},

		{"POST /mcp", g.raw(g.serveMCP)},

		{"GET /{$}", g.raw(serveConsole)},
		{"GET /console/{file}", g.raw(serveConsole)},
	}
}

// handler checks a request before it looks for its route, so that no route can be left unguarded.
func (g *Gateway) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range g.routes() {
		mux.Handle(route.pattern, route.handler)
	}
	return g.raw(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Referrer-Policy", "same-origin")
		if err := g.admit(r); err != nil {
			return err
		}
		if _, pattern := mux.Handler(r); pattern == "" {
			return noRoute(mux, w, r)
		}
		if r.ContentLength > g.maxBody() {
			return &http.MaxBytesError{Limit: g.maxBody()}
		}
		r.Body = http.MaxBytesReader(w, r.Body, g.maxBody())
		mux.ServeHTTP(w, tracing.ContinueRequest(r))
		return nil
	})
}

// maxBody leaves room for the largest arguments, even if they come escaped in a string.
func (g *Gateway) maxBody() int64 { return 2 * int64(g.store.Settings().MaxBodyBytes) }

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

func serveConsole(w http.ResponseWriter, r *http.Request) error {
	if !console.Serve(w, r) {
		return refuse(http.StatusNotFound, "the console has no file %.80q: it begins at /", r.PathValue("file"))
	}
	return nil
}

//go:embed openapi.yaml
var openAPI []byte

func describe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // only a client that has left misses it
}
