package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func readChat(body []byte) (Request, error) {
	root, err := parseStreaming(body)
	if err != nil {
		return Request{}, err
	}
	choice := root.Get("tool_choice")
	req := Request{
		Model:      root.Get("model").Str,
		ToolChoice: cmp.Or(choice.Get("function.name").Str, map[string]string{"required": "(any)", "none": "(none)"}[choice.Str]),
		Output:     root.Get("response_format.json_schema.schema").Raw,
		MaxTokens:  int(cmp.Or(root.Get("max_completion_tokens").Int(), root.Get("max_tokens").Int())),
	}
	for _, tool := range root.Get("tools.#.function").Array() {
		req.Tools = append(req.Tools, Tool{tool.Get("name").Str, tool.Get("description").Str, tool.Get("parameters").Raw})
	}
	for _, node := range root.Get("messages").Array() {
		m, err := readChatMessage(node)
		if err != nil {
			return Request{}, err
		}
		if m.Role == "system" {
			req.System += m.Text
		} else {
			req.Messages = append(req.Messages, m)
		}
	}
	return req, req.checkOpenAISchemas()
}

func (r Request) checkOpenAISchemas() error {
	schemas := r.Output
	for _, tool := range r.Tools {
		schemas += "," + tool.Parameters
	}
	if contains(gjson.Parse("["+strings.TrimPrefix(schemas, ",")+"]"), hasLookaround) {
		return errors.New("regex lookaround is not supported")
	}
	return nil
}

func readChatMessage(node gjson.Result) (Message, error) {
	content := node.Get("content")
	m := Message{Role: node.Get("role").Str, Text: content.Str, CallID: node.Get("tool_call_id").Str, Reasoning: node.Get("reasoning_content").Str}
	for _, text := range content.Get("#.text").Array() {
		m.Text += text.Str
	}
	for _, image := range content.Get("#.image_url.url").Array() {
		m.Images = append(m.Images, image.Str)
	}
	for _, call := range node.Get("tool_calls").Array() {
		id := call.Get("id").Str
		if len(id) > 40 {
			return m, fmt.Errorf("call id %q is longer than 40 characters", id)
		}
		m.Calls = append(m.Calls, Call{id, call.Get("function.name").Str, call.Get("function.arguments").Str})
	}
	switch {
	case len(m.Images) > 0 && m.Role != "user":
		return m, errors.New("only a user message can hold an image")
	case content.Type == gjson.Null && len(m.Calls) == 0:
		return m, errors.New("a message needs content or calls")
	}
	return m, nil
}

func chatEvents(reply Reply) (events []string, partial int) {
	chunk := func(choices []object, usage any) string {
		return event(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "fake", "choices": choices, "usage": usage})
	}
	send := func(delta object, finish any) {
		events = append(events, chunk([]object{{"index": 0, "delta": delta, "finish_reason": finish}}, nil))
	}
	send(object{"role": "assistant"}, nil)
	for _, piece := range pieces(reply.Reasoning) {
		send(object{"reasoning_content": piece}, nil)
	}
	for _, piece := range pieces(reply.Text) {
		send(object{"content": piece}, nil)
	}
	partial, finish := len(events)+min(len(reply.Calls), 1), "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		start := object{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}
		if reply.Reasoning != "" {
			start["extra_content"] = object{"signature": signature(call.Name)}
		}
		send(object{"tool_calls": []object{start}}, nil)
		for _, piece := range pieces(call.Args) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, cmp.Or(reply.Finish, finish))
	usage := object{
		"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
		"prompt_tokens_details": object{"cached_tokens": CachedTokens, "cache_write_tokens": WrittenTokens},
	}
	return append(events, chunk([]object{}, usage), "data: [DONE]\n\n"), partial
}

func openAIFailure(status int, message string) object {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind}}
}
