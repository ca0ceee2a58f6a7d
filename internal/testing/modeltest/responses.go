package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"
)

func readResponses(body []byte) (Request, error) {
	root, err := parseStreaming(body)
	if err != nil {
		return Request{}, err
	}
	choice := root.Get("tool_choice")
	req := Request{
		Model:      root.Get("model").Str,
		System:     root.Get("instructions").Str,
		ToolChoice: cmp.Or(choice.Get("name").Str, map[string]string{"required": "(any)", "none": "(none)"}[choice.Str]),
		Output:     root.Get("text.format.schema").Raw,
		MaxTokens:  int(root.Get("max_output_tokens").Int()),
	}
	if root.Get("store").Type != gjson.False {
		return req, errors.New("without store: false, the provider would keep the conversation")
	}
	for _, tool := range root.Get("tools").Array() {
		if tool.Get("strict").Type != gjson.False {
			return req, errors.New("without strict: false, every optional argument would be required")
		}
		req.Tools = append(req.Tools, Tool{tool.Get("name").Str, tool.Get("description").Str, tool.Get("parameters").Raw})
	}
	items := root.Get("input").Array()
	for i, item := range items {
		if err := cmp.Or(checkPairing(items, i), req.addItem(item)); err != nil {
			return req, err
		}
	}
	return req, req.checkOpenAISchemas()
}

// checkPairing holds reasoning to the item that followed it, which the server knows by its id.
func checkPairing(items []gjson.Result, i int) error {
	if items[i].Get("type").Str == "reasoning" && (i+1 == len(items) || !items[i+1].Get("id").Exists()) {
		return errors.New("a reasoning item was provided without its required following item")
	}
	return nil
}

// addItem joins the items of one assistant turn into one message.
func (r *Request) addItem(item gjson.Result) error {
	kind, role := cmp.Or(item.Get("type").Str, "message"), item.Get("role").Str
	if kind == "function_call_output" {
		role = "tool"
	}
	role = cmp.Or(role, "assistant")
	if last := len(r.Messages) - 1; role != "assistant" || last < 0 || r.Messages[last].Role != role {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	m := &r.Messages[len(r.Messages)-1]
	switch kind {
	case "message":
		return m.addParts(item.Get("content"))
	case "function_call_output":
		m.CallID = item.Get("call_id").Str
		return m.addParts(item.Get("output"))
	case "function_call":
		id := item.Get("call_id").Str
		if len(id) > 64 {
			return fmt.Errorf("call id %q is longer than 64 characters", id)
		}
		m.Calls = append(m.Calls, Call{id, item.Get("name").Str, item.Get("arguments").Str})
	case "reasoning":
		reasoning, whole := strings.CutPrefix(item.Get("encrypted_content").Str, signature(""))
		if !whole || !item.Get("summary").IsArray() {
			return errors.New("a reasoning item needs its summary and all of its encrypted content, as items are not stored")
		}
		m.Reasoning += reasoning
	default:
		return fmt.Errorf("an item of type %q is unknown", kind)
	}
	return nil
}

func (m *Message) addParts(content gjson.Result) error {
	for _, part := range content.Array() {
		switch kind, written := part.Get("type").Str, m.Role == "assistant"; {
		case part.Type == gjson.String, kind == "output_text" && written, kind == "input_text" && !written:
			m.Text += part.Str + part.Get("text").Str
		case kind == "input_image" && !written:
			m.Images = append(m.Images, part.Get("image_url").Str)
		default:
			return fmt.Errorf("a %s message cannot have a part of type %q", m.Role, kind)
		}
	}
	return nil
}

// responseStream builds the events of one response.
type responseStream struct {
	events []string
	output []object
}

func responsesEvents(reply Reply) (events []string, partial int) {
	s := responseStream{output: []object{}}
	s.send("created", object{"response": response(object{"status": "in_progress"})})
	if reply.Reasoning != "" {
		s.begin(object{"type": "reasoning", "summary": []object{}, "encrypted_content": "sig"})
		s.end(object{"encrypted_content": signature(reply.Reasoning)})
	}
	if reply.Text != "" {
		s.say(reply.Text)
	}
	partial = len(s.events) + min(len(reply.Calls), 1)
	for _, call := range reply.Calls {
		s.begin(object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": "", "status": "in_progress"})
		for _, piece := range pieces(call.Args) {
			s.sendOfItem("function_call_arguments.delta", object{"delta": piece})
		}
		s.sendOfItem("function_call_arguments.done", object{"name": call.Name, "arguments": call.Args})
		s.end(object{"arguments": call.Args, "status": "completed"})
	}
	end := object{"status": "completed", "output": s.output, "usage": object{
		"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens, "cache_write_tokens": WrittenTokens},
		"output_tokens": OutputTokens, "output_tokens_details": object{"reasoning_tokens": 0}, "total_tokens": InputTokens + OutputTokens,
	}}
	if reply.Finish != "" && reply.Finish != "stop" {
		end["status"], end["incomplete_details"] = "incomplete", object{"reason": reply.Finish}
	}
	s.send(fmt.Sprint(end["status"]), object{"response": response(end)})
	return s.events, partial
}

func (s *responseStream) say(text string) {
	part := func(text string) object {
		return object{"type": "output_text", "text": text, "annotations": []object{}}
	}
	s.begin(object{"type": "message", "role": "assistant", "content": []object{}, "status": "in_progress"})
	s.sendOfItem("content_part.added", object{"content_index": 0, "part": part("")})
	for _, piece := range pieces(text) {
		s.sendOfItem("output_text.delta", object{"content_index": 0, "delta": piece, "logprobs": []object{}})
	}
	s.sendOfItem("output_text.done", object{"content_index": 0, "text": text, "logprobs": []object{}})
	s.sendOfItem("content_part.done", object{"content_index": 0, "part": part(text)})
	s.end(object{"content": []object{part(text)}, "status": "completed"})
}

func (s *responseStream) begin(item object) {
	item["id"] = fmt.Sprint(item["type"], "_", len(s.output))
	s.send("output_item.added", object{"output_index": len(s.output), "item": item})
	s.output = append(s.output, item)
}

func (s *responseStream) end(changes object) {
	last := len(s.output) - 1
	maps.Copy(s.output[last], changes)
	s.send("output_item.done", object{"output_index": last, "item": s.output[last]})
}

func (s *responseStream) sendOfItem(kind string, data object) {
	last := len(s.output) - 1
	data["output_index"], data["item_id"] = last, s.output[last]["id"]
	s.send(kind, data)
}

func (s *responseStream) send(kind string, data object) {
	data["type"], data["sequence_number"] = "response."+kind, len(s.events)
	s.events = append(s.events, event(data))
}

func response(fields object) object {
	whole := object{
		"id": "resp_1", "object": "response", "created_at": 1, "model": "fake", "error": nil,
		"output": []object{}, "tools": []object{}, "tool_choice": "auto", "parallel_tool_calls": true,
	}
	maps.Copy(whole, fields)
	return whole
}

func responseFailed(sequence int, message string) object {
	failed := response(object{"status": "failed", "error": object{"code": "server_error", "message": message}})
	return object{"type": "response.failed", "sequence_number": sequence, "response": failed}
}
