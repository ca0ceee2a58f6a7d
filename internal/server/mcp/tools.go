package mcp

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// listTools lists the tools on offer now.
func (m *request) listTools(ctx context.Context) ([]*sdk.Tool, error) {
	specs, err := m.Pool.Specs(ctx)
	tools := make([]*sdk.Tool, len(specs))
	for i, spec := range specs {
		schema, marks := withValidMarks(m.inputSchema(spec))
		if len(marks.invalid) > 0 {
			m.Log.Warn().Str("tool", spec.Name).Strs("headers", marks.invalid).Msg("MCP clients get this tool without its invalid " +
				headerKeyword + ": each must be a header's name, used once, on a property of type string, integer or boolean")
		}
		tools[i] = &sdk.Tool{
			Name: spec.Name, Description: spec.Description, InputSchema: schema,
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: spec.Effect == protocol.ReadOnly, IdempotentHint: spec.Effect.Repeatable()},
		}
		if gjson.GetBytes(spec.Output, "type").Str == "object" { // older clients refuse the whole list otherwise
			tools[i].OutputSchema = spec.Output
		}
	}
	return tools, err
}

// inputSchema is a tool's schema as it was written for newer protocols, which allow all of JSON Schema.
// Older clients hand a schema straight to a model, so they get the form that providers accept.
func (m *request) inputSchema(spec protocol.ToolSpec) json.RawMessage {
	var keywords map[string]json.RawMessage
	if !m.newer || json.Unmarshal(spec.Parameters, &keywords) != nil || keywords == nil {
		return model.ToolSchema(spec.Parameters)
	}
	if string(keywords["type"]) == `"object"` {
		return spec.Parameters
	}
	keywords["type"] = []byte(`"object"`) // MCP requires it
	schema, _ := json.Marshal(keywords)   // they were read from JSON
	return schema
}

// toolResult leaves out the artifact, as a client may show a model anything that it gets.
func toolResult(r protocol.Result) *sdk.CallToolResult {
	result := &sdk.CallToolResult{
		Meta:    sdk.Meta{"toolpool/key": r.Key},
		Content: []sdk.Content{&sdk.TextContent{Text: r.Content}},
		IsError: r.Status == protocol.StatusError,
	}
	if r.Error != nil {
		result.Meta["toolpool/error"] = r.Error.Kind
	}
	if gjson.ParseBytes(r.Value).IsObject() {
		result.StructuredContent = r.Value
	}
	for i, part := range r.Parts {
		result.Content = append(result.Content, content(part, "toolpool:///"+string(r.Key)+"/"+strconv.Itoa(i)))
	}
	return result
}

func content(part protocol.Part, uri string) sdk.Content {
	switch {
	case strings.HasPrefix(part.MediaType, "image/"):
		return &sdk.ImageContent{MIMEType: part.MediaType, Data: part.Data}
	case strings.HasPrefix(part.MediaType, "audio/"):
		return &sdk.AudioContent{MIMEType: part.MediaType, Data: part.Data}
	}
	return &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: uri + "/" + url.PathEscape(part.Name), MIMEType: part.MediaType, Blob: part.Data}}
}
