package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/input/callfile"
	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxCalls bounds the calls of one request, over all its batches.
	maxCalls = 4096
	// maxFirst keeps an index within the digits that a key may have.
	maxFirst = 999_999_999 - maxCalls
)

var errTooManyCalls = refuse(http.StatusRequestEntityTooLarge, "a request may hold %d calls: send the rest in another", maxCalls)

// envelope is the body that holds options beside its calls.
type envelope struct {
	Calls           json.RawMessage   `json:"calls"`
	ID              string            `json:"id"`
	Scope           string            `json:"scope"`
	Meta            map[string]string `json:"meta"`
	Wait            bool              `json:"wait"`
	Deadline        string            `json:"deadline"`
	NoCache         bool              `json:"no_cache"`
	Priority        string            `json:"priority"`
	Thread          string            `json:"thread"`
	First           int               `json:"first"`
	WaitForApproval bool              `json:"wait_for_approval"`
}

// batch is calls under one id, as a request gives them.
type batch struct {
	requests []pool.Request
	opts     pool.Options
	// first is the index of the first call. Those before it came in other requests.
	first int
	// err refuses this batch alone, in a request that has several.
	err error
}

// readBatches is the one place where the ids and scopes of submitted calls are read.
// shared says that the body is a list of batches. Otherwise there is one, and its mistakes are the error.
func readBatches(r *http.Request) (batches []batch, shared bool, err error) {
	body, err := readBody(r)
	if err != nil {
		return nil, false, err
	}
	if !isListOfBatches(body) {
		b := readBatch(r, body)
		return []batch{b}, false, b.err
	}
	var list struct {
		Batches []json.RawMessage `json:"batches"`
	}
	if err := cmp.Or(readQuery(r, nil), decode(body, &list)); err != nil {
		return nil, true, err
	}
	calls := 0
	for _, item := range list.Batches {
		b := batch{err: badRequest(`each of "batches" must be an object with "calls"`)}
		if isEnvelope(item) {
			b = readBatch(r, item)
		}
		calls += max(len(b.requests), 1)
		if calls > maxCalls {
			return nil, true, errTooManyCalls
		}
		batches = append(batches, b)
	}
	return batches, true, nil
}

// isListOfBatches tells such a list from a call or a message that happens to have the field.
func isListOfBatches(body []byte) bool {
	return gjson.GetBytes(body, "batches").IsArray() && gjson.GetBytes(body, "@keys.#").Int() == 1
}

func isEnvelope(body []byte) bool {
	return gjson.GetBytes(body, "calls").Type != gjson.Null && gjson.GetBytes(body, "role").Type == gjson.Null
}

func readBatch(r *http.Request, body []byte) (b batch) {
	b.requests, b.err = requestsIn(body)
	if b.err == nil {
		b.err = b.readOptions(r, body)
	}
	return b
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
			return nil, errTooManyCalls
		}
		if err := dispatch.CheckLabels(entry.Scope, entry.Meta); err != nil {
			return nil, fmt.Errorf("line %d: %w", entry.Line, err)
		}
		requests = append(requests, pool.Request{ToolCall: entry.ToolCall, Scope: entry.Scope, Meta: entry.Meta, Priority: entry.Priority, Thread: entry.Thread})
	}
	return requests, nil
}

// readOptions takes options from an envelope, and then from the query. The "id" of any other body is
// a provider's or a call's, and never names the batch: some servers give every response the same one.
func (b *batch) readOptions(r *http.Request, body []byte) (err error) {
	e := envelope{Wait: true}
	if err := e.read(body); err != nil {
		return err
	}
	err = readQuery(r, params{
		"id": text(&e.ID), "scope": text(&e.Scope), "meta": pair(&e.Meta),
		"wait": boolean(&e.Wait), "deadline": text(&e.Deadline), "no_cache": boolean(&e.NoCache), "priority": text(&e.Priority),
		"thread": text(&e.Thread),
	})
	if err != nil {
		return err
	}
	if e.First < 0 || e.First > maxFirst || e.First > 0 && e.ID == "" {
		return badRequest(`"first" must be a number from 0 to %d, beside the "id" of the batch that it continues`, maxFirst)
	}
	b.first = e.First
	b.opts = pool.Options{
		Run: e.ID, Scope: e.Scope, Meta: e.Meta, Detach: !e.Wait, NoCache: e.NoCache, Priority: protocol.Priority(e.Priority),
		Thread: e.Thread, WaitForApproval: e.WaitForApproval,
	}
	if e.Deadline != "" {
		b.opts.Deadline, err = duration.Parse(e.Deadline)
		if err != nil || b.opts.Deadline == 0 {
			return badRequest("the deadline %.40q is not a length of time, such as 30s or 2h", e.Deadline)
		}
	}
	return nil
}

// read refuses options in a body that is no envelope, where they would be dropped unseen.
func (e *envelope) read(body []byte) error {
	has := func(field string) bool { return gjson.GetBytes(body, field).Type != gjson.Null }
	if isEnvelope(body) {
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
