package httptool_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

// inPool serves an endpoint with side effects, and returns a function that calls it.
func inPool(t *testing.T, endpoint httptool.Endpoint) func() protocol.Result {
	broker := natstest.Start(t)
	p := pooltest.Open(t, broker)
	pooltest.Serve(t, broker, newTool(t, endpoint, tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond})))
	return func() protocol.Result {
		result, err := p.Call(t.Context(), pooltest.ToolCall("t", "{}"), pool.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func TestALostReplyIsNotRepeated(t *testing.T) {
	for _, method := range []string{"POST", "DELETE", "GET"} {
		var requests atomic.Int32
		call := inPool(t, httptool.Endpoint{Method: method, URL: serve(t, func(http.ResponseWriter, *http.Request) {
			if requests.Add(1) > 1 {
				panic(http.ErrAbortHandler)
			}
		})})
		call() // it would leave a connection to reuse, on which net/http resends
		if r := call(); r.Error == nil || r.Error.Kind != protocol.KindOutcomeUnknown || requests.Load() != 2 {
			t.Errorf("%s: %d requests gave %s", method, requests.Load(), r.Content)
		}
	}
}

func TestRefusals(t *testing.T) {
	const date = "Mon, 01 Jan 2001 00:00:0"
	for name, c := range map[string]struct {
		status     int
		retryAfter string
		// kind is that of the result, or empty if a second try succeeds.
		kind protocol.Kind
	}{
		"bad request": {400, "", protocol.KindInvalidArgs},
		"seconds":     {429, "1", ""},
		"date":        {429, date + "1 GMT", ""},
		"a day":       {429, "86400", protocol.KindRateLimited},
		"broken":      {503, "", protocol.KindOutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var (
				mu    sync.Mutex
				times []time.Time
				keys  []string
			)
			r := inPool(t, httptool.Endpoint{Method: "POST", URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				if times, keys = append(times, time.Now()), append(keys, r.Header.Get("Idempotency-Key")); len(times) == 1 {
					w.Header().Set("Date", date+"0 GMT")
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(c.status)
				}
			})})()
			mu.Lock()
			defer mu.Unlock()
			if c.kind != "" {
				if r.Error == nil || r.Error.Kind != c.kind || len(times) != 1 {
					t.Errorf("%d requests gave %s", len(times), r.Content)
				}
			} else if r.Error != nil || len(times) != 2 || times[1].Sub(times[0]) < time.Second || keys[0] != keys[1] || keys[0] == "" {
				t.Errorf("requests at %v with the keys %q gave %s", times, keys, r.Content)
			}
		})
	}
}
