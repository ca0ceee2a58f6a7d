package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/store"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// callTool waits for a call, through any approval. ctx ends if a client of a newer protocol hangs up,
// which is its way to cancel.
func (m *mcpRequest) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	wanted, cancel := context.WithCancel(ctx)
	defer cancel()
	stop, err := m.onCancellation(cancel)
	if err != nil {
		return nil, err
	}
	defer stop()

	progress := startProgress(ctx, req)
	defer progress.stop()
	opts := m.opts
	opts.Run, opts.WaitForApproval, opts.OnUpdate = protocol.NewID(), true, progress.hear
	key := protocol.NewKey(opts.Run, 0, 0)

	// The wait outlives the client's wish, or a call that was on its way could miss its cancellation.
	waiting, done := context.WithCancel(m.stopped)
	defer done()
	defer context.AfterFunc(wanted, func() { m.cancelOnceStored(waiting, key) })()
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

func (m *mcpRequest) cancelOnceStored(ctx context.Context, key protocol.Key) {
	for ctx.Err() == nil && m.stopped.Err() == nil { // a shutdown ends requests too, and cancels nothing
		if _, err := m.pool.Cancel(ctx, key); !errors.Is(err, pool.ErrNotFound) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Older protocols cancel in a request of their own, which may reach another gateway. So the word goes
// through the broker, as that of a cancelled batch which is named after the request.
func (m *mcpRequest) channel(id string) string { return "mcp-" + sign(m.session, id) }

func (m *mcpRequest) relayCancellation(id string) {
	if m.session != "" {
		m.store.ReportCancelled(m.channel(id))
	}
}

func (m *mcpRequest) onCancellation(cancel func()) (stop func(), err error) {
	if m.session == "" {
		return func() {}, nil
	}
	return m.store.Watch(store.Watch{Run: m.channel(m.id)}, func(protocol.Key, *store.News) {
		m.hangUp() // a cancelled request is not to be answered
		cancel()
	})
}
