package agent

import (
	"context"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// wholeResult returns the newest whole result under a call's id in this run's conversation.
// It is safe to call from a tool of the run's open turn.
func (d *driver) wholeResult(_ context.Context, toolCallID string) (protocol.Result, bool, error) {
	d.storing.Lock()
	messages := d.rec.messages
	d.storing.Unlock()
	for _, message := range slices.Backward(messages) {
		if message.Result != nil && message.Result.ToolCallID == toolCallID {
			return *message.Result, true, nil
		}
	}
	return protocol.Result{}, false, nil
}
