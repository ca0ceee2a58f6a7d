package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// balancer sends each request to the next server.
type balancer struct {
	servers []*server
	sent    atomic.Int64
}

func (b *balancer) RoundTrip(req *http.Request) (*http.Response, error) {
	to := b.servers[int(b.sent.Add(1))%len(b.servers)]
	req = req.Clone(req.Context())
	req.URL = must(url.Parse(to.url + "/mcp"))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Toolpool-Scope", "acme")
	req.Header.Set("Toolpool-Meta", "userId=ada&team=a%26b")
	return to.client.Transport.RoundTrip(req)
}

// mcpClient is the official client, with two servers behind a balancer.
type mcpClient struct {
	*mcp.ClientSession
	*pooltest.Fleet
	api      *server
	progress chan *mcp.ProgressNotificationParams
}

func eachProtocol(t *testing.T, test func(*testing.T, mcpClient)) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			c := mcpClient{Fleet: pooltest.NewFleet(t), progress: make(chan *mcp.ProgressNotificationParams, 100)}
			c.api = serve(t, c.Fleet, api.Config{})
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { c.progress <- req.Params },
			})
			balanced := &http.Client{Transport: &balancer{servers: []*server{c.api, serve(t, c.Fleet, api.Config{})}}}
			transport := &mcp.StreamableClientTransport{Endpoint: c.api.url + "/mcp", HTTPClient: balanced}
			c.ClientSession = must(client.Connect(c.Ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
			defer c.Close()
			if got := c.InitializeResult().ProtocolVersion; got != version {
				t.Fatalf("the protocol is %s", got)
			}
			test(t, c)
		})
	}
}

func asJSON(value any) gjson.Result { return gjson.ParseBytes(must(json.Marshal(value))) }

func TestMCPListsTheLiveTools(t *testing.T) {
	eachProtocol(t, func(t *testing.T, c mcpClient) {
		awaitList := func(want string) {
			pooltest.Eventually(t, "the list is "+want, func() bool {
				return asJSON(must(c.ListTools(c.Ctx, nil))).Get("tools.#.[name,annotations.readOnlyHint,annotations.idempotentHint]").Raw == want
			})
		}
		awaitList("[]")
		c.Serve(pooltest.NewProbe("read", nil, tools.ReadOnly()).Tool, pooltest.NewProbe("set", nil, tools.Idempotent()).Tool)
		other := c.Serve(pooltest.NewProbe("write", nil).Tool)
		awaitList(`[["read",true,true],["set",false,true],["write",false,false]]`)
		c.Must(other.Stop())
		awaitList(`[["read",true,true],["set",false,true]]`)
	})
}

func TestMCPResults(t *testing.T) {
	eachProtocol(t, func(t *testing.T, c mcpClient) {
		spec := protocol.ToolSpec{Name: "draw", Description: "Draw.", Parameters: []byte(`{"type":"object","required":["n"]}`)}
		c.Serve(tools.Raw(spec, func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
			call := tools.CallFrom(ctx)
			return protocol.Result{
				Content: fmt.Sprint(string(args), call.Scope, call.Meta), Value: args, Artifact: []byte(`"hidden"`),
				Parts: []protocol.Part{{MediaType: "image/png", Data: []byte("png")}, {MediaType: "application/pdf", Name: "a b.pdf", Data: []byte("pdf")}},
			}, nil
		}))
		got := asJSON(must(c.CallTool(c.Ctx, &mcp.CallToolParams{Name: "draw", Arguments: json.RawMessage(`{"n":9007199254740993}`)})))
		if text := got.Get("content.0.text").Str; text != `{"n":9007199254740993}acmemap[team:a&b userId:ada]` ||
			got.Get("content.#.type").Raw != `["text","image","resource"]` || got.Get("content.1.data").Str != "cG5n" || strings.Contains(got.Raw, "hidden") {
			t.Errorf("got %s", got)
		}
		// The client would round the number.
		raw := c.api.postMCP(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"draw","arguments":{"n":9007199254740993}}}`)
		if !strings.Contains(raw.body, `"structuredContent":{"n":9007199254740993}`) {
			t.Errorf("got %s", raw.body)
		}
		if bad := must(c.CallTool(c.Ctx, &mcp.CallToolParams{Name: "draw"})); !bad.IsError || bad.Meta["toolpool/error"] != "invalid_args" {
			t.Errorf("got %s", asJSON(bad))
		}
		if _, err := c.CallTool(c.Ctx, &mcp.CallToolParams{Name: "no such.tool"}); err == nil || !strings.Contains(err.Error(), "draw") {
			t.Errorf("an unknown tool gives %v", err)
		}
	})
}

var mcpHeaders = []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}

func (s *server) postMCP(body string) answer { return s.do("POST /mcp", body, mcpHeaders...) }

func TestMCPProgressThroughApproval(t *testing.T) {
	eachProtocol(t, func(t *testing.T, c mcpClient) {
		heard := make(chan struct{})
		c.Serve(pooltest.NewProbe("work", func(ctx context.Context) error {
			tools.Report(ctx, protocol.Progress{Message: "copying", Done: 1, Total: 4})
			<-heard
			return nil
		}, tools.Approval()).Tool)
		go func() {
			defer close(heard)
			for last := 0.0; ; {
				p := <-c.progress
				if p.Progress <= last {
					t.Errorf("progress went from %v to %v", last, p.Progress)
				}
				if key, held := strings.CutPrefix(p.Message, "awaiting approval, as call "); held && last == 0 {
					c.api.await("GET /v1/calls/"+key, "state", "held")
					c.api.do("POST /v1/calls/"+key+"/approve", "")
				}
				if last = p.Progress; p.Message == "copying (1 of 4)" {
					return
				}
			}
		}()
		if result := must(c.CallTool(c.Ctx, &mcp.CallToolParams{Name: "work", Meta: mcp.Meta{"progressToken": "p"}})); result.IsError {
			t.Errorf("got %s", asJSON(result))
		}
	})
}

func TestMCPCancellationCancelsTheCall(t *testing.T) {
	eachProtocol(t, func(t *testing.T, c mcpClient) {
		ctx, cancel := context.WithCancel(c.Ctx)
		defer cancel()
		c.Serve(pooltest.NewProbe("wait", func(ctx context.Context) error {
			cancel()
			<-ctx.Done()
			return ctx.Err()
		}, tools.ReadOnly()).Tool)
		if _, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "wait"}); err == nil {
			t.Error("the call was answered")
		}
		c.api.await("GET /v1/calls", "calls.#.error.kind", `["cancelled"]`)
	})
}

// Before 2026-07-28 a lost connection is no cancellation, and a shutdown never is one.
func TestMCPCallsThatAreNotCancelled(t *testing.T) {
	const newer = `,"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
	for _, c := range []struct{ end, version, meta string }{{"hang up", "2025-06-18", ""}, {"shut down", "2025-06-18", ""}, {"shut down", "2026-07-28", newer}} {
		t.Run(c.end+" "+c.version, func(t *testing.T) {
			fleet, ended := pooltest.NewFleet(t), make(chan struct{})
			work := pooltest.NewProbe("work", func(ctx context.Context) error {
				<-ended
				for range 20 { // these find the client gone
					tools.Report(ctx, protocol.Progress{})
					time.Sleep(5 * time.Millisecond)
				}
				return nil
			})
			fleet.Serve(work.Tool)
			s := serve(t, fleet, api.Config{Grace: time.Millisecond})
			body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","_meta":{"progressToken":1` + c.meta + `}}}`
			headers := append([]string{"Mcp-Protocol-Version", c.version, "Mcp-Method", "tools/call", "Mcp-Name", "work", "Mcp-Session-Id", "mine"}, mcpHeaders...)
			response := s.open(s.request(s.ctx, "POST /mcp", body, headers...))
			work.AwaitRuns(t, 1)
			s.do("POST /mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, append([]string{"Mcp-Session-Id", "other"}, mcpHeaders...)...).want(202)
			if c.end == "shut down" {
				s.stop()
			}
			response.Body.Close()
			close(ended)
			serve(t, fleet, api.Config{}).await("GET /v1/calls", "calls.0.state", "").want(200, "calls.0.status", "ok")
		})
	}
}
