package api

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// reminder is how often a client hears that its call still waits, which resets its timeout.
const reminder = 5 * time.Second

// mcpProgress passes a call's updates to a client that asked for them.
type mcpProgress struct {
	// hear is nil if the client did not ask.
	hear func(protocol.Update)
	stop func()
}

func startProgress(ctx context.Context, req *mcp.CallToolRequest) mcpProgress {
	token := req.Params.GetProgressToken()
	if token == nil {
		return mcpProgress{stop: func() {}}
	}
	updates, done := make(chan protocol.Update, 64), make(chan struct{})
	go func() {
		defer close(done)
		// Progress must rise with every notification, through waits and retries, so it counts them.
		params := mcp.ProgressNotificationParams{ProgressToken: token}
		for {
			select {
			case update, open := <-updates:
				if !open {
					return
				}
				params.Message = progressText(update)
			case <-time.After(reminder):
			}
			params.Progress++
			_ = req.Session.NotifyProgress(ctx, &params) // only a client that has left misses it
		}
	}()
	return mcpProgress{
		hear: func(update protocol.Update) {
			if update.Result == nil {
				offer(updates, update)
			}
		},
		stop: func() {
			close(updates)
			<-done
		},
	}
}

func progressText(u protocol.Update) string {
	switch p := u.Progress; {
	case p != nil && p.Total > 0:
		return fmt.Sprintf("%s (%.10g of %.10g)", cmp.Or(p.Message, "running"), p.Done, p.Total)
	case p != nil:
		return cmp.Or(p.Message, fmt.Sprintf("running (%.10g done)", p.Done))
	case u.State == protocol.StateHeld:
		return "awaiting approval, as call " + string(u.Key)
	case u.Error != nil:
		return fmt.Sprintf("try %d failed: %s", u.Try, u.Error.Message)
	}
	return cmp.Or(u.Warning, string(u.State))
}
