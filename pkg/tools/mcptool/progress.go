package mcptool

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// checkpointField holds a checkpoint, in the _meta of a call or of a progress notification.
const checkpointField = "toolpool/checkpoint"

// takeProgress passes on a message if it is a running call's progress notification, and then returns its token.
// The transports ask it before the SDK, which would round a checkpoint's numbers, and could let the call's answer overtake it.
func (m *mount) takeProgress(message []byte) (token string) {
	if len(message) > 4*tools.MaxCheckpointBytes || gjson.GetBytes(message, "method").Str != "notifications/progress" || !gjson.ValidBytes(message) {
		return ""
	}
	return m.passOnProgress(gjson.GetBytes(message, "params"))
}

// reportProgress gets the notifications that takeProgress has not taken, such as those outside their call's HTTP response.
func (m *mount) reportProgress(_ context.Context, notification *mcp.ProgressNotificationClientRequest) {
	if params, err := json.Marshal(notification.Params); err == nil {
		m.passOnProgress(gjson.ParseBytes(params))
	}
}

func (m *mount) passOnProgress(params gjson.Result) (token string) {
	token = params.Get("progressToken").Str
	running, ok := m.reporters.Load(token)
	if !ok {
		return ""
	}
	ctx := running.(context.Context)
	state := params.Get("_meta." + checkpointField)
	if done := params.Get("progress"); done.Exists() || !state.Exists() { // a checkpoint alone leaves the progress as it is
		tools.Report(ctx, protocol.Progress{Message: m.hide(params.Get("message").Str), Done: done.Num, Total: params.Get("total").Num})
	}
	if state.Type != gjson.Null {
		ctx, cancel := context.WithCancel(ctx)
		cancel()                                              // waiting until it is stored would hold up the server's other calls
		_ = tools.Checkpoint(ctx, json.RawMessage(state.Raw)) // the worker logs a refusal
	}
	return token
}
