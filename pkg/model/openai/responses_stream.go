package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// readResponse takes a turn from its finished items, as only those have all of the encrypted
// reasoning. It ignores the events that it does not know, since the API may gain more.
func readResponse(events provider.Events, onText func(string)) (protocol.Message, error) {
	var done []gjson.Result
	begun := 0
	for event, err := range events {
		if err != nil {
			return protocol.Message{}, err
		}
		switch response := event.Data.Get("response"); event.Type {
		case "response.output_text.delta", "response.refusal.delta":
			onText(event.Data.Get("delta").Str)
		case "response.output_item.added":
			begun++
		case "response.output_item.done":
			done = append(done, event.Data)
		case "response.failed":
			return protocol.Message{}, &provider.Refusal{Body: []byte(response.Get("error").Raw)}
		case "response.completed", "response.incomplete":
			return responseMessage(response, outputItems(response, done), begun)
		}
	}
	return protocol.Message{}, provider.ErrUnfinished
}

// outputItems returns the items in the order in which they began. Some servers list them only at the end.
func outputItems(response gjson.Result, done []gjson.Result) []gjson.Result {
	if listed := response.Get("output").Array(); len(listed) > len(done) {
		return listed
	}
	slices.SortStableFunc(done, func(a, b gjson.Result) int {
		return cmp.Compare(a.Get("output_index").Int(), b.Get("output_index").Int())
	})
	items := make([]gjson.Result, len(done))
	for i, event := range done {
		items[i] = event.Get("item")
	}
	return items
}

func responseMessage(response gjson.Result, items []gjson.Result, begun int) (protocol.Message, error) {
	reason := response.Get("incomplete_details.reason").Str
	cutOff := reason == "max_output_tokens"
	message := joinItems(items, cutOff)
	message.Tokens = tokens(response.Get("usage"), "input_tokens", "output_tokens")
	switch {
	case reason == "content_filter":
		return message, provider.ErrFiltered
	case cutOff && len(message.Calls) == 0:
		return message, provider.ErrTooLong
	case !cutOff && (response.Get("status").Str == "incomplete" || len(items) < begun):
		return message, provider.ErrUnfinished
	}
	return message, nil
}

// joinItems puts text and calls in the message, and the rest that the server needs back in its Raw.
func joinItems(items []gjson.Result, cutOff bool) (message protocol.Message) {
	var text strings.Builder
	var thoughts []provider.Thought
	keep := func(block []byte) {
		thoughts = append(thoughts, provider.Thought{AfterText: text.Len(), AfterCalls: len(message.Calls), Block: block})
	}
	answered := slices.ContainsFunc(items, func(item gjson.Result) bool { return item.Get("phase").Str == "final_answer" })
	reasoned := false
	for i, item := range items {
		l := label{Of: item.Get("type").Str, Phase: item.Get("phase").Str}
		if reasoned {
			l.ID = item.Get("id").Str
		}
		switch {
		case l.Of == "reasoning":
			// Without content it only points to what is not stored. At the end of a turn, it would be refused.
			reasoned = (item.Get("encrypted_content").Str != "" || item.Get("content.#").Int() > 0) && i < len(items)-1
			if reasoned {
				keep([]byte(item.Raw))
			}
			continue
		case l.Phase == "commentary" && answered: // a remark on the way is no part of the answer
			keep([]byte(item.Raw))
			continue
		case l.ID != "" || l.Phase != "":
			block, _ := json.Marshal(l) // only strings
			keep(block)
		}
		switch l.Of {
		case "message":
			for _, part := range item.Get("content").Array() {
				text.WriteString(part.Get("text").Str + part.Get("refusal").Str)
			}
		case "function_call":
			args := provider.Args(item.Get("arguments").String(), cutOff && i == len(items)-1)
			message.Calls = append(message.Calls, protocol.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Args: args})
		}
	}
	message.Content, message.Raw = text.String(), provider.Raw(thoughts)
	return message
}
