package mcp

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// callTool waits for a call, through any approval, for as long as its client does.
func (m *request) callTool(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	stop, err := m.listenForCancellation()
	if err != nil {
		return nil, err
	}
	defer stop()
	// Keep waiting after the client leaves, so that the call is stored and can be cancelled.
	waiting, done := context.WithCancel(m.Stopped)
	defer done()
	key, err := m.chosenKey(req.Params.Meta)
	chosen := key != ""
	if err == nil && !chosen {
		key, err = m.newKey(waiting)
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(m.connected, func() {
		defer done()
		if auth.Withdrawn(m.connected) != nil { // the server has hung up, and the call goes on
			return
		}
		m.awaitStored(waiting, key)
		if !chosen { // a client's timeout looks like a cancel, and its retry is to attach
			m.cancelIfAsked(waiting, key)
		}
	})()

	onUpdate, stopProgress := startProgress(ctx, req)
	defer stopProgress()
	opts := m.opts
	opts.Run, opts.WaitForApproval, opts.OnUpdate = key.Run(), true, onUpdate
	result, err := m.Pool.Call(waiting, protocol.ToolCall{Name: req.Params.Name, Args: protocol.ArgsFromText(string(req.Params.Arguments))}, opts)
	switch withdrawn := auth.Withdrawn(m.connected); {
	case withdrawn != nil:
		return nil, withdrawn
	case err != nil && m.Stopped.Err() != nil && chosen:
		return nil, fmt.Errorf("this server is stopping, and call %s goes on: call again with the same %s", key, idField)
	case err != nil && m.Stopped.Err() != nil:
		return nil, fmt.Errorf("this server is stopping, and call %s goes on: look it up before you call again", key)
	case chosen && errors.Is(err, pool.ErrConflict):
		return nil, idConflict(req.Params.Meta, m.Pool.Redact(err))
	case errors.As(err, new(*auth.Refusal)): // to this client, there is no such tool
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	case err != nil:
		return nil, m.Pool.Redact(err)
	case result.Error != nil && result.Error.Kind == protocol.KindUnknownTool:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: result.Content}
	}
	return toolResult(result), nil
}
