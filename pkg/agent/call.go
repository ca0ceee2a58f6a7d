package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var (
	errHeld      = errors.New("the call awaits approval")
	errAbandoned = protocol.Errorf(protocol.KindCancelled, "its run has gone on without it")
)

// call is one of a turn's calls, on its way through the wrappers.
type call struct {
	*driver
	session *dispatch.Session
	place   *place
	inbox   inbox
	asked   protocol.Call
	resumed bool
	// turnCtx is the context of the whole turn, which no wrapper can end.
	turnCtx context.Context
	// wrapperCtx ends when the outermost wrapper returns, and with it any submission that is still open.
	wrapperCtx context.Context
	open       sync.WaitGroup
	result     protocol.Result

	mu          sync.Mutex
	submissions int
	// stopped is why the call has no result yet. If that is errHeld, held is what awaits approval.
	stopped error
	held    *store.Call
	notes   string
}

// answer runs the call through the wrappers, and sets either its result or stopped.
func (c *call) answer(ctx context.Context) {
	req := ToolRequest{
		Call: protocol.ToolCall{ID: c.asked.ID, Name: c.asked.Name, Args: c.asked.Args},
		Key:  c.asked.Key, Spec: c.store.Known().Tools[c.asked.Name], Run: *c.inbox.run,
	}
	if tool := c.localTool(c.asked.Name, c.inbox.run.State); tool != nil {
		req.Spec = tool.Spec()
	}
	wrapperCtx, abandon := context.WithCancelCause(c.inbox.attach(ctx))
	c.wrapperCtx = wrapperCtx
	var result protocol.Result
	err := catchPanic(func() (err error) {
		result, err = c.chain()(wrapperCtx, req)
		return err
	})
	c.mu.Lock() // so that no submission begins during the wait
	abandon(errAbandoned)
	c.mu.Unlock()
	c.open.Wait()
	c.place.arrive()
	c.result = c.markRecorded(c.complete(result, err))
	if c.resumed && c.stopped == nil && c.turnCtx.Err() == nil {
		_ = c.stop(c.endLeftovers())
	}
}

func (c *call) chain() ToolHandler {
	handler := ToolHandler(c.run)
	for _, m := range slices.Backward(c.config.Middleware) {
		handler = wrap(handler, m.WrapToolCall)
	}
	return handler
}

// complete makes whatever a wrapper returned into a result that can be stored and shown.
func (c *call) complete(result protocol.Result, err error) protocol.Result {
	if crash, ok := errors.AsType[panicError](err); ok {
		c.dispatcher.Log().Error().Str("key", string(c.asked.Key)).Str("detail", crash.Error()).Msg("panic")
		err = errors.New("it crashed with an internal error")
	}
	if err == nil && (!isJSON(result.Value) || !isJSON(result.Artifact)) {
		err = protocol.Errorf(protocol.KindBadOutput, "a middleware gave it a value or an artifact that is not JSON")
	}
	key := cmp.Or(result.Key, c.asked.Key)
	result = protocol.Complete(c.asked, result, err)
	result.Key = key
	return result
}

func isJSON(raw json.RawMessage) bool { return len(raw) == 0 || json.Valid(raw) }

// addNote adds a line that the model reads before the result.
func (c *call) addNote(note string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes += noteLine(note)
}

func noteLine(note string) string {
	if note == "" {
		return ""
	}
	return "[" + note + "]\n"
}

// stop keeps the first reason, and returns it.
func (c *call) stop(why error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = cmp.Or(c.stopped, why)
	return c.stopped
}
