package mcptool

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// call makes one try of the tool that the server knows by name.
func (m *mount) call(ctx context.Context, name string, repeatable bool, args json.RawMessage) (protocol.Result, error) {
	session := m.session.Load()
	if session == nil {
		return protocol.Result{}, tools.NoEffect(protocol.Errorf(protocol.KindUnavailable, "the MCP server %s is down", m.Name))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	params := &mcp.CallToolParams{Name: name, Arguments: protocol.ArgsFromText(string(args)), Meta: describe(tools.CallFrom(ctx))}
	for field, value := range tracing.Context(ctx) {
		params.Meta[field] = value
	}
	token := protocol.NewID()
	params.SetProgressToken(token)
	m.reporters.Store(token, ctx)
	defer m.reporters.Delete(token)

	x := &exchange{repeatable: repeatable}
	raw, failure := x.run(ctx, func(ctx context.Context) error {
		_, err := session.CallTool(ctx, params)
		return err
	})
	if x.response.Load() != nil {
		m.answers.Add(1)
	} else if failure.Kind != protocol.KindRateLimited && failure.Kind != protocol.KindCancelled {
		m.askRecheck()
	}
	var result protocol.Result
	if failure == nil {
		result, failure = readResult(raw)
	}
	if failure != nil {
		failure.Message = m.hide(failure.Message)
		return protocol.Result{}, failure
	}
	return result, nil
}

func describe(call tools.Call) mcp.Meta {
	meta := mcp.Meta{"toolpool/idempotency_key": call.IdempotencyKey(), "toolpool/attempt": call.Attempt}
	if call.Scope != "" {
		meta["toolpool/scope"] = call.Scope
	}
	if len(call.Meta) > 0 {
		meta["toolpool/meta"] = call.Meta
	}
	return meta
}

func (m *mount) report(_ context.Context, notification *mcp.ProgressNotificationClientRequest) {
	p := notification.Params
	if p == nil {
		return
	}
	token, _ := p.ProgressToken.(string)
	if ctx, running := m.reporters.Load(token); running {
		tools.Report(ctx.(context.Context), protocol.Progress{Message: m.hide(p.Message), Done: p.Progress, Total: p.Total})
	}
}
