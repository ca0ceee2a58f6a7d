package mcptool_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

func TestAChangedListIsOffered(t *testing.T) {
	for _, server := range []mcptool.Server{overStdio("on"), overHTTP(t, nil)} {
		m := mount(t, server)
		m.want("grow", "{}", "grew")
		m.awaitTools()
		m.want("grown", "{}", "grown")
	}
}

func TestAServerThatExitsIsRestartedWithBackoff(t *testing.T) {
	m := mount(t, overStdio("on"))
	for _, wait := range []string{"250ms", "500ms"} {
		if e := m.want("die", "{}", "unavailable").Error; e.NoEffect {
			t.Errorf("a call that was running had no effect: %v", e)
		}
		m.awaitLog(`"retry_in":"` + wait)
		if e := m.call("echo", "{}").Error; e != nil && (e.Kind != protocol.KindUnavailable || !e.NoEffect) { // nil if it is back already
			t.Errorf("while it was down: %#v", e)
		}
		m.awaitLog("is up")
		m.want("echo", "{}", "{}")
	}
	if len(m.offers) > 0 {
		t.Error("the same tools were offered again")
	}
}

func TestServersThatDoNotStart(t *testing.T) {
	mute := overStdio("mute")
	mute.StartTimeout = 100 * time.Millisecond
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(locked.Close)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the headers left their origin") }))
	t.Cleanup(elsewhere.Close)
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/hunter2", http.StatusTemporaryRedirect))
	t.Cleanup(moved.Close)
	for want, server := range map[string]mcptool.Server{
		"did not finish its handshake":   mute,
		"cannot start":                   {Command: []string{filepath.Join(t.TempDir(), "absent")}},
		"(exit status 4): no key is set": overStdio("broken"),
		"Unauthorized":                   {URL: locked.URL + "/hunter2"},
		"redirect is not followed":       {URL: moved.URL + "/hunter2"},
	} {
		m := mount(t, server)
		if line := m.awaitLog("is down"); len(m.tools) > 0 || !strings.Contains(line, want) || strings.Contains(line, "hunter2") {
			t.Errorf("got %d tools and %s, want %s", len(m.tools), line, want)
		}
		m.awaitLog(`"retry_in":"500ms"`)
	}
}

func TestALostReplyMayHaveHadAnEffect(t *testing.T) {
	if e := mount(t, overHTTP(t, nil)).want("die", "{}", "unavailable").Error; e.NoEffect {
		t.Errorf("got %#v", e)
	}
}

func TestTroubleOverHTTP(t *testing.T) {
	var current atomic.Pointer[http.Handler]
	var busy atomic.Bool
	restart := func() { current.Store(new(handler(t, mcptest.NewServer(nil), nil))) }
	restart()
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		case r.Header.Get("X-Key") != "k":
			w.WriteHeader(http.StatusForbidden)
		case busy.Swap(false):
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			(*current.Load()).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(endpoint.Close)
	m := mount(t, mcptool.Server{URL: endpoint.URL + "/mcp", Headers: map[string]string{"x-key": "k"}})
	m.awaitLog("is up")

	busy.Store(true)
	if e := m.want("echo", "{}", "rate_limited").Error; !e.NoEffect || e.RetryAfter != 7*time.Second {
		t.Errorf("a 429 gave %#v", e)
	}
	m.want("echo", "{}", "{}")

	restart()
	if e := m.want("echo", "{}", "unavailable").Error; !e.NoEffect {
		t.Errorf("a lost session gave %#v", e)
	}
	m.awaitLog("is up")
	m.want("echo", "{}", "{}")
}

func TestOlderServersAreUpAtTheFirstOffer(t *testing.T) {
	for name, script := range map[string]mcptest.Script{
		"exits": {AtDiscover: "exit"}, "ignores": {AtDiscover: "ignore"}, "hangs": {AtDiscover: "hang"},
		"gives no id": {}, "answers notices": {AnswersNotices: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script.Tools = writeAndRead
			if m := scriptOnStdio(t, script); len(m.tools) != 2 {
				t.Errorf("got %d tools: %s", len(m.tools), <-m.log)
			}
		})
	}
}

func TestAToolIsNotReadyWhileItsServerIsDown(t *testing.T) {
	var down atomic.Bool
	script := mcptest.Script{AtDiscover: "answer", Tools: writeAndRead}
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "no database for hunter2", http.StatusServiceUnavailable)
			return
		}
		script.ServeHTTP(w, r)
	}))
	t.Cleanup(endpoint.Close)
	m := mount(t, mcptool.Server{URL: endpoint.URL, Secrets: []string{"hunter2"}})
	down.Store(true)
	m.want("read", "{}", "unavailable")
	m.awaitLog("is down")
	if got := fmt.Sprint(m.tools["write"].Ready()); !strings.HasPrefix(got, "the MCP server test is down: ") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
	down.Store(false)
	m.awaitLog("is up")
	if err := m.tools["write"].Ready(); err != nil {
		t.Error(err)
	}
}
