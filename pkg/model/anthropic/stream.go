package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// block is a content block: how it opened, and what has been added to it.
type block struct {
	start gjson.Result
	// body is text, thinking or a call's arguments.
	body, signature strings.Builder
}

// turn gathers the events of a stream.
type turn struct {
	onText  func(string)
	blocks  []*block
	byIndex map[int64]*block
	usage   map[string]int
	stop    string
}

func readTurn(events provider.Events, onText func(string)) (protocol.Message, error) {
	t := turn{onText: onText, byIndex: map[int64]*block{}, usage: map[string]int{}}
	for event, err := range events {
		if err != nil {
			return protocol.Message{Tokens: t.tokens()}, err
		}
		if event.Type == "message_stop" {
			return t.message()
		}
		t.add(event.Type, event.Data)
	}
	return protocol.Message{Tokens: t.tokens()}, provider.ErrUnfinished
}

// add ignores the events that it does not know, as the API may gain more.
func (t *turn) add(kind string, event gjson.Result) {
	switch index := event.Get("index").Int(); kind {
	case "message_start":
		t.count(event.Get("message.usage"))
	case "message_delta":
		t.count(event.Get("usage"))
		t.stop = cmp.Or(event.Get("delta.stop_reason").Str, t.stop)
	case "content_block_start":
		b := &block{start: event.Get("content_block")}
		t.blocks, t.byIndex[index] = append(t.blocks, b), b
		t.extend(b, b.start)
	case "content_block_delta":
		if b := t.byIndex[index]; b != nil {
			t.extend(b, event.Get("delta"))
		}
	}
}

// count takes the latest of each figure: they are running totals.
func (t *turn) count(usage gjson.Result) {
	for name, figure := range usage.ForEach {
		if figure.Type == gjson.Number {
			t.usage[name.Str] = int(figure.Int())
		} else if name.Str == "cache_creation" {
			t.count(figure)
		}
	}
}

func (t *turn) extend(b *block, piece gjson.Result) {
	text := piece.Get("text").Str
	b.body.WriteString(text + piece.Get("thinking").Str + piece.Get("partial_json").Str)
	b.signature.WriteString(piece.Get("signature").Str)
	t.onText(text)
}

func (t *turn) message() (protocol.Message, error) {
	cutOff := t.stop == "max_tokens" || t.stop == "model_context_window_exceeded"
	var message protocol.Message
	var text strings.Builder
	var thoughts []provider.Thought
	for i, b := range t.blocks {
		at := provider.Thought{AfterText: text.Len(), AfterCalls: len(message.Calls), Block: json.RawMessage(b.start.Raw)}
		switch b.start.Get("type").Str {
		case "text":
			text.WriteString(b.body.String())
		case "tool_use":
			message.Calls = append(message.Calls, b.call(cutOff && i == len(t.blocks)-1))
		case "thinking":
			at.Block, _ = json.Marshal(object{"type": "thinking", "thinking": b.body.String(), "signature": b.signature.String()}) // only strings
			thoughts = append(thoughts, at)
		case "redacted_thinking":
			thoughts = append(thoughts, at)
		}
	}
	message.Content, message.Raw, message.Tokens = text.String(), provider.Raw(thoughts), t.tokens()
	switch {
	case t.stop == "refusal":
		return message, provider.ErrFiltered
	case t.stop == "pause_turn":
		return message, provider.ErrUnfinished
	case cutOff && len(message.Calls) == 0:
		return message, provider.ErrTooLong
	}
	return message, nil
}

// tokens adds up the input, since Anthropic counts what it read from its cache and wrote there apart.
func (t *turn) tokens() protocol.Tokens {
	read, written := t.usage["cache_read_input_tokens"], t.usage["cache_creation_input_tokens"]
	return protocol.Tokens{
		Input: t.usage["input_tokens"] + read + written, Output: t.usage["output_tokens"],
		CachedInput: read, CacheWrite: written, CacheWriteHour: t.usage["ephemeral_1h_input_tokens"],
	}
}

// call takes the arguments from the block's start if a compatible server has put them there.
func (b *block) call(cutOff bool) protocol.ToolCall {
	args := b.body.String()
	if args == "" && !cutOff {
		args = b.start.Get("input").String()
	}
	return protocol.ToolCall{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str, Args: provider.Args(args, cutOff)}
}
