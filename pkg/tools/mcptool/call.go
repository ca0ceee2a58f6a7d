package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const maxLoggedDetail = 16 << 10

// target is what one call needs to know of its tool.
type target struct {
	// name is the server's own.
	name     string
	effect   protocol.Effect
	approval bool
	meta     toolMeta
	// sessions is nil unless the tool runs in them.
	sessions *tools.Sessions[*ownServer]
	// headers repeat some of the call's arguments.
	headers map[string]string
}

// call makes one try.
func (m *mount) call(ctx context.Context, tool target, args json.RawMessage) (protocol.Result, error) {
	if tool.sessions != nil {
		return m.callInSession(ctx, tool, func(session *mcp.ClientSession) (protocol.Result, error) { return m.callOn(ctx, session, tool, args) })
	}
	session := m.session.Load()
	if session == nil {
		return protocol.Result{}, tools.NoEffect(cmp.Or(m.ready(false), fmt.Errorf("the MCP server %s is down", m.Name)))
	}
	secrets.From(ctx).Share(&m.remote.given)
	return m.callOn(ctx, session, tool, args)
}

func (m *mount) callOn(ctx context.Context, session *mcp.ClientSession, tool target, args json.RawMessage) (protocol.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	params := &mcp.CallToolParams{Name: tool.name, Arguments: protocol.ArgsFromText(string(args)), Meta: callMeta(tools.CallFrom(ctx))}
	params.Meta["toolpool/effect"] = tool.effect
	if tool.meta.hasSettings() { // it tells the server that they were read, and lets it refuse a call under older ones
		params.Meta["toolpool/approval"] = tool.approval
	}
	if tool.meta.AnswersCancelled {
		params.Meta["toolpool/answer_cancelled"] = true
	}
	if token := tools.CallbackToken(ctx); token != "" {
		params.Meta["toolpool/callback"] = token
	}
	if m.MayAskSecrets && m.URL == "" {
		params.Meta["toolpool/secrets"] = true
	}
	for field, value := range tracing.Context(ctx) {
		params.Meta[field] = value
	}
	token := protocol.NewID()
	params.SetProgressToken(token)
	m.reporters.Store(token, ctx)
	defer m.reporters.Delete(token)

	raw, notes, failure := m.sendRounds(ctx, session, tool, params)
	known := secrets.From(ctx).Known()
	var result protocol.Result
	if failure == nil {
		result, failure = readResult(raw, notes, known)
	}
	if failure != nil {
		hidden := *failure // it may be a context's cause, which other calls share
		hidden.Message, hidden.Detail = m.hide(known.Diagnostic(failure.Message)), m.hide(known.Diagnostic(failure.Detail))
		if hidden.Detail != "" {
			m.Log.Warn().Str("tool", tool.name).Str("key", string(tools.CallFrom(ctx).Key)).
				Str("detail", shorten.Bytes(hidden.Detail, maxLoggedDetail, " [cut]")).Msg("a try failed")
		}
		return protocol.Result{}, &hidden
	}
	return result, nil
}

func callMeta(call tools.Call) mcp.Meta {
	meta := mcp.Meta{"toolpool/idempotency_key": call.IdempotencyKey(), "toolpool/attempt": call.Attempt}
	if call.Key != "" {
		meta["toolpool/key"], meta["toolpool/run"] = call.Key, call.Key.Run()
	}
	if call.Thread != "" {
		meta["toolpool/thread"] = call.Thread
	}
	if call.Scope != "" {
		meta["toolpool/scope"] = call.Scope
	}
	if len(call.Meta) > 0 {
		meta["toolpool/meta"] = call.Meta
	}
	if call.Checkpoint != nil {
		meta[checkpointField] = call.Checkpoint
	}
	return meta
}
