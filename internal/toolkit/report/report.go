// Package report passes on what a tool in another process says of its work.
package report

import (
	"context"
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Checkpoint hands a checkpoint to the try that ctx belongs to, and does not wait for it to be stored.
// An absent or null one is passed over. The tool cannot be told of a refusal, which its worker logs.
func Checkpoint(ctx context.Context, state json.RawMessage) {
	if len(state) == 0 || string(state) == "null" {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	_ = tools.Checkpoint(ctx, state)
}
