package api

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/server/access"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/server/console"
	"github.com/toolpool-dev/toolpool/internal/server/mcp"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// route is what a request needs, and what then answers it.
type route struct {
	needs []protocol.Right
	serve handler
}

// routes lists all that is served, by its pattern for http.ServeMux. Whatever is added here is behind a token,
// unless auth.Guard lets its path through. The tests check that, its rights, and that openapi.yaml has it.
func routes() map[string]route {
	var (
		noRight []protocol.Right
		call    = []protocol.Right{protocol.RightCall}
		read    = []protocol.Right{protocol.RightRead}
		admin   = []protocol.Right{protocol.RightAdmin}
		// These routes answer with what is stored, so they need the right to read it.
		steer  = []protocol.Right{protocol.RightCall, protocol.RightRead}
		decide = []protocol.Right{protocol.RightApprove, protocol.RightRead}
	)
	return map[string]route{
		"GET /healthz":           {noRight, (*server).healthy},
		"GET /readyz":            {noRight, (*server).ready},
		"GET /metrics":           {admin, (*server).serveMetrics},
		"GET " + auth.SignInPath: {noRight, (*server).signIn},
		"GET /openapi.yaml":      {noRight, (*server).serveOpenAPI},

		"GET /v1/me":      {noRight, asJSON((*server).readMe)},
		"GET /v1/tools":   {noRight, asJSON((*server).listTools)},
		"GET /v1/pool":    {read, asJSON((*server).readPool)},
		"GET /v1/workers": {read, asJSON((*server).listWorkers)},

		"POST /v1/calls":                {call, (*server).submit},
		"GET /v1/calls":                 {read, asJSON((*server).listCalls)},
		"GET /v1/calls/{key}":           {read, asJSON((*server).readCall)},
		"POST /v1/calls/{key}/cancel":   {steer, asJSON((*server).cancelCall)},
		"POST /v1/calls/{key}/replay":   {steer, asJSON((*server).replay)},
		"POST /v1/calls/{key}/approve":  {decide, asJSON((*server).approve)},
		"POST /v1/calls/{key}/reject":   {decide, asJSON((*server).reject)},
		"POST /v1/calls/{key}/complete": {decide, asJSON((*server).complete)},
		"POST /v1/calls/{key}/resolve":  {decide, asJSON((*server).resolve)},

		"POST " + auth.CallbackPath + "{token}": {noRight, (*server).callback},

		"POST /v1/runs":             {steer, (*server).startRun},
		"GET /v1/runs":              {read, asJSON((*server).listRuns)},
		"GET /v1/runs/{id}":         {read, asJSON((*server).readRun)},
		"GET /v1/runs/{id}/events":  {read, (*server).followRun},
		"POST /v1/runs/{id}/cancel": {steer, asJSON((*server).cancelRun)},
		"POST /v1/runs/{id}/resume": {steer, (*server).resumeRun},
		"POST /v1/runs/{id}/fork":   {steer, (*server).forkRun},
		"DELETE /v1/runs/{id}":      {admin, asJSON((*server).deleteRun)},

		"POST /mcp": {call, (*server).serveMCP},

		"GET /{$}":            {noRight, (*server).serveConsole},
		"GET /console/{file}": {noRight, (*server).serveConsole},
	}
}

// guarded checks a request before it looks for its route, so that no route can be left unguarded.
// It gives the route a copy of s whose pool is bound to the request's principal.
func (s server) guarded(guard auth.Guard, bind func(auth.Principal) *access.Pool) http.Handler {
	type boundKey struct{}
	mux := http.NewServeMux()
	for pattern, route := range routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Context().Value(boundKey{}).(*server).answer(w, r, route)
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("Referrer-Policy", "same-origin")
		who, err := guard.Check(r)
		if err != nil {
			s.turnAway(w, r, err)
			return
		}
		if _, pattern := mux.Handler(r); pattern == "" {
			s.fail(w, r, noRoute(mux, w, r))
			return
		}
		bound := s
		if bound.who = who; len(who.Can) > 0 {
			bound.pool = bind(who)
		}
		ctx, done := guard.Keyring.While(r.Context(), who)
		defer done()
		mux.ServeHTTP(w, tracing.ContinueRequest(r.WithContext(context.WithValue(ctx, boundKey{}, &bound))))
	})
}

func (s *server) answer(w http.ResponseWriter, r *http.Request, route route) {
	err := s.who.Need(route.needs...)
	if err == nil && r.ContentLength > s.maxBody() && !auth.IsCallback(r) { // which has a lower limit, and its own advice
		err = &http.MaxBytesError{Limit: s.maxBody()}
	}
	if err == nil {
		r.Body = http.MaxBytesReader(w, r.Body, s.maxBody())
		err = route.serve(s, w, r)
	}
	if err != nil {
		s.fail(w, r, err)
	}
}

// turnAway answers a request that the guard refused. A person in a browser gets a page.
func (s *server) turnAway(w http.ResponseWriter, r *http.Request, err error) {
	if r.Method != http.MethodGet || !strings.HasPrefix(r.Header.Get("Accept"), "text/html") || strings.HasPrefix(r.URL.Path, "/v1/") {
		s.fail(w, r, err)
		return
	}
	advise(w, statusOf(err))
	console.Refuse(w, statusOf(err), err.Error())
}

// maxBody leaves room for the largest arguments, even if they come escaped in a string.
func (s *server) maxBody() int64 { return 2 * int64(s.public.Settings().MaxBodyBytes) }

func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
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
	s.giveCookie(w, r, s.who)
	return nil
}

func (s *server) readMe(*http.Request) (any, error) { return s.who.Token, nil }

func (*server) healthy(w http.ResponseWriter, _ *http.Request) error {
	fmt.Fprintln(w, "ok")
	return nil
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) error {
	if err := s.public.Ready(); err != nil {
		return refuse(http.StatusServiceUnavailable, "not ready: %v", err)
	}
	return s.healthy(w, r)
}

func (s *server) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	return s.pool.ServeMetrics(w, r)
}

func (s *server) serveMCP(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(r)
	if err != nil {
		return err
	}
	return mcp.Endpoint{Pool: s.pool, Stopped: s.stopped, Version: s.version, Log: s.log}.Serve(w, r, body)
}

func (*server) serveConsole(w http.ResponseWriter, r *http.Request) error {
	if !console.Serve(w, r) {
		return refuse(http.StatusNotFound, "the console has no file %.80q: it begins at /", r.PathValue("file"))
	}
	return nil
}

//go:embed openapi.yaml
var openAPI []byte

func (*server) serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // only a client that has left misses it
	return nil
}
