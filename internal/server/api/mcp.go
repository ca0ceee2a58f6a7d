package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	scopeHeader   = "Toolpool-Scope"
	metaHeader    = "Toolpool-Meta"
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	// newerProtocol is the first version of MCP that has no sessions.
	newerProtocol = "2026-07-28"
)

// mcpRequest is one POST to /mcp. It has an MCP server to itself, so nothing ties a client to a gateway.
type mcpRequest struct {
	*Gateway
	opts pool.Options
	// session and id, as JSON, tell this request from any other. Newer protocols have no session.
	session, id string
	// newer says that the client speaks newerProtocol or a later one.
	newer bool
	// connected ends when either side hangs up. hangUp ends the response with no answer.
	connected context.Context
	hangUp    func()
	// cancelled says that the client has sent notifications/cancelled for this request.
	cancelled atomic.Bool
}

func (g *Gateway) serveMCP(w http.ResponseWriter, r *http.Request) error {
	opts, err := labelsIn(r.Header)
	if err != nil {
		return err
	}
	body, err := readBody(r)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	m := &mcpRequest{
		Gateway: g, opts: opts, connected: ctx, hangUp: hangUp,
		session: r.Header.Get(sessionHeader), id: gjson.GetBytes(body, "id").Raw, newer: r.Header.Get(versionHeader) >= newerProtocol,
	}
	switch gjson.GetBytes(body, "method").Str {
	case "initialize":
		w.Header().Set(sessionHeader, protocol.NewID())
	case "notifications/cancelled":
		if err := m.cancelRequest(gjson.GetBytes(body, "params.requestId").Raw); err != nil {
			return err
		}
	}
	server := m.server()
	if err := m.checkParamHeaders(ctx, server, r.Header); err != nil {
		return err
	}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // the gateway has seen to both
	}).ServeHTTP(w, r.WithContext(ctx))
	return nil
}

// labelsIn reads meta as a URL's query, since the names of headers lose their letter case.
func labelsIn(header http.Header) (pool.Options, error) {
	opts := pool.Options{Scope: header.Get(scopeHeader), Meta: map[string]string{}}
	for _, line := range header.Values(metaHeader) {
		pairs, err := url.ParseQuery(line)
		if err != nil {
			return opts, badRequest("%s must look like user=ada&plan=pro: %v", metaHeader, err)
		}
		for key, values := range pairs {
			opts.Meta[key] = values[len(values)-1]
		}
	}
	return opts, dispatch.CheckLabels(opts.Scope, opts.Meta)
}

func (m *mcpRequest) server() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "toolpool", Version: m.config.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if feature, _, _ := strings.Cut(method, "/"); feature == "prompts" || feature == "resources" { // the SDK would list none
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has only tools, and no " + feature}
			}
			if call, ok := req.(*mcp.CallToolRequest); ok { // the pool judges the name and the arguments
				server.AddTool(&mcp.Tool{Name: call.Params.Name, InputSchema: json.RawMessage(`{"type":"object"}`)}, m.callTool)
			}
			result, err := next(ctx, method, req)
			if listed, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				listed.CacheScope = "private"
				listed.Tools, err = m.mcpTools(ctx)
			}
			return result, err
		}
	})
	return server
}
