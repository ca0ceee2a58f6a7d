package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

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

func (m *Model) request(req model.Request, history []provider.Message) object {
	body := object{
		"model":      m.endpoint.Model,
		"messages":   messages(history),
		"max_tokens": cmp.Or(req.MaxOutputTokens, defaultMaxTokens),
		"stream":     true,
	}
	if strings.TrimSpace(req.System) != "" {
		body["system"] = req.System
	}
	if len(req.Tools) > 0 {
		body["tools"] = tools(req.Tools)
		if req.ToolChoice != model.ChooseAuto {
			body["tool_choice"] = toolChoice(req.ToolChoice)
		}
	}
	if len(req.Output) > 0 {
		body["output_config"] = object{"format": object{"type": "json_schema", "schema": outputSchema(req.Output)}}
	}
	return body
}

func tools(specs []protocol.ToolSpec) (out []object) {
	for _, spec := range specs {
		out = append(out, object{"name": spec.Name, "description": spec.Description, "input_schema": model.ToolSchema(spec.Parameters)})
	}
	return out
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

// outputSchema has the SDK close the objects, and move the keywords that Anthropic refuses into
// descriptions. What the SDK cannot read goes as it is, for the server to judge.
func outputSchema(schema json.RawMessage) any {
	var parsed object
	if json.Unmarshal(schema, &parsed) != nil {
		return schema
	}
	if accepted, _ := sdk.BetaJSONSchemaOutputFormat(parsed).Schema.(object); len(accepted) > 0 {
		return accepted
	}
	return schema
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
			next.Content = appendText(nil, m.Text)
		}
		if last := len(out) - 1; last >= 0 && out[last].Role == next.Role {
			out[last].Content = append(out[last].Content, next.Content...)
		} else if len(next.Content) > 0 {
			out = append(out, next)
		}
	}
	return out
}

func resultBlock(m provider.Message) object {
	content := appendText(nil, m.Text)
	for _, image := range m.Images {
		source := object{"type": "base64", "media_type": image.MediaType, "data": image.Base64}
		content = append(content, object{"type": "image", "source": source})
	}
	return object{"type": "tool_result", "tool_use_id": m.CallID, "content": content, "is_error": m.Failed}
}

// appendText leaves out blank text, which Anthropic refuses.
func appendText(blocks []any, text string) []any {
	if strings.TrimSpace(text) == "" {
		return blocks
	}
	return append(blocks, object{"type": "text", "text": text})
}
