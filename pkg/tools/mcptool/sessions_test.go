package mcptool_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

const tabA, tabB = `{"tab":"a"}`, `{"tab":"b"}`

func serveSessions(t *testing.T, server mcptool.Server) (*mounted, *pooltest.Fleet) {
	server.Session = "{{tab}}"
	m, f := mount(t, server), pooltest.NewFleet(t)
	f.Serve(m.tools["count"], m.tools["die"])
	wantCounts(t, f, tabA, "1", tabA, "2", tabB, "1")
	return m, f
}

// wantCounts takes pairs of arguments and the count that they should get.
func wantCounts(t *testing.T, f *pooltest.Fleet, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := f.Do("count", pairs[i]).Content; got != pairs[i+1] {
			t.Fatalf("%s gave %q, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func TestASessionWhoseProcessDiesIsLost(t *testing.T) {
	t.Parallel()
	_, f := serveSessions(t, overStdio("stateful"))
	pooltest.Want(t, f.Do("die", tabA), "outcome_unknown")
	pooltest.Want(t, f.Do("count", tabA), "session_lost", "exit status 3")
	wantCounts(t, f, tabA, "1", tabB, "2")
}

func TestASessionEndsWithACallThatIsCutShort(t *testing.T) {
	t.Parallel()
	began, released := make(chan struct{}), make(chan struct{})
	server := mcptest.NewStateful(nil)
	server.AddTool(&mcp.Tool{Name: "die", Description: "Hang.", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			close(began)
			<-released
			return &mcp.CallToolResult{}, nil
		})
	endpoint := httptest.NewServer(handler(t, server, nil))
	t.Cleanup(endpoint.Close)
	defer close(released)
	_, f := serveSessions(t, mcptool.Server{URL: endpoint.URL})
	hanging := f.Do("die", tabA, pool.Options{Detach: true})
	<-began
	_, err := f.Cancel(f.Ctx, hanging.Key)
	f.Must(err)
	pooltest.Want(t, f.Do("count", tabA), "session_lost")
	wantCounts(t, f, tabA, "1", tabB, "2")
}

func TestASessionThatItsServerForgetsIsLost(t *testing.T) {
	t.Parallel()
	var last, forgotten atomic.Value
	serve := handler(t, mcptest.NewStateful(nil), nil)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("Mcp-Session-Id")
		if id == forgotten.Load() {
			http.NotFound(w, r)
			return
		}
		if r.Method == http.MethodPost {
			last.Store(id)
		}
		serve.ServeHTTP(w, r)
	}))
	t.Cleanup(endpoint.Close)
	_, f := serveSessions(t, mcptool.Server{URL: endpoint.URL})
	forgotten.Store(last.Load())
	pooltest.Want(t, f.Do("count", tabB), "session_lost", "has lost the session")
	wantCounts(t, f, tabB, "1", tabA, "3")
}

func TestSessionsOutlastTheListingServerAndItsList(t *testing.T) {
	t.Parallel()
	var listing atomic.Value
	var refuseNew atomic.Bool
	server := mcptest.NewStateful(nil)
	serve := handler(t, server, nil)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("Mcp-Session-Id")
		if id != "" {
			listing.CompareAndSwap(nil, id)
		}
		if refuseNew.Load() && (id == "" || id == listing.Load()) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		serve.ServeHTTP(w, r)
	}))
	t.Cleanup(endpoint.Close)
	m := mount(t, mcptool.Server{URL: endpoint.URL, Session: "{{tab}}"})
	m.want("count", tabA, "1")

	refuseNew.Store(true)
	server.RemoveTools("die")
	m.awaitLog("is down")
	if err := m.tools["count"].Ready(); err != nil {
		t.Errorf("a live session must wait: %v", err)
	}
	m.want("count", tabA, "2")
	if e := m.want("count", tabB, "unavailable").Error; !e.NoEffect {
		t.Errorf("a session that did not start gave %#v", e)
	}
	refuseNew.Store(false)
	m.awaitTools()
	m.want("count", tabA, "3")
	m.want("count", tabB, "1")
}

func TestASessionNeedsNoMCPSession(t *testing.T) {
	server := overHTTP(t, &mcp.StreamableHTTPOptions{Stateless: true})
	server.Session = "one"
	mount(t, server).want("echo", "{}", "{}")
}

func TestAToolThatLacksTheKeysArgumentIsLeftOut(t *testing.T) {
	server := overStdio("stateful")
	server.Session = "{{window}}"
	m := mount(t, server)
	if line := m.awaitLog("leaving out"); len(m.tools) > 0 || !strings.Contains(line, "session: {{window}} is not among the parameters") {
		t.Errorf("got %d tools and %s", len(m.tools), line)
	}
}
