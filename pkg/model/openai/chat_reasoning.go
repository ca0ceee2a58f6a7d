package openai

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// reasoning is the form of Message.Raw: what a server needs back with a turn that it wrote.
type reasoning struct {
	// Fields are those of the assistant's message.
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
	// Calls has the extra_content of calls, by position.
	Calls map[int]json.RawMessage `json:"calls,omitempty"`
}

// thoughts gathers reasoning from a stream, under the names that servers give it.
type thoughts struct {
	content, summary []byte
	details          []json.RawMessage
	extra            json.RawMessage
}

func (t *thoughts) add(delta gjson.Result) {
	t.content = append(t.content, delta.Get("reasoning_content").Str...)
	t.summary = append(t.summary, delta.Get("reasoning").Str...)
	for _, detail := range delta.Get("reasoning_details").Array() {
		t.details = append(t.details, json.RawMessage(detail.Raw))
	}
	if extra := delta.Get("extra_content"); extra.IsObject() {
		t.extra = json.RawMessage(extra.Raw)
	}
}

// raw returns nil for a turn with no reasoning.
func (t *thoughts) raw(calls []*call) json.RawMessage {
	kept := reasoning{Fields: map[string]json.RawMessage{}, Calls: map[int]json.RawMessage{}}
	keep := func(name string, size int, value any) {
		if size > 0 {
			kept.Fields[name], _ = json.Marshal(value) // text, or JSON from a valid chunk
		}
	}
	keep("reasoning_content", len(t.content), string(t.content))
	keep("reasoning", len(t.summary), string(t.summary))
	keep("reasoning_details", len(t.details), t.details)
	keep("extra_content", len(t.extra), t.extra)
	for i, c := range calls {
		if c.extra != nil {
			kept.Calls[i] = c.extra
		}
	}
	if len(kept.Fields)+len(kept.Calls) == 0 {
		return nil
	}
	raw, _ := json.Marshal(kept) // every part is valid JSON
	return raw
}
