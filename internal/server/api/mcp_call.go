package api

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// callTool waits for a call, through any approval, for as long as its client does.
func (m *mcpRequest) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	stop, err := m.listenForCancellation()
	if err != nil {
		return nil, err
	}
	defer stop()
	// Keep waiting after the client has left until the call is stored, so that it can be cancelled.
	waiting, done := context.WithCancel(m.stopped)
	defer done()
	key, err := m.newKey(waiting)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(m.connected, func() {
		m.leaveCall(waiting, key)
		done()
	})()

	progress := startProgress(ctx, req)
	defer progress.stop()
	opts := m.opts
	opts.Run, opts.WaitForApproval, opts.OnUpdate = key.Run(), true, progress.hear
	result, err := m.pool.Call(waiting, protocol.ToolCall{Name: req.Params.Name, Args: protocol.ArgsFromText(string(req.Params.Arguments))}, opts)
	switch {
	case err != nil && m.stopped.Err() != nil:
		return nil, fmt.Errorf("this server is stopping, and call %s goes on: look it up before you call again", key)
	case err != nil:
		return nil, err
	case result.Error != nil && result.Error.Kind == protocol.KindUnknownTool:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: result.Content}
	}
	return mcpResult(result), nil
}
