package api

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// mcpTools lists the tools on offer now.
func (m *mcpRequest) mcpTools(ctx context.Context) ([]*mcp.Tool, error) {
	specs, err := m.pool.Specs(ctx)
	tools := make([]*mcp.Tool, len(specs))
	for i, spec := range specs {
		schema, marks := withValidMarks(m.inputSchema(spec))
		if len(marks.invalid) > 0 {
			m.config.Log.Warn().Str("tool", spec.Name).Strs("headers", marks.invalid).Msg("MCP clients get this tool without its invalid " +
				headerKeyword + ": each must be a header's name, used once, on a property of type string, integer or boolean")
		}
		tools[i] = &mcp.Tool{
			Name: spec.Name, Description: spec.Description, InputSchema: schema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: spec.Effect == protocol.ReadOnly, IdempotentHint: spec.Effect.Repeatable()},
		}
		if gjson.GetBytes(spec.Output, "type").Str == "object" { // older clients refuse the whole list otherwise
			tools[i].OutputSchema = spec.Output
		}
	}
	return tools, err
}

// inputSchema is a tool's schema as it was written for newer protocols, which allow all of JSON Schema.
// Older clients hand a schema straight to a model, so they get the form that providers accept.
func (m *mcpRequest) inputSchema(spec protocol.ToolSpec) json.RawMessage {
	if m.newer && gjson.ParseBytes(spec.Parameters).IsObject() {
		if schema, err := sjson.SetBytes(spec.Parameters, "type", "object"); err == nil {
			return schema
		}
	}
	return model.ToolSchema(spec.Parameters)
}

// mcpResult leaves out the artifact, as a client may show a model anything that it gets.
func mcpResult(r protocol.Result) *mcp.CallToolResult {
	result := &mcp.CallToolResult{
		Meta:    mcp.Meta{"toolpool/key": r.Key},
		Content: []mcp.Content{&mcp.TextContent{Text: r.Content}},
		IsError: r.Status == protocol.StatusError,
	}
	if r.Error != nil {
		result.Meta["toolpool/error"] = r.Error.Kind
	}
	if gjson.ParseBytes(r.Value).IsObject() {
		result.StructuredContent = r.Value
	}
	for i, part := range r.Parts {
		result.Content = append(result.Content, mcpPart(part, "toolpool:///"+string(r.Key)+"/"+strconv.Itoa(i)))
	}
	return result
}

func mcpPart(part protocol.Part, uri string) mcp.Content {
	switch {
	case strings.HasPrefix(part.MediaType, "image/"):
		return &mcp.ImageContent{MIMEType: part.MediaType, Data: part.Data}
	case strings.HasPrefix(part.MediaType, "audio/"):
		return &mcp.AudioContent{MIMEType: part.MediaType, Data: part.Data}
	}
	return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uri + "/" + url.PathEscape(part.Name), MIMEType: part.MediaType, Blob: part.Data}}
}
