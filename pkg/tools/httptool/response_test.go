package httptool_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

func failure(t *testing.T, tool *tools.Tool, args string) *protocol.Error {
	t.Helper()
	result, err := tool.Invoke(t.Context(), args)
	if err == nil {
		t.Fatalf("%s gave %q, and no error", args, result.Content)
	}
	return protocol.Classify(err)
}

func TestStatuses(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		http.Error(w, "no route for "+r.RequestURI+" as "+r.Header.Get("Authorization")+strings.Repeat("é", 5000), status)
	})
	tool := newTool(t, httptool.Endpoint{
		URL: base + "/{{status}}?key=hunter2", Headers: map[string]string{"Authorization": "Bearer hunter2"}, Secrets: []string{"hunter2"},
	})
	for status, kind := range map[int]protocol.Kind{
		400: "invalid_args", 401: "denied", 403: "denied", 404: "not_found", 409: "failed", 422: "invalid_args",
		429: "rate_limited", 500: "unavailable", 501: "failed", 503: "unavailable", 504: "timeout",
	} {
		e := failure(t, tool, fmt.Sprintf(`{"status": %d}`, status))
		quote := fmt.Sprintf("no route for /%d?key=[hidden] as Bearer [hidden]", status)
		if e.Kind != kind || e.NoEffect != (status == 429) || !strings.Contains(e.Message, quote) || len(e.Message) > 2200 {
			t.Errorf("%d gave %s, no effect %v: %.200s", status, e.Kind, e.NoEffect, e.Message)
		}
	}
}

func TestBodies(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", "\uFEFF" + `{"n": 9007199254740995}`, `{"n": 9007199254740995}`},
		{"application/json", strings.Repeat(" ", 2000) + `"é"`, strings.Repeat(" ", 2000) + `"é"`},
		{"text/plain; charset=ISO-8859-1", "caf\xe9", "café"},
		{"application/x-ndjson", "1\n2", "1\n2"},
		{"image/png", "\x89PNG", "[image/png, 4 bytes]"},
		{"text/plain", "", "HTTP 200 OK"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			fmt.Fprint(w, c.body)
		})
		if result, err := newTool(t, httptool.Endpoint{URL: url}).Invoke(t.Context(), "{}"); result.Content != c.want {
			t.Errorf("%s: got %q, %v", c.contentType, result.Content, err)
		}
	}
}

func TestTheLimitCountsDecompressedBytes(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		fmt.Fprint(packed, strings.Repeat("x", 1001))
	})
	if e := failure(t, newTool(t, httptool.Endpoint{URL: url, MaxOutputBytes: 1000}, tools.ReadOnly()), "{}"); e.Kind != protocol.KindBadOutput {
		t.Errorf("got %+v", e)
	}
}

func TestARequestThatNeverLeftHadNoEffect(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	tool := newTool(t, httptool.Endpoint{Method: "POST", URL: untrusted.URL + "/hunter2?key=hunter2"})
	for _, kind := range []protocol.Kind{protocol.KindFailed, protocol.KindUnavailable} {
		if e := failure(t, tool, "{}"); e.Kind != kind || !e.NoEffect || strings.Contains(e.Message, "hunter2") {
			t.Errorf("got %#v, want %s", e, kind)
		}
		untrusted.Close()
	}
}

func TestRedirects(t *testing.T) {
	var strays atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, other+"?key=hunter2", http.StatusTemporaryRedirect)
		case "/moved":
			http.Redirect(w, r, "/here", http.StatusTemporaryRedirect)
		case "/done":
			http.Redirect(w, r, "/here", http.StatusSeeOther)
		default:
			fmt.Fprint(w, "here")
		}
	})
	read := newTool(t, httptool.Endpoint{URL: base + "/{{to}}"}, tools.ReadOnly())
	write := newTool(t, httptool.Endpoint{Method: "POST", URL: base + "/{{to}}"})
	if result, err := read.Invoke(t.Context(), `{"to": "moved"}`); result.Content != "here" {
		t.Errorf("within the origin: %q, %v", result.Content, err)
	}
	if e := failure(t, read, `{"to": "away"}`); strays.Load() > 0 || strings.Contains(e.Message, "hunter2") {
		t.Errorf("%d requests left the origin: %v", strays.Load(), e)
	}
	if e := failure(t, write, `{"to": "moved"}`); e.Kind != protocol.KindFailed {
		t.Errorf("a side effect gave %#v", e)
	}
	if result, err := write.Invoke(t.Context(), `{"to": "done"}`); result.Content != "HTTP 303 See Other" {
		t.Errorf("see other: %q, %v", result.Content, err)
	}
}
