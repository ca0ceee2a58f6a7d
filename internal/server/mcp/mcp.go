// Package mcp is the server's MCP endpoint: it lists a pool's tools to MCP clients, and runs their
// calls. It keeps no session in memory, so any server can take any request. Package api has checked
// the token before a request gets here.
package mcp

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
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/server/access"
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

// Endpoint serves one pool to one principal.
type Endpoint struct {
	Pool *access.Pool
	// Stopped ends when the server no longer waits for calls. Those calls go on.
	Stopped context.Context
	Version string
	Log     zerolog.Logger
}

// request is one POST to /mcp. It gets an SDK server of its own.
type request struct {
	Endpoint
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

// Serve answers a request whose body has been read. If it returns an error, it has written no answer.
func (e Endpoint) Serve(w http.ResponseWriter, r *http.Request, body []byte) error {
	opts, err := labelsIn(r.Header)
	if err == nil {
		opts.Scope, err = e.Pool.Scope(opts.Scope)
	}
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	m := &request{
		Endpoint: e, opts: opts, connected: ctx, hangUp: hangUp,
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
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, // package api has checked both
	}).ServeHTTP(w, r.WithContext(ctx))
	return nil
}

// labelsIn reads meta as a URL's query, since the names of headers lose their letter case.
func labelsIn(header http.Header) (pool.Options, error) {
	opts := pool.Options{Scope: header.Get(scopeHeader), Meta: map[string]string{}}
	for _, line := range header.Values(metaHeader) {
		pairs, err := url.ParseQuery(line)
		if err != nil {
			return opts, dispatch.Errorf(pool.ErrInvalid, "%s must look like user=ada&plan=pro: %v", metaHeader, err)
		}
		for key, values := range pairs {
			opts.Meta[key] = values[len(values)-1]
		}
	}
	return opts, dispatch.CheckLabels(opts.Scope, opts.Meta)
}

func (m *request) server() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "toolpool", Version: m.Version}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if feature, _, _ := strings.Cut(method, "/"); feature == "prompts" || feature == "resources" { // the SDK would list none
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has only tools, and no " + feature}
			}
			if call, ok := req.(*sdk.CallToolRequest); ok { // the pool judges the name and the arguments
				server.AddTool(&sdk.Tool{Name: call.Params.Name, InputSchema: json.RawMessage(`{"type":"object"}`)}, m.callTool)
			}
			result, err := next(ctx, method, req)
			if listed, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				listed.CacheScope = "private"
				listed.Tools, err = m.listTools(ctx)
			}
			return result, err
		}
	})
	return server
}
