package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// reminder is how often a client hears that its call still waits, which resets its timeout.
const reminder = 5 * time.Second

// startProgress passes a call's updates to the client until stop is called. onUpdate is nil if the
// client did not ask for them, and drops those that the client is too slow for.
func startProgress(ctx context.Context, req *sdk.CallToolRequest) (onUpdate func(protocol.Update), stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return nil, func() {}
	}
	updates, done := make(chan protocol.Update, 64), make(chan struct{})
	go func() {
		defer close(done)
		// Progress must rise with every notification, through waits and retries, so it counts them.
		params := sdk.ProgressNotificationParams{ProgressToken: token}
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
	onUpdate = func(update protocol.Update) {
		if update.Result == nil && len(updates) < cap(updates) { // updates come one at a time
			updates <- update
		}
	}
	return onUpdate, func() {
		close(updates)
		<-done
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
