package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/input/callfile"
	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	maxCalls = 4096
	// submitTime outlasts the pool's patience with a silent broker.
	submitTime = 70 * time.Second
)

// envelope is the body that holds options beside its calls.
type envelope struct {
	Calls    json.RawMessage   `json:"calls"`
	ID       string            `json:"id"`
	Scope    string            `json:"scope"`
	Meta     map[string]string `json:"meta"`
	Wait     bool              `json:"wait"`
	Deadline string            `json:"deadline"`
	NoCache  bool              `json:"no_cache"`
	Priority string            `json:"priority"`
	Thread   string            `json:"thread"`
}

func (s *server) submit(r *http.Request) (any, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	requests, err := requestsIn(body)
	if err != nil {
		return nil, err
	}
	opts, err := batchOptions(r, body)
	if err != nil {
		return nil, err
	}
	ctx, done := s.submitContext(r)
	defer done()
	id, results := opts.Run, make([]protocol.Result, 0, len(requests))
	for result, err := range s.pool.Stream(ctx, seqs.Of(requests), opts) {
		if err != nil && id != opts.Run {
			err = fmt.Errorf(`%w; with "id": %q it attaches to the calls that were stored`, err, id)
		}
		if err != nil {
			return nil, err
		}
		id, results = result.Key.Run(), append(results, result)
	}
	return object{"id": id, "results": results}, nil
}

// submitContext returns a context that goes on after the client has left, for long enough to store all
// that it asked for. Half a batch would be worse than none or all.
func (s *server) submitContext(r *http.Request) (context.Context, func()) {
	ctx, cancel := context.WithCancel(s.stopped)
	forget := context.AfterFunc(r.Context(), func() { time.AfterFunc(submitTime, cancel) })
	return ctx, func() {
		forget()
		cancel()
	}
}

// requestsIn reads the whole body first, so that a mistake anywhere in it runs nothing.
func requestsIn(body []byte) (requests []pool.Request, err error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, badRequest(`the body is empty: send an assistant's message, or {"calls": [{"name": "calculator", "args": {"expression": "15*8"}}]}`)
	}
	for entry, err := range callfile.Read(bytes.NewReader(body), len(body)+1) {
		if err != nil {
			return nil, dispatch.Invalid(err)
		}
		if len(requests) == maxCalls {
			return nil, refuse(http.StatusRequestEntityTooLarge, "a request may hold %d calls: send the rest in another", maxCalls)
		}
		if err := dispatch.CheckLabels(entry.Scope, entry.Meta); err != nil {
			return nil, fmt.Errorf("line %d: %w", entry.Line, err)
		}
		requests = append(requests, pool.Request{ToolCall: entry.ToolCall, Scope: entry.Scope, Meta: entry.Meta, Priority: entry.Priority})
	}
	return requests, nil
}

// batchOptions takes options from an envelope, and then from the query. The "id" of any other body is
// a provider's or a call's, and never names the batch: some servers give every response the same one.
func batchOptions(r *http.Request, body []byte) (opts pool.Options, err error) {
	e := envelope{Wait: true}
	if err := e.read(body); err != nil {
		return opts, err
	}
	err = readQuery(r, params{
		"id": text(&e.ID), "scope": text(&e.Scope), "meta": pair(&e.Meta),
		"wait": boolean(&e.Wait), "deadline": text(&e.Deadline), "no_cache": boolean(&e.NoCache), "priority": text(&e.Priority),
		"thread": text(&e.Thread),
	})
	if err != nil {
		return opts, err
	}
	opts = pool.Options{Run: e.ID, Scope: e.Scope, Meta: e.Meta, Detach: !e.Wait, NoCache: e.NoCache, Priority: protocol.Priority(e.Priority), Thread: e.Thread}
	if e.Deadline != "" {
		opts.Deadline, err = duration.Parse(e.Deadline)
		if err != nil || opts.Deadline == 0 {
			return opts, badRequest("the deadline %.40q is not a length of time, such as 30s or 2h", e.Deadline)
		}
	}
	return opts, nil
}

// read refuses options in a body that is no envelope, where they would be dropped unseen.
func (e *envelope) read(body []byte) error {
	has := func(field string) bool { return gjson.GetBytes(body, field).Type != gjson.Null }
	if has("calls") && !has("role") {
		return decode(body, e)
	}
	misplaced := []string{"wait", "deadline", "no_cache", "priority"}
	if has("role") || has("tool_calls") || !has("name") && !has("function") { // a lone call may have labels
		misplaced = append(misplaced, "scope", "meta")
	}
	for _, field := range misplaced {
		if has(field) {
			return badRequest(`%q counts only beside "calls": give it as a query parameter instead`, field)
		}
	}
	return nil
}
