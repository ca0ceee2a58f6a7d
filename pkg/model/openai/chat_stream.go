package openai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// chatTurn gathers the chunks of a stream.
type chatTurn struct {
	onText   func(string)
	text     strings.Builder
	calls    calls
	thoughts thoughts
	tokens   protocol.Tokens
	begun    bool
	finish   string
}

// readChat takes a turn as whole once it has a finish reason or [DONE]: some servers send only one.
func readChat(events provider.Events, onText func(string)) (protocol.Message, error) {
	t := chatTurn{onText: onText}
	for event, err := range events {
		if _, refused := errors.AsType[*provider.Refusal](err); refused || err != nil && t.finish == "" {
			return protocol.Message{}, err
		}
		if event.Type == provider.Done {
			t.finish = cmp.Or(t.finish, "stop")
			break
		}
		if err := t.add(event.Data); err != nil {
			return protocol.Message{}, err
		}
	}
	if !t.begun || t.finish == "" {
		return protocol.Message{}, provider.ErrUnfinished
	}
	return t.message()
}

func (t *chatTurn) add(chunk gjson.Result) error {
	choice := chunk.Get("choices.0")
	finish := choice.Get("finish_reason").Str
	if finish == "error" {
		return &provider.Refusal{Body: []byte(chunk.Raw)}
	}
	if usage := chunk.Get("usage"); usage.IsObject() {
		t.tokens = tokens(usage, "prompt_tokens", "completion_tokens")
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

func (t *chatTurn) say(text string) {
	t.text.WriteString(text)
	t.onText(text)
}

func (t *chatTurn) message() (protocol.Message, error) {
	message := protocol.Message{Content: t.text.String(), Tokens: t.tokens, Raw: t.thoughts.raw(t.calls.all)}
	cutOff := t.finish == "length" || t.finish == "model_length" // the second is Mistral's
	switch {
	case t.finish == "content_filter":
		return message, provider.ErrFiltered
	case t.finish == "abort", t.finish == "insufficient_system_resource": // vLLM's and DeepSeek's
		return message, provider.ErrUnfinished
	case cutOff && len(t.calls.all) == 0:
		return message, provider.ErrTooLong
	}
	for i, c := range t.calls.all {
		args := provider.Args(string(c.args), cutOff && i == len(t.calls.all)-1)
		message.Calls = append(message.Calls, protocol.ToolCall{ID: c.id, Name: c.name, Args: args})
	}
	return message, nil
}
