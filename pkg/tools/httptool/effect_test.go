package httptool_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

func TestASideEffectWithNoClearAnswer(t *testing.T) {
	redirect := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/receipt", status) }
	}
	stream := func(text string, then func()) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, text)
			w.(http.Flusher).Flush()
			then()
		}
	}
	for name, c := range map[string]struct {
		method  string
		handler http.HandlerFunc
		want    protocol.Kind
	}{
		"found":            {"POST", redirect(302), protocol.KindOutcomeUnknown},
		"moved":            {"POST", redirect(301), protocol.KindOutcomeUnknown},
		"see other":        {"GET", redirect(303), protocol.KindOutcomeUnknown},
		"send it there":    {"POST", redirect(308), protocol.KindFailed},
		"breaks off":       {"POST", stream("a", func() { panic(http.ErrAbortHandler) }), protocol.KindOutcomeUnknown},
		"streams too much": {"POST", stream("too much", func() {}), protocol.KindOutcomeUnknown},
		"whole, too large": {"POST", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "too much") }, protocol.KindBadOutput},
	} {
		t.Run(name, func(t *testing.T) {
			r := inPool(t, httptool.Endpoint{Method: c.method, URL: serve(t, c.handler), MaxOutputBytes: 3})()
			if r.Error == nil || r.Error.Kind != c.want || r.Error.NoEffect || r.Attempts != 1 {
				t.Errorf("got %q, want %s", r.Content, c.want)
			}
		})
	}
}

func TestAFailureAfterARedirectDoesNotUndoTheWrite(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		switch {
		case r.Method == http.MethodPost:
			http.Redirect(w, r, r.URL.Path, http.StatusSeeOther)
		case status == 0:
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(status)
		}
	})
	tool := newTool(t, httptool.Endpoint{Method: "POST", URL: base + "/{{status}}"}, tools.Idempotent())
	for status, kind := range map[int]protocol.Kind{0: "unavailable", 429: "rate_limited", 400: "failed", 403: "failed", 404: "failed"} {
		if e := failure(t, tool, fmt.Sprintf(`{"status": %d}`, status)); e.Kind != kind || e.NoEffect {
			t.Errorf("%d gave %s, no effect %v", status, e.Kind, e.NoEffect)
		}
	}
}
