package openai

import (
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func (m *Model) chatBody(req provider.Request) object {
	body := object{"model": req.Model, "messages": chatMessages(req.System, req.History), "stream": true}
	if req.May(provider.StreamOptions) {
		body["stream_options"] = object{"include_usage": true}
	}
	if len(req.Tools) > 0 {
		body["tools"] = chatTools(req.Tools)
		if req.ToolChoice != model.ChooseAuto {
			body["tool_choice"] = toolChoice(req.ToolChoice, object{"type": "function", "function": object{"name": req.ToolChoice}})
		}
	}
	if req.Output != nil {
		// Strict mode is off, since it refuses any schema with an optional field.
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "answer", "schema": req.Output}}
	}
	if req.MaxOutputTokens > 0 {
		// OpenAI's reasoning models refuse the older name, and Ollama ignores the newer.
		field := "max_tokens"
		if m.endpoint.Provider == "openai" {
			field = "max_completion_tokens"
		}
		body[field] = req.MaxOutputTokens
	}
	return body
}

func chatTools(tools []provider.Tool) (out []object) {
	for _, tool := range tools {
		function := object{"name": tool.Name, "description": tool.Description, "parameters": tool.Parameters}
		out = append(out, object{"type": "function", "function": function})
	}
	return out
}

// chatMessages puts a turn's images in a user message after its last result, as a result holds only text.
func chatMessages(system string, history []provider.Message) (out []object) {
	if system != "" {
		out = append(out, object{"role": "system", "content": system})
	}
	var images []object
	for i, m := range history {
		switch m.Role {
		case protocol.RoleAssistant:
			out = append(out, chatAssistant(m))
		case protocol.RoleTool:
			out = append(out, object{"role": "tool", "tool_call_id": m.CallID, "content": m.Text})
		default:
			out = append(out, object{"role": m.Role, "content": m.Text})
		}
		for _, image := range m.Images {
			images = append(images,
				object{"type": "text", "text": "An image from the result of tool call " + m.CallID + ":"},
				object{"type": "image_url", "image_url": object{"url": dataURL(image)}})
		}
		if len(images) > 0 && (i+1 == len(history) || history[i+1].Role != protocol.RoleTool) {
			out, images = append(out, object{"role": "user", "content": images}), nil
		}
	}
	return out
}

func chatAssistant(m provider.Message) object {
	var kept reasoning
	_ = json.Unmarshal(m.Raw, &kept) // most turns have none, and that of Responses is a list
	out := object{"role": "assistant", "content": m.Text}
	for name, value := range kept.Fields {
		out[name] = value
	}
	var calls []object
	for i, call := range m.Calls {
		sent := object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": string(call.Args)}}
		if extra, ok := kept.Calls[i]; ok {
			sent["extra_content"] = extra
		}
		calls = append(calls, sent)
	}
	if len(calls) > 0 {
		out["tool_calls"] = calls
		if m.Text == "" {
			out["content"] = nil
		}
	}
	return out
}
