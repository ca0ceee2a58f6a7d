package anthropic

import (
	"cmp"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const defaultMaxTokens = 8192

type object = provider.Object

type message struct {
	Role    protocol.Role `json:"role"`
	Content []any         `json:"content"`
}

func (m *Model) body(req provider.Request) object {
	body := object{
		"model":      req.Model,
		"messages":   messages(req.History),
		"max_tokens": cmp.Or(req.MaxOutputTokens, defaultMaxTokens),
		"stream":     true,
	}
	// shared is what all of an agent's runs begin with: its tools, and then its system prompt.
	var shared []object
	for _, tool := range req.Tools {
		shared = append(shared, object{"name": tool.Name, "description": tool.Description, "input_schema": tool.Parameters})
	}
	if len(req.Tools) > 0 {
		body["tools"] = shared
		if req.ToolChoice != model.ChooseAuto {
			body["tool_choice"] = toolChoice(req.ToolChoice)
		}
	}
	if strings.TrimSpace(req.System) != "" {
		system := object{"type": "text", "text": req.System}
		body["system"], shared = []object{system}, append(shared, system)
	}
	if req.Output != nil {
		body["output_config"] = object{"format": object{"type": "json_schema", "schema": req.Output}}
	}
	if m.cacheControl != nil && req.May(provider.CacheControl) {
		body["cache_control"] = m.cacheControl // a breakpoint at the end, for this run's next turn
		if len(shared) > 0 {
			shared[len(shared)-1]["cache_control"] = m.cacheControl // and one for other runs
		}
	}
	return body
}

func toolChoice(choice model.ToolChoice) object {
	switch choice {
	case model.ChooseRequired:
		return object{"type": "any"}
	case model.ChooseNone:
		return object{"type": "none"}
	default:
		return object{"type": "tool", "name": choice}
	}
}

// messages joins neighbours of one role, which puts all of a turn's results first in one user message.
func messages(history []provider.Message) (out []message) {
	for _, m := range history {
		next := message{Role: protocol.RoleUser}
		switch m.Role {
		case protocol.RoleAssistant:
			next = message{Role: m.Role, Content: assistantBlocks(m)}
		case protocol.RoleTool:
			next.Content = []any{resultBlock(m)}
		default:
			next.Content = textAndImages(m)
		}
		if last := len(out) - 1; last >= 0 && out[last].Role == next.Role {
			out[last].Content = append(out[last].Content, next.Content...)
		} else {
			out = append(out, next)
		}
	}
	return out
}

func assistantBlocks(m provider.Message) (blocks []any) {
	for _, piece := range m.Pieces() {
		switch call := piece.Call; {
		case call != nil:
			blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Args})
		case piece.Block != nil:
			blocks = append(blocks, piece.Block)
		default:
			blocks = appendText(blocks, piece.Text)
		}
	}
	return blocks
}

func resultBlock(m provider.Message) object {
	return object{"type": "tool_result", "tool_use_id": m.CallID, "content": textAndImages(m), "is_error": m.Failed}
}

func textAndImages(m provider.Message) []any {
	content := appendText(nil, m.Text)
	for _, image := range m.Images {
		source := object{"type": "base64", "media_type": image.MediaType, "data": image.Base64}
		content = append(content, object{"type": "image", "source": source})
	}
	return content
}

// appendText leaves out blank text, which Anthropic refuses.
func appendText(blocks []any, text string) []any {
	if strings.TrimSpace(text) == "" {
		return blocks
	}
	return append(blocks, object{"type": "text", "text": text})
}
