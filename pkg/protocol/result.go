package protocol

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Status says how a call ended, or that it has not.
type Status string

// The statuses of a call.
const (
	StatusOK      Status = "ok"
	StatusError   Status = "error"
	StatusPending Status = "pending"
)

// State says what a pending call is doing.
type State string

// The states of a pending call.
const (
	StateQueued   State = "queued"
	StateRunning  State = "running"
	StateRetrying State = "retrying"
	StateHeld     State = "held"   // awaiting approval
	StateParked   State = "parked" // awaiting its callback
)

// CacheDecision says what the cache did for a call to a cacheable tool.
type CacheDecision string

// The decisions of the cache.
const (
	CacheHit      CacheDecision = "hit"
	CacheMiss     CacheDecision = "miss"
	CacheJoined   CacheDecision = "joined" // answered by an identical call that was in flight
	CacheBypassed CacheDecision = "bypassed"
)

// Result is a call's answer. A tool fills in only Content, Value, Parts and Artifact.
type Result struct {
	Key        Key    `json:"key"`
	ToolCallID string `json:"tool_call_id"`
	Name       string `json:"name"`
	Status     Status `json:"status"`
	// State is set while Status is StatusPending.
	State State `json:"state,omitempty"`

	// Content is text for the model. In a finished call it is never empty.
	Content string `json:"content"`
	// Value is structured output.
	Value json.RawMessage `json:"value,omitempty"`
	// Parts are images and files.
	Parts []Part `json:"parts,omitempty"`
	// Artifact is for the caller alone: a model never sees it.
	Artifact json.RawMessage `json:"artifact,omitempty"`
	// Error is set when Status is StatusError.
	Error *Error `json:"error,omitempty"`

	// Attempts counts the tries that began. It is 0 for a cache hit or a refusal.
	Attempts int           `json:"attempts"`
	Cached   bool          `json:"cached"`
	Cache    CacheDecision `json:"cache,omitempty"`
	Worker   string        `json:"worker,omitempty"`
	// Recorded is set if a fork took this result from the call with that key. No call was then made under Key.
	Recorded Key `json:"recorded,omitempty"`
	// QueuedMS is the wait for a worker. RanMS is the time on it, waits between tries included.
	QueuedMS float64 `json:"queued_ms"`
	RanMS    float64 `json:"ran_ms"`
}

// Part is an image or a file in a result.
type Part struct {
	MediaType string `json:"media_type"`
	Name      string `json:"name,omitempty"`
	Data      []byte `json:"data"`
}

// For returns r under the identity of call.
func (r Result) For(call Call) Result {
	r.Key, r.ToolCallID, r.Name = call.Key, call.ID, call.Name
	return r
}

// Failure returns the result of a call that ended with err after the given number of tries.
// Its text alone shows the failure, since some providers have no error flag, and it leaves
// out the error's Detail.
func Failure(call Call, err error, attempts int) Result {
	e := Classify(err)
	var text strings.Builder
	fmt.Fprintf(&text, "Error: %.80s %s", call.Name, e.Kind.phrase())
	switch {
	case attempts == 1:
		text.WriteString(" after 1 try")
	case attempts > 1:
		fmt.Fprintf(&text, " after %d tries", attempts)
	}
	if e.Message != "" {
		text.WriteString(": " + e.Message)
	}
	if e.Kind == KindOutcomeUnknown {
		text.WriteString("\nIt may or may not have taken effect. Check before calling it again.")
	}
	shown := &Error{Kind: e.Kind, Message: e.Message, NoEffect: e.NoEffect, RetryAfter: e.RetryAfter}
	return Result{Status: StatusError, Content: text.String(), Error: shown, Attempts: attempts}.For(call)
}

// Complete turns whatever a handler returned into the call's final result: one with the call's
// identity, a status that agrees with its error, and some text.
func Complete(call Call, r Result, err error) Result {
	switch {
	case err != nil:
		return Failure(call, err, r.Attempts)
	case r.Error != nil:
		r.Status, r.Content = StatusError, cmp.Or(r.Content, Failure(call, r.Error, r.Attempts).Content)
	case r.Status == StatusError:
		return Failure(call, errors.New(r.Content), r.Attempts)
	case r.Content == "":
		r.Status, r.Content = StatusOK, cmp.Or(string(r.Value), "(no output)")
	default:
		r.Status = StatusOK
	}
	r.State = ""
	return r.For(call)
}
