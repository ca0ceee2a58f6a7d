package protocol

import (
	"encoding/json"
	"strings"
	"time"
)

// ToolCall is a request to run a tool, as a model or a client makes it.
type ToolCall struct {
	// ID is the caller's own label. It returns in the result, and need not be unique.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Args is a JSON object. Empty means no arguments.
	Args json.RawMessage `json:"args,omitempty"`
}

// Call is a ToolCall that a pool has accepted.
type Call struct {
	Key  Key             `json:"key"`
	ID   string          `json:"tool_call_id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args,omitempty"`
	// Scope (the tenant) and Meta (the user, say) come from the caller, never from a model.
	Scope string            `json:"scope,omitempty"`
	Meta  map[string]string `json:"meta,omitempty"`
	// Nonce tells this call from any other that has had, or will have, its key.
	Nonce string `json:"nonce,omitempty"`
	// Deadline counts from when the broker queued the call.
	Deadline time.Duration `json:"deadline_ns,omitempty"`
	// NoCache makes the call neither read nor fill the cache.
	NoCache bool `json:"no_cache,omitempty"`
	// ReplayOf is the key of the recorded call that this one repeats.
	ReplayOf Key `json:"replay_of,omitempty"`
	// Priority is empty for normal.
	Priority Priority `json:"priority,omitempty"`
	// Thread is that of the agent's run that made the call, or the one that its caller named.
	Thread string `json:"thread,omitempty"`
	// ForkOf is the parent of the run that made the call or the one that it replays, if that is a fork. Unless it only reads, the call then needs approval.
	ForkOf string `json:"fork_of,omitempty"`
	// MayRepeat is the key of a call that a fork of this call's run has made, and that may be the same. This one then needs approval.
	MayRepeat Key `json:"may_repeat,omitempty"`
}

// IdempotencyKey is the same on every try of this call, and on no other call.
func (c Call) IdempotencyKey() string {
	return string(c.Key) + "." + c.Nonce
}

// ArgsFromText turns arguments as a model wrote them into JSON that can be stored.
// Nothing and null become {}. Text that is not JSON is never repaired: it becomes a JSON
// string, which a pool refuses as invalid_args.
func ArgsFromText(text string) json.RawMessage {
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return json.RawMessage("{}")
	}
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
