package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// turn gathers the chunks of a stream.
type turn struct {
	onText   func(string)
	text     strings.Builder
	calls    calls
	thoughts thoughts
	tokens   protocol.Tokens
	begun    bool
	finish   string
}

// readTurn takes a turn as whole once it has a finish reason or [DONE]: some servers send only one.
func readTurn(events ssestream.Decoder, onText func(string)) (protocol.Message, error) {
	t := turn{onText: onText}
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			t.finish = cmp.Or(t.finish, "stop")
			break
		}
		if err := t.add(events.Event().Type, data); err != nil {
			return protocol.Message{}, err
		}
	}
	if !t.begun || t.finish == "" {
		return protocol.Message{}, cmp.Or(events.Err(), provider.ErrUnfinished)
	}
	return t.message()
}

func (t *turn) add(event string, data []byte) error {
	chunk := gjson.ParseBytes(data)
	choice := chunk.Get("choices.0")
	finish := choice.Get("finish_reason").Str
	if event == "error" || finish == "error" || chunk.Get("error").Type != gjson.Null || chunk.Get("object").Str == "error" {
		return &provider.Refusal{Body: data}
	}
	if len(data) > 0 && !json.Valid(data) {
		return errors.New("an event in the stream is not JSON")
	}
	if usage := chunk.Get("usage"); usage.IsObject() {
		t.tokens = protocol.Tokens{
			Input:       int(usage.Get("prompt_tokens").Int()),
			CachedInput: int(usage.Get("prompt_tokens_details.cached_tokens").Int()),
			Output:      int(usage.Get("completion_tokens").Int()),
		}
	}
	t.begun, t.finish = t.begun || choice.Exists(), cmp.Or(finish, t.finish)
	delta := choice.Get("delta")
	t.say(delta.Get("content").Str + delta.Get("refusal").Str)
	for _, part := range delta.Get("content.#.text").Array() {
		t.say(part.Str)
	}
	t.thoughts.add(delta)
	for _, piece := range delta.Get("tool_calls").Array() {
		t.calls.add(piece)
	}
	return nil
}

func (t *turn) say(text string) {
	t.text.WriteString(text)
	if text != "" && t.onText != nil {
		t.onText(text)
	}
}

func (t *turn) message() (protocol.Message, error) {
	cutOff := t.finish == "length"
	switch {
	case t.finish == "content_filter":
		return protocol.Message{}, provider.ErrFiltered
	case cutOff && len(t.calls.all) == 0:
		return protocol.Message{}, provider.ErrTooLong
	}
	message := protocol.Message{Content: t.text.String(), Tokens: t.tokens, Raw: t.thoughts.raw(t.calls.all)}
	for i, c := range t.calls.all {
		args := provider.Args(string(c.args), cutOff && i == len(t.calls.all)-1)
		message.Calls = append(message.Calls, protocol.ToolCall{ID: c.id, Name: c.name, Args: args})
	}
	return message, nil
}
