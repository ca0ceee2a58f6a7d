package openai

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// responsesBody stores nothing at the provider, so each request holds the whole conversation.
// It turns strict mode off, which would make every optional field of a schema required.
func responsesBody(req provider.Request) object {
	body := object{"model": req.Model, "input": inputItems(req.History), "stream": true, "store": false}
	if req.May(provider.IncludeReasoning) {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	if req.System != "" {
		body["instructions"] = req.System
	}
	var tools []object
	for _, tool := range req.Tools {
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Parameters, "strict": false})
	}
	if len(tools) > 0 {
		body["tools"] = tools
		if req.ToolChoice != model.ChooseAuto {
			body["tool_choice"] = toolChoice(req.ToolChoice, object{"type": "function", "name": req.ToolChoice})
		}
	}
	if req.Output != nil {
		body["text"] = object{"format": object{"type": "json_schema", "name": "answer", "schema": req.Output, "strict": false}}
	}
	if req.MaxOutputTokens > 0 {
		body["max_output_tokens"] = req.MaxOutputTokens
	}
	return body
}

func inputItems(history []provider.Message) (items []any) {
	for _, m := range history {
		switch m.Role {
		case protocol.RoleAssistant:
			items = append(items, assistantItems(m)...)
		case protocol.RoleTool:
			items = append(items, object{"type": "function_call_output", "call_id": m.CallID, "output": textAndImages(m)})
		default:
			items = append(items, object{"type": "message", "role": m.Role, "content": textAndImages(m)})
		}
	}
	return items
}

func textAndImages(m provider.Message) any {
	if len(m.Images) == 0 {
		return m.Text
	}
	parts := []object{{"type": "input_text", "text": m.Text}}
	for _, image := range m.Images {
		parts = append(parts, object{"type": "input_image", "image_url": dataURL(image), "detail": "auto"})
	}
	return parts
}

// label is what is kept of a message or call besides its content. It is stored just before that content.
type label struct {
	Of string `json:"label_of"`
	// ID is kept only after reasoning, which the server ties to the item that followed it.
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

// assistantItems returns the items of a turn as the server wrote them.
func assistantItems(m provider.Message) (items []any) {
	var next label
	var kept []any // held back until an item follows, since the server refuses reasoning that none does
	for _, piece := range m.Pieces() {
		switch {
		case piece.Block == nil:
			items = append(append(items, kept...), contentItem(piece, next))
			next, kept = label{}, nil
		case gjson.GetBytes(piece.Block, "label_of").Exists():
			next = label{}
			_ = json.Unmarshal(piece.Block, &next) // readResponse wrote it
		default:
			kept = append(kept, piece.Block)
		}
	}
	return items
}

func contentItem(piece provider.Piece, l label) object {
	text := object{"type": "output_text", "text": piece.Text, "annotations": []any{}}
	item := object{"type": "message", "role": "assistant", "status": "completed", "content": []object{text}}
	if call := piece.Call; call != nil {
		item = object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": string(call.Args)}
	}
	for field, value := range map[string]string{"id": l.ID, "phase": l.Phase} {
		if value != "" && l.Of == item["type"] {
			item[field] = value
		}
	}
	return item
}
