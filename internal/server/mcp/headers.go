package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
)

// headerKeyword marks an argument that a client repeats in the header Mcp-Param-NAME, for proxies to act on.
const headerKeyword = "x-mcp-header"

// headerMarks sorts the uses of headerKeyword in one schema into valid and invalid.
type headerMarks struct {
	// names are the headers of the valid marks, in lower case.
	names   map[string]bool
	invalid []string
}

// withValidMarks returns a schema without its invalid marks, for which a client would drop the whole tool.
func withValidMarks(schema json.RawMessage) (json.RawMessage, headerMarks) {
	marks := headerMarks{names: map[string]bool{}}
	if !strings.Contains(string(schema), headerKeyword) {
		return schema, marks
	}
	return json.RawMessage(marks.copySchema(gjson.ParseBytes(schema), true)), marks
}

// copySchema takes a schema or a list of them. direct says that only "properties" lead to it from the root.
func (h *headerMarks) copySchema(schema gjson.Result, direct bool) string {
	if schema.IsArray() {
		return args.MapMembers(schema, func(_ string, inner gjson.Result) string { return h.copySchema(inner, false) })
	}
	return args.MapMembers(schema, func(keyword string, value gjson.Result) string {
		switch keyword {
		case headerKeyword:
			kind, name := schema.Get("type").Str, strings.ToLower(value.Str)
			primitive := kind == "string" || kind == "integer" || kind == "boolean"
			if !direct || !primitive || !httpguts.ValidHeaderFieldName(value.Str) || h.names[name] {
				h.invalid = append(h.invalid, value.String())
				return ""
			}
			h.names[name] = true
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			return args.MapMembers(value, func(_ string, inner gjson.Result) string {
				return h.copySchema(inner, direct && keyword == "properties")
			})
		case "items", "prefixItems", "additionalItems", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties",
			"propertyNames", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			return h.copySchema(value, false)
		}
		return value.Raw
	})
}

// markedProperties reduces a schema to what the SDK's check of headers reads.
func markedProperties(schema gjson.Result) map[string]any {
	reduced, properties := map[string]any{"type": "object"}, map[string]any{}
	for name, property := range schema.Get("properties").ForEach {
		properties[name.Str] = markedProperties(property)
	}
	reduced["properties"] = properties
	if mark := schema.Get(headerKeyword); mark.Exists() {
		reduced["type"], reduced[headerKeyword] = schema.Get("type").Str, mark.Str
	}
	return reduced
}

// checkParamHeaders tells server of the tool that a request calls, so that the SDK refuses the
// request if its Mcp-Param headers and its arguments differ.
func (m *request) checkParamHeaders(ctx context.Context, server *sdk.Server, header http.Header) error {
	if !m.newer || header.Get("Mcp-Method") != "tools/call" {
		return nil
	}
	spec, err := m.Pool.Spec(ctx, header.Get("Mcp-Name"))
	if err != nil {
		return err
	}
	schema, marks := withValidMarks(m.inputSchema(spec))
	if len(marks.names) == 0 {
		return nil
	}
	tool := &sdk.Tool{Name: spec.Name, InputSchema: schema}
	for name := range marks.names {
		if values := header.Values("Mcp-Param-" + name); len(values) > 0 {
			// The SDK sees no marks in a schema that has a list of types, so its clients send no headers
			// for such a tool. They are let through, but a request that has a header is always checked.
			tool.InputSchema = markedProperties(gjson.ParseBytes(schema))
			// HTTP takes repeated headers for one, and the SDK takes an empty one for none unless it is encoded.
			header.Set("Mcp-Param-"+name, cmp.Or(strings.Join(values, ", "), "=?base64??="))
		}
	}
	server.AddTool(tool, m.callTool)
	return nil
}
