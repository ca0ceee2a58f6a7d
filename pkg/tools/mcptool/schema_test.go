package mcptool_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

const record = `{"type":"object","properties":{"id":{"type":"integer"},"public":{"type":"boolean","default":true},
	"due":{"type":"string","nullable":true},"tags":{"items":{"properties":{"colour":{"default":"red"}}}}}}`

func TestAServerGetsWhatWasGiven(t *testing.T) {
	server := overStdio(mcptest.Script{AtDiscover: "answer", Tools: `[{"name":"update","inputSchema":` + record + `},{"name":"own"}]`}.Mode())
	server.ToolOptions = map[string][]tools.Option{"own": {tools.Configure(func(s *protocol.ToolSpec) { s.Parameters = []byte(record) })}}
	m := mount(t, server)
	m.tools["changed"] = m.tools["update"].With(tools.Parameters(record))
	for _, c := range []struct{ tool, args, want string }{
		{"update", `{"id":4,"tags":[{}]}`, `{"id":4,"tags":[{}]}`},
		{"update", `{"id":"4","public":null}`, `{"id":4}`},
		{"update", `{"due":null}`, `{"due":null}`},
		{"own", `{}`, `{"public":true}`},
		{"changed", `{}`, `{"public":true}`},
	} {
		if got := m.given(c.tool, c.args); got != c.want {
			t.Errorf("%s %s: the server got %s, want %s", c.tool, c.args, got, c.want)
		}
	}
}

func TestAHeldCallGetsNoDefaults(t *testing.T) {
	m := scriptOnStdio(t, mcptest.Script{AtDiscover: "answer", Tools: `[{"name":"update","inputSchema":` + record + `}]`})
	f := pooltest.NewFleet(t)
	f.Serve(m.tools["update"].With(tools.Approval()))
	if life, err := f.Life(t.Context(), f.Do("update", `{"id":4}`).Key); err != nil || string(life.Args) != `{"id":4}` {
		t.Errorf("the approver sees %s, %v", life.Args, err)
	}
}

func TestASlightlyInvalidToolIsServed(t *testing.T) {
	m := scriptOnStdio(t, mcptest.Script{AtDiscover: "answer", Tools: `[null,
		{"name":"php","inputSchema":{"type":"object","properties":[]},"annotations":[],"outputSchema":{"required":true}},
		{"name":"bare","inputSchema":[],"description":7},
		{"name":"mixed","inputSchema":{"type":"object","properties":{"z":{"type":"text"},"a":{"type":"integer"}}}}]`})
	for _, name := range []string{"bare", "mixed"} {
		if got := m.given(name, `{"z":1}`); got != `{"z":1}` {
			t.Errorf("%s got %s", name, got)
		}
	}
	m.want("mixed", `{"a":"x"}`, "invalid_args")
	if got := m.given("php", "{}"); got != "{}" {
		t.Errorf("php got %s", got)
	}
	if line := m.awaitLog(`"tool":"mixed"`); !strings.Contains(line, "properties.z.type") || !strings.Contains(line, "warn") {
		t.Errorf("the warning is %s", line)
	}
}

func TestToolsWithInvalidHeadersAreLeftOut(t *testing.T) {
	tool := func(name, properties string) string {
		return `{"name":"` + name + `","inputSchema":{"properties":{` + properties + `}}}`
	}
	m := scriptOnHTTP(t, mcptest.Script{AtDiscover: "answer", Tools: "[" + strings.Join([]string{
		tool("valid", `"a":{"type":["string","null"],"x-mcp-header":"A"}`),
		tool("empty", `"a":{"type":"string","x-mcp-header":""}`),
		tool("spaced", `"a":{"type":"string","x-mcp-header":"A B"}`),
		tool("number", `"a":{"type":"number","x-mcp-header":"A"}`),
		tool("twice", `"a":{"type":"string","x-mcp-header":"A"},"b":{"properties":{"c":{"type":"string","x-mcp-header":"a"}}}`),
	}, ",") + "]"})
	if len(m.tools) != 1 || m.tools["valid"] == nil {
		t.Errorf("got %v", m.tools)
	}
}

func TestHeadersAreSentWhileToolsAreListedAgain(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "route", InputSchema: json.RawMessage(`{"type":"object","properties":{
		"region":{"type":"string","x-mcp-header":"Region"},"a.b":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	serve := handler(t, server, &mcp.StreamableHTTPOptions{Stateless: true})
	var listings atomic.Int32
	listing, called := make(chan struct{}), make(chan struct{})
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Name") == "route" && listings.Load() == 1 {
			w.WriteHeader(http.StatusBadGateway) // which has the tools listed again
			return
		}
		if r.Header.Get("Mcp-Method") == "tools/list" && listings.Add(1) == 2 {
			close(listing)
			<-called
		}
		serve.ServeHTTP(w, r)
	}))
	t.Cleanup(endpoint.Close)
	defer close(called)
	m := mount(t, mcptool.Server{URL: endpoint.URL})
	m.want("route", "{}", "unavailable")
	<-listing
	for _, args := range []string{`{"region":"eu","a.b":{"n":7}}`, `{"region":" Zürich\n"}`, `{"region":"=?base64?eA==?="}`, `{}`} {
		m.want("route", args, "(no output)")
	}
}
