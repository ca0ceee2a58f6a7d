package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	anthropicID       = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	anthropicProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
)

func readAnthropic(body []byte) (Request, error) {
	root, err := parseStreaming(body)
	if err != nil {
		return Request{}, err
	}
	choice := root.Get("tool_choice")
	req := Request{
		Model:      root.Get("model").Str,
		System:     root.Get("system").Str + root.Get("system.0.text").Str,
		ToolChoice: cmp.Or(choice.Get("name").Str, map[string]string{"any": "(any)", "none": "(none)"}[choice.Get("type").Str]),
		Output:     root.Get("output_config.format.schema").Raw,
		MaxTokens:  int(root.Get("max_tokens").Int()),
	}
	switch {
	case req.MaxTokens < 1:
		return req, errors.New("max_tokens is required")
	case contains(gjson.Parse(req.Output), isOpenObject):
		return req, errors.New("every object in the output schema needs additionalProperties: false")
	case contains(gjson.Parse(req.Output), isBeyondGrammar):
		return req, errors.New("the output schema has a keyword that is not supported")
	case contains(root.Get("tools.#.input_schema"), hasInvalidProperty):
		return req, fmt.Errorf("property keys should match %s", anthropicProperty)
	case strings.Count(root.Raw, `"cache_control":`) > 4:
		return req, errors.New("a request can have 4 cache breakpoints")
	}
	for _, tool := range root.Get("tools").Array() {
		req.Tools = append(req.Tools, Tool{tool.Get("name").Str, tool.Get("description").Str, tool.Get("input_schema").Raw})
	}
	for i, node := range root.Get("messages").Array() {
		role := []string{"user", "assistant"}[i%2]
		if node.Get("role").Str != role {
			return req, errors.New("messages must alternate from the user's, with all of a turn's results in one")
		}
		messages, err := readBlocks(role, node.Get("content"))
		if err != nil {
			return req, err
		}
		req.Messages = append(req.Messages, messages...)
	}
	return req, nil
}

func isOpenObject(schema gjson.Result) bool {
	return strings.Contains(schema.Get("type").Raw, `"object"`) && schema.Get("additionalProperties").Type != gjson.False
}

func isBeyondGrammar(schema gjson.Result) bool {
	keywords := gjson.GetMany(schema.Raw, "oneOf", "not", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems", "uniqueItems")
	return slices.ContainsFunc(keywords, gjson.Result.Exists) || schema.Get("minItems").Int() > 1 || hasLookaround(schema)
}

func hasInvalidProperty(schema gjson.Result) bool {
	for name := range schema.Get("properties").Map() {
		if !anthropicProperty.MatchString(name) {
			return true
		}
	}
	return false
}

// readBlocks returns a message's results, and then a message with the rest, if there is any.
func readBlocks(role string, content gjson.Result) (messages []Message, err error) {
	blocks := content.Array()
	if len(blocks) == 0 {
		return nil, fmt.Errorf("a %s message has no content", role)
	}
	for ; len(blocks) > 0 && blocks[0].Get("type").Str == "tool_result"; blocks = blocks[1:] {
		result := Message{Role: "tool", CallID: blocks[0].Get("tool_use_id").Str, IsError: blocks[0].Get("is_error").Bool()}
		err = cmp.Or(err, result.addBlocks(blocks[0].Get("content").Array()))
		messages = append(messages, result)
	}
	if len(blocks) > 0 {
		rest := Message{Role: role}
		err = cmp.Or(err, rest.addBlocks(blocks))
		messages = append(messages, rest)
	}
	return messages, err
}

func (m *Message) addBlocks(blocks []gjson.Result) error {
	for _, block := range blocks {
		switch kind := block.Get("type").Str; {
		case kind == "text", block.Type == gjson.String:
			text := cmp.Or(block.Str, block.Get("text").Str)
			if strings.TrimSpace(text) == "" {
				return errors.New("a text block is blank")
			}
			m.Text += text
		case kind == "image":
			m.Images = append(m.Images, "data:"+block.Get("source.media_type").Str+";base64,"+block.Get("source.data").Str)
		case kind == "tool_use":
			id := block.Get("id").Str
			if !anthropicID.MatchString(id) {
				return fmt.Errorf("call id %q does not match %s", id, anthropicID)
			}
			m.Calls = append(m.Calls, Call{id, block.Get("name").Str, block.Get("input").Raw})
		case kind == "thinking":
			thinking := block.Get("thinking").Str
			if block.Get("signature").Str != signature(thinking) {
				return errors.New("a thinking block has an invalid signature")
			}
			m.Reasoning += thinking
		case kind != "redacted_thinking":
			return fmt.Errorf("a block of type %q is out of place: results come first in a user message", kind)
		}
	}
	return nil
}

func anthropicEvents(reply Reply) (events []string, partial int) {
	usage := object{
		"input_tokens": InputTokens - CachedTokens - WrittenTokens, "output_tokens": 1,
		"cache_read_input_tokens": CachedTokens, "cache_creation_input_tokens": WrittenTokens,
	}
	message := object{"id": "msg_1", "type": "message", "model": "fake", "role": "assistant", "content": []object{}, "usage": usage}
	events = []string{
		event(object{"type": "message_start", "message": message}),
		event(object{"type": "ping"}),
	}
	index := 0
	block := func(start object, kind, field, text string, last ...object) {
		events = append(events, event(object{"type": "content_block_start", "index": index, "content_block": start}))
		var deltas []object
		for _, piece := range pieces(text) {
			deltas = append(deltas, object{"type": kind, field: piece})
		}
		for _, delta := range append(deltas, last...) {
			events = append(events, event(object{"type": "content_block_delta", "index": index, "delta": delta}))
		}
		events = append(events, event(object{"type": "content_block_stop", "index": index}))
		index++
	}
	if reply.Reasoning != "" {
		signed := object{"type": "signature_delta", "signature": signature(reply.Reasoning)}
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Reasoning, signed)
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	partial, stop := len(events)+min(len(reply.Calls), 1), "end_turn"
	for _, call := range reply.Calls {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Args)
	}
	end := object{"type": "message_delta", "delta": object{"stop_reason": cmp.Or(reply.Finish, stop)}, "usage": object{"output_tokens": OutputTokens}}
	return append(events, event(end), event(object{"type": "message_stop"})), partial
}

func anthropicFailure(status int, message string) object {
	kinds := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
		404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
	}
	return object{"type": "error", "error": object{"type": cmp.Or(kinds[status], "api_error"), "message": message}}
}
