package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Approve queues a held call, with other arguments if they are given.
func (d *Dispatcher) Approve(ctx context.Context, key protocol.Key, by string, changed json.RawMessage) error {
	return d.decide(ctx, key, func(c *store.Call) error {
		approval := protocol.Event{Type: protocol.EventApproved, By: fmt.Sprintf("%.200s", by), ByToken: tokenOf(ctx).Name, Args: c.Args}
		if changed != nil {
			catalog, err := d.store.Config.Read(ctx)
			if err != nil {
				return err
			}
			if approval.Args, err = d.checkArgs(changed, specFor(c.Call, catalog.Tools[c.Name]), catalog.Settings); err == nil {
				_, err = d.serialKey(catalog.Tools[c.Name], c.Call, approval.Args)
			}
			if err != nil {
				return Errorf(ErrInvalid, "call %s is still held, as %s cannot take those arguments: %w", key, c.Name, err)
			}
		}
		if _, err := d.store.Events.Append(ctx, c, &store.Event{}, approval); err != nil {
			return err
		}
		_, _, err := d.store.Reconcile(ctx, c, lifecycle.Situation{})
		return err
	})
}

// Reject ends a held call as denied, with a reason for the model to read.
func (d *Dispatcher) Reject(ctx context.Context, key protocol.Key, by, reason string) error {
	message := "its approval was refused"
	if reason != "" {
		message += fmt.Sprintf(": %.4000s", reason)
	}
	return d.decide(ctx, key, func(c *store.Call) error {
		result := protocol.Failure(c.Call, &protocol.Error{Kind: protocol.KindDenied, Message: message}, 0)
		rejection := protocol.Event{Type: protocol.EventFinished, By: fmt.Sprintf("%.200s", by), ByToken: tokenOf(ctx).Name, Result: &result}
		_, err := d.store.Events.Append(ctx, c, &store.Event{}, rejection)
		return err
	})
}

// decide has write add the first event of a call that is still held.
func (d *Dispatcher) decide(ctx context.Context, key protocol.Key, write func(*store.Call) error) error {
	c, err := d.Find(ctx, key)
	if err != nil {
		return err
	}
	for {
		_, last, err := d.store.Reconcile(ctx, c, lifecycle.Situation{})
		switch {
		case err != nil:
			return err
		case last.Finished():
			return Errorf(ErrConflict, "call %s does not await approval: it has ended with %.200q", key, last.Result.Content)
		case last.State(c) != protocol.StateHeld:
			return Errorf(ErrConflict, "call %s does not await approval: it is %s", key, last.State(c))
		}
		if err := write(c); !errors.Is(err, store.ErrLost) {
			return err
		}
	}
}
