package api_test

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func echoWithSchema(name, schema string) *tools.Tool {
	spec := protocol.ToolSpec{Name: name, Description: "Echo.", Parameters: []byte(schema)}
	return tools.Raw(spec, func(_ context.Context, args json.RawMessage) (protocol.Result, error) {
		return protocol.Result{Content: string(args)}, nil
	})
}

// askMCP sends a request of protocol 2026-07-28. params is empty or ends with a comma, and a header may be empty.
func (s *server) askMCP(method, params string, headers ...string) (status int, reply gjson.Result) {
	body := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	req := s.request(s.ctx, "POST /mcp", body, append([]string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method}, mcpHeaders...)...)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	response := s.open(req)
	text := string(must(io.ReadAll(response.Body)))
	return response.StatusCode, gjson.Parse(text[max(strings.Index(text, "{"), 0):])
}

func TestMCPSchemasAreAsWrittenForNewerClients(t *testing.T) {
	const either = `{"type":"object","properties":{"a":{"maximum":9007199254740993}},"allOf":[{"anyOf":[{"required":["a"]},{"required":["b"]}]}]}`
	fleet := pooltest.NewFleet(t)
	fleet.Serve(echoWithSchema("either", either), echoWithSchema("untyped", `{"required":["a"]}`))
	s := serve(t, fleet, api.Config{})
	_, reply := s.askMCP("tools/list", "")
	if got := reply.Get("result.tools.#.inputSchema").Raw; got != `[`+either+`,{"required":["a"],"type":"object"}]` {
		t.Errorf("got %s", got)
	}
	if older := s.postMCP(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).body; !strings.Contains(older, "maximum") || strings.Contains(older, "allOf") {
		t.Errorf("an older client got %s", older)
	}
}

func TestMCPAnswersOnlyWhatItDeclares(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{})
	for _, method := range []string{"prompts/list", "resources/list", "resources/templates/list"} {
		if status, reply := s.askMCP(method, ""); status != 404 || reply.Get("error.code").Int() != -32601 {
			t.Errorf("%s: got %d %s", method, status, reply.Raw)
		}
	}
}

func TestMCPParamHeadersMustMatchTheArguments(t *testing.T) {
	const region = `"region":{"type":"string","x-mcp-header":"Region"}`
	fleet := pooltest.NewFleet(t)
	fleet.Serve(echoWithSchema("plain", `{"properties":{`+region+`}}`),
		echoWithSchema("nested", `{"properties":{"note":{"type":["string","null"]},"to":{"properties":{`+region+`}}}}`))
	s := serve(t, fleet, api.Config{})
	for _, c := range []struct {
		tool, args, header string
		status             int
	}{
		{"plain", `{"region":"eu"}`, "eu", 200},
		{"plain", `{"region":"é"}`, "=?base64?w6k=?=", 200},
		{"plain", `{"region":""}`, "", 200},
		{"plain", `{}`, "none", 200},
		{"plain", `{"region":"eu"}`, "us", 400},
		{"plain", `{"region":"eu"}`, "", 400},
		{"plain", `{"region":"eu"}`, "none", 400},
		{"plain", `{}`, "eu", 400},
		{"nested", `{"to":{"region":"eu"}}`, "eu", 200},
		{"nested", `{"to":{"region":"eu"}}`, "us", 400},
	} {
		headers := []string{"Mcp-Name", c.tool}
		if c.header != "none" {
			headers = append(headers, "Mcp-Param-Region", c.header)
		}
		status, reply := s.askMCP("tools/call", `"name":"`+c.tool+`","arguments":`+c.args+",", headers...)
		if got := reply.Get("[error.code,result.content.0.text].0").String(); status != c.status || got != map[int]string{200: c.args, 400: "-32020"}[status] {
			t.Errorf("%+v: got %d %s", c, status, reply.Raw)
		}
	}
}

func TestMCPDropsInvalidHeaderAnnotations(t *testing.T) {
	const schema = `{"type":"object","properties":{
		"a.b":{"type":"string","x-mcp-header":"Region"},
		"again":{"type":"string","x-mcp-header":"REGION"},
		"empty":{"type":"string","x-mcp-header":""},
		"list":{"type":"array","items":{"type":"string","x-mcp-header":"Item"}},
		"number":{"type":"number","x-mcp-header":"Number"},
		"spaced":{"type":"string","x-mcp-header":"My Region"},
		"x-mcp-header":{"default":{"x-mcp-header":1}}}}`
	const want = `{"a.b":{"type":"string","x-mcp-header":"Region"},"again":{"type":"string"},"empty":{"type":"string"},` +
		`"list":{"items":{"type":"string"},"type":"array"},"number":{"type":"number"},"spaced":{"type":"string"},"x-mcp-header":{"default":{"x-mcp-header":1}}}`
	eachProtocol(t, func(t *testing.T, c mcpClient) {
		c.Serve(echoWithSchema("marked", schema), echoWithSchema("union", `{"properties":{"a.b":{"type":"string","x-mcp-header":"Region"},"n":{"type":["string","null"]}}}`))
		if got := asJSON(must(c.ListTools(c.Ctx, nil))).Get("tools.0.inputSchema.properties").Raw; got != want {
			t.Errorf("got %s", got)
		}
		for _, name := range []string{"marked", "union"} {
			if result, err := c.CallTool(c.Ctx, &mcp.CallToolParams{Name: name, Arguments: map[string]any{"a.b": "eu", "number": 1.5}}); err != nil || result.IsError {
				t.Errorf("%s: got %s, %v", name, asJSON(result), err)
			}
		}
	})
}
