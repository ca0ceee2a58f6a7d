package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/dispatch"
	"github.com/toolpool-dev/toolpool/internal/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var errHeld = errors.New("the call awaits approval")

// call is one of a turn's calls, on its way through the wrappers.
type call struct {
	*driver
	session *dispatch.Session
	inbox   inbox
	asked   protocol.Call
	resumed bool
	// turn is the context of the whole turn, which no wrapper can end.
	turn   context.Context
	result protocol.Result

	mu          sync.Mutex
	submissions int
	ahead       *dispatch.Ticket
	// stopped is why the call has no result yet. If that is errHeld, held is what awaits approval.
	stopped error
	held    *store.Call
}

// answer leaves the call with a result, or stopped.
func (c *call) answer(ctx context.Context) {
	req := ToolRequest{
		Call: protocol.ToolCall{ID: c.asked.ID, Name: c.asked.Name, Args: c.asked.Args},
		Key:  c.asked.Key, Spec: c.store.Known().Tools[c.asked.Name], Run: *c.inbox.run,
	}
	if tool := c.local[c.asked.Name]; tool != nil {
		req.Spec = tool.Spec()
	}
	var result protocol.Result
	err := guard(func() (err error) {
		result, err = c.chain()(c.inbox.attach(ctx), req)
		return err
	})
	c.result = c.complete(result, err)
	if c.resumed && ctx.Err() == nil {
		c.stop(c.endLeftovers(ctx))
	}
}

func (c *call) chain() ToolHandler {
	handler := ToolHandler(c.run)
	for _, m := range slices.Backward(c.config.Middleware) {
		if next := handler; m.WrapToolCall != nil {
			handler = func(ctx context.Context, req ToolRequest) (protocol.Result, error) {
				return m.WrapToolCall(ctx, req, next)
			}
		}
	}
	return handler
}

// complete makes whatever a wrapper returned into a result that can be stored and shown.
func (c *call) complete(result protocol.Result, err error) protocol.Result {
	if crash, ok := errors.AsType[panicError](err); ok {
		c.dispatcher.Log().Error().Str("key", string(c.asked.Key)).Str("detail", crash.Error()).Msg("panic")
		err = errors.New("it crashed with an internal error")
	}
	key := cmp.Or(result.Key, c.asked.Key)
	result = protocol.Complete(c.asked, result, err)
	result.Key = key
	return result
}

// run is the innermost handler. Each time it is called, it makes a call under the next key.
func (c *call) run(ctx context.Context, req ToolRequest) (protocol.Result, error) {
	c.mu.Lock()
	stopped, ticket := c.stopped, c.ahead
	c.submissions, c.ahead = c.submissions+1, nil
	made := c.made(req.Call, c.submissions)
	c.mu.Unlock()
	if stopped != nil {
		return protocol.Result{}, stopped
	}
	if tool := c.local[made.Name]; tool != nil {
		return c.runLocal(ctx, tool, made), nil
	}
	result, err := c.await(ctx, ticket, made)
	switch {
	case err != nil:
		return protocol.Result{}, c.stop(err)
	case result.Error != nil && result.Error.Kind == protocol.KindUnknownTool:
		return c.unknownTool(ctx, made), nil
	}
	return result, nil
}

func (c *call) made(asked protocol.ToolCall, n int) protocol.Call {
	head := c.rec.head
	return protocol.Call{Key: c.asked.Key.Repeat(n), ID: c.asked.ID, Name: asked.Name, Args: asked.Args, Scope: head.Scope, Meta: head.Meta}
}

// sendAhead submits the call before run is reached.
func (c *call) sendAhead(ctx context.Context) {
	if c.local[c.asked.Name] == nil {
		c.ahead, c.stopped = c.session.Submit(ctx, c.made(protocol.ToolCall{Name: c.asked.Name, Args: c.asked.Args}, 1))
	}
}

func (c *call) await(ctx context.Context, ticket *dispatch.Ticket, made protocol.Call) (result protocol.Result, err error) {
	if ticket == nil {
		if ticket, err = c.session.Submit(ctx, made); err != nil {
			return result, err
		}
	}
	// Even a fenced driver sees its call stored, so that a cancel can find it.
	if _, err := ticket.Stored(c.outer); err != nil {
		return result, err
	}
	err = ticket.Await(ctx)
	if err != nil && ctx.Err() != nil && c.turn.Err() == nil { // a wrapper has stopped waiting
		return c.end(c.turn, made.Key, protocol.Classify(context.Cause(ctx)))
	}
	if err == nil {
		result, err = ticket.Result(ctx)
	}
	if err != nil || result.Status != protocol.StatusPending {
		return result, err
	}
	held, err := c.store.Call(ctx, made.Key)
	if err != nil {
		return result, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = held
	return result, errHeld
}

func (c *call) end(ctx context.Context, key protocol.Key, cause *protocol.Error) (protocol.Result, error) {
	stored, err := c.store.Call(ctx, key)
	if err != nil {
		return protocol.Result{}, err
	}
	last, _, err := c.store.End(ctx, stored, cause)
	if err != nil {
		return protocol.Result{}, err
	}
	return c.dispatcher.Result(ctx, stored, last)
}

// endLeftovers ends the call that an earlier driver submitted and the wrappers no longer want.
// Otherwise it could be approved, and run, after the model was told that it had not.
func (c *call) endLeftovers(ctx context.Context) error {
	c.mu.Lock()
	stopped, key := c.stopped, c.asked.Key.Repeat(c.submissions+1)
	c.mu.Unlock()
	if stopped != nil {
		return nil
	}
	_, err := c.end(ctx, key, protocol.Errorf(protocol.KindCancelled, "its run has gone on without it"))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// stop keeps the first reason, and returns it.
func (c *call) stop(why error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = cmp.Or(c.stopped, why)
	return c.stopped
}
