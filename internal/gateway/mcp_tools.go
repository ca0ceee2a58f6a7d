package gateway

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// mcpTools lists the tools on offer now. A client hands their schemas on to a model, so they take the
// form that providers accept.
func (g *Gateway) mcpTools(ctx context.Context) ([]*mcp.Tool, error) {
	specs, err := g.pool.Specs(ctx)
	tools := make([]*mcp.Tool, len(specs))
	for i, spec := range specs {
		tools[i] = &mcp.Tool{
			Name: spec.Name, Description: spec.Description, InputSchema: model.ToolSchema(spec.Parameters),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: spec.Effect == protocol.ReadOnly, IdempotentHint: spec.Effect.Repeatable()},
		}
		if gjson.GetBytes(spec.Output, "type").Str == "object" { // older clients refuse the whole list otherwise
			tools[i].OutputSchema = spec.Output
		}
	}
	return tools, err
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
