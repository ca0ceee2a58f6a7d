package api_test

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

const token = "the-token"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// server is a running server, with a client for it.
type server struct {
	t      *testing.T
	ctx    context.Context
	url    string
	client *http.Client
	stop   func()
}

// serve starts a server on the fleet, with a connection of its own unless the config has a pool.
func serve(t *testing.T, fleet *pooltest.Fleet, config api.Config) *server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fleet.Must(err)
	if config.Token = cmp.Or(config.Token, token); config.Pool == nil {
		config.Pool = pooltest.Open(t, fleet.Broker)
	}
	ctx, cancel := context.WithCancel(fleet.Ctx)
	done := make(chan error)
	go func() { done <- api.Serve(ctx, listener, config) }()
	s := &server{t: t, ctx: fleet.Ctx, url: "http://" + listener.Addr().String(), client: &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

// in returns the server for use in a subtest.
func (s server) in(t *testing.T) *server {
	s.t = t
	return &s
}

// request is to a route such as "GET /v1/tools". It has the token, unless headers, as names and values, take it away.
func (s *server) request(ctx context.Context, route, body string, headers ...string) *http.Request {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	return req
}

// open returns an answer whose body is yet to be read.
func (s *server) open(req *http.Request) *http.Response {
	s.t.Helper()
	response, err := s.client.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	return response
}

type answer struct {
	t      *testing.T
	route  string
	status int
	header http.Header
	body   string
}

// do also holds the answer against openapi.yaml.
func (s *server) do(route, body string, headers ...string) answer {
	s.t.Helper()
	req := s.request(s.ctx, route, body, headers...)
	response := s.open(req)
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	a := answer{s.t, route, response.StatusCode, response.Header, string(text)}
	checkDescribed(s.t, req, a)
	return a
}

// want expects a status, and then pairs of a gjson path and its value.
func (a answer) want(status int, fields ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %.1000s", a.route, a.status, status, a.body)
	}
	for i := 0; i < len(fields); i += 2 {
		if got := a.get(fields[i]); got != fields[i+1] {
			a.t.Fatalf("%s: %s is %s, want %s, in %.1000s", a.route, fields[i], got, fields[i+1], a.body)
		}
	}
	return a
}

func (a answer) refused(status int, advice string) {
	a.t.Helper()
	if message := a.want(status).get("error.message"); !strings.Contains(message, advice) {
		a.t.Errorf("%s: the message %q lacks %q", a.route, message, advice)
	}
}

func (a answer) has(text string) answer {
	a.t.Helper()
	if !strings.Contains(a.body, text) {
		a.t.Errorf("%s: %.1000s lacks %q", a.route, a.body, text)
	}
	return a
}

func (a answer) lacks(text string) answer {
	a.t.Helper()
	if strings.Contains(a.body, text) {
		a.t.Errorf("%s: %.1000s has %q", a.route, a.body, text)
	}
	return a
}

func (a answer) get(path string) string { return gjson.Get(a.body, path).String() }

// await asks until a field has a value.
func (s *server) await(route, field, value string) (a answer) {
	s.t.Helper()
	pooltest.Eventually(s.t, route+" has "+field+" "+value, func() bool {
		a = s.do(route, "")
		return a.get(field) == value
	})
	return a
}
