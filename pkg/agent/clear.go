package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	cleared       = "[an old result, cleared to save space]"
	clearedReadOn = "[an old result, cleared to save space. To read it again, call %s with id %q]"
	bytesPerToken = 4
	tokensPerPart = 1500
)

// Clearing says when old tool results are hidden from the model. Zero fields take defaults.
type Clearing struct {
	// AfterTokens is the size of conversation, at about four bytes a token, that starts it. It defaults to 100,000.
	AfterTokens int
	// Keep is how many of the newest results stay. It defaults to 3. Those not yet read always stay.
	Keep int
}

// ClearToolResults replaces old results with a short notice once the conversation has grown long.
// Only the request changes: the run keeps them whole.
func ClearToolResults(when Clearing) Middleware {
	return Middleware{Name: "clear_tool_results", WrapModelCall: func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error) {
		if estimateTokens(req.Messages) > cmp.Or(when.AfterTokens, 100_000) {
			d := driverFrom(ctx)
			req.Messages = withoutOldResults(req.Messages, cmp.Or(when.Keep, 3), d != nil && d.readsResults())
		}
		return next(ctx, req)
	}}
}

func estimateTokens(messages []protocol.Message) int {
	var bytes, parts int
	for _, message := range messages {
		bytes += len(message.Content)
		for _, call := range message.Calls {
			bytes += len(call.Args)
		}
		if message.Result != nil {
			parts += len(message.Result.Parts)
		}
	}
	return bytes/bytesPerToken + parts*tokensPerPart
}

func withoutOldResults(messages []protocol.Message, keep int, readOn bool) []protocol.Message {
	messages = slices.Clone(messages)
	read := false
	for i, message := range slices.Backward(messages) {
		read = read || message.Role == protocol.RoleAssistant
		if message.Result == nil || message.Placeholder {
			continue
		}
		keep--
		if keep < 0 && read {
			bare, notice := *message.Result, cleared
			if readOn {
				notice = fmt.Sprintf(clearedReadOn, readResultName, bare.ToolCallID)
			}
			bare.Content, bare.Value, bare.Parts = notice, nil, nil
			messages[i].Content, messages[i].Result = notice, &bare
		}
	}
	return messages
}
