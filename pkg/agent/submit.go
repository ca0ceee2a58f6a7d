package agent

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// run is the innermost handler. Each time it is called, it makes a call under the next key.
func (c *call) run(ctx context.Context, req ToolRequest) (protocol.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.wrapperCtx, func() { cancel(context.Cause(c.wrapperCtx)) })()
	if c.isSerial(req.Call.Name) && !c.place.awaitEarlierSerial(ctx) {
		c.dispatcher.Log().Warn().Str("key", string(c.asked.Key)).Msg("submitting a serial call ahead of an earlier one that a middleware still holds")
	}
	c.mu.Lock()
	stopped, late := c.stopped, cmp.Or(context.Cause(ctx), context.Cause(c.wrapperCtx))
	made := c.submission(req.Call, c.submissions+1)
	mayExist := c.resumed && errors.Is(late, errWithdrawn) // an earlier driver may have submitted it
	if stopped == nil && (late == nil || mayExist) {
		c.submissions++
		c.open.Add(1)
		defer c.open.Done()
	}
	c.mu.Unlock()
	switch {
	case stopped != nil:
		return protocol.Result{}, stopped
	case mayExist:
		return c.withdraw(made)
	case late != nil: // nobody would wait for it, so it must not start
		return protocol.Failure(made, late, 0), nil
	}
	if tool := c.localTool(made.Name, c.inbox.run.State); tool != nil {
		c.place.arrive()
		return c.runLocal(ctx, tool, made), nil
	}
	result, err := c.await(ctx, made)
	switch {
	case err != nil:
		return protocol.Result{}, c.stop(err)
	case result.Error != nil && result.Error.Kind == protocol.KindUnknownTool:
		return c.unknownTool(ctx, made), nil
	}
	return result, nil
}

func (c *call) submission(asked protocol.ToolCall, n int) protocol.Call {
	head := c.rec.head
	return protocol.Call{
		Key: c.asked.Key.Repeat(n), ID: c.asked.ID, Name: asked.Name, Args: asked.Args,
		Scope: head.Scope, Meta: head.Meta, Priority: head.Priority, Thread: head.Thread, ForkOf: head.ForkOf(),
	}
}

func (d *driver) isSerial(tool string) bool {
	return d.local[tool] == nil && d.store.Known().Tools[tool].Serial != ""
}

// await gives a wrapper's ctx only to the wait, so that its timeout ends the call and not the run.
func (c *call) await(ctx context.Context, made protocol.Call) (result protocol.Result, err error) {
	if result, found := c.keptResult(made.Key); found {
		c.place.arrive()
		return result, nil
	}
	if result, found, err := c.recordedResult(made); found || err != nil {
		c.place.arrive()
		return result, err
	}
	if made.MayRepeat, err = c.guardRepeat(made); err != nil {
		return result, err
	}
	var ticket *dispatch.Ticket
	c.place.submit(func() { ticket, err = c.session.Submit(c.turnCtx, made) })
	if err != nil {
		return result, err
	}
	// Wait until the call is stored even if the run was cancelled or taken over, so that a cancel can find it.
	if _, err := ticket.Stored(c.callerCtx); err != nil {
		return result, err
	}
	err = ticket.Await(ctx)
	switch {
	case err == nil:
		result, err = ticket.Result(c.turnCtx)
	case ctx.Err() != nil && c.turnCtx.Err() == nil:
		if result, err = c.dispatcher.Cancel(c.turnCtx, made.Key, protocol.Classify(context.Cause(ctx))); err == nil {
			c.report(result)
		}
	}
	switch {
	case err != nil:
		return result, err
	case result.Status == protocol.StatusPending:
		return result, c.hold(made.Key)
	}
	return result, c.keep(made, result)
}

// withdraw cancels a call without submitting it, and returns its result, which it may have had already.
func (c *call) withdraw(made protocol.Call) (protocol.Result, error) {
	if result, found := c.keptResult(made.Key); found {
		return result, nil
	}
	result, err := c.dispatcher.Cancel(c.turnCtx, made.Key, errWithdrawn)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return protocol.Failure(made, errWithdrawn, 0), nil
	case err != nil:
		return result, c.stop(err)
	}
	c.report(result)
	return result, c.stop(c.keep(made, result))
}

// report announces a result that the session does not.
func (c *call) report(result protocol.Result) {
	c.emit(Event{Type: EventCall, Call: &protocol.Update{
		Key: result.Key, ToolCallID: result.ToolCallID, Name: result.Name, Try: result.Attempts, Result: &result,
	}})
}

// endLeftovers ends the calls that an earlier driver submitted and the wrappers no longer want.
// Otherwise one could be approved, and run, after the model was told that it had not.
func (c *call) endLeftovers() error {
	for n := c.submissions + 1; ; n++ {
		result, err := c.dispatcher.Cancel(c.turnCtx, c.asked.Key.Repeat(n), errAbandoned)
		if kept, found := c.rec.kept.get(c.asked.Key.Repeat(n)); found && errors.Is(err, store.ErrNotFound) {
			result, err = kept.Result, nil
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil
		case err != nil:
			return err
		case result.Attempts > 0:
			c.addNote("this call was made before the run was resumed, and may have taken effect")
		}
	}
}
