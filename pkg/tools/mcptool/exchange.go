package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// exchange follows one request through the SDK, in its context. The transports fill it in with
// what the SDK does not tell: whether the request left, and the answer before its numbers have
// been through float64.
type exchange struct {
	repeatable bool
	// isCall says that the request is tools/call.
	isCall bool
	// headers are the Mcp-Param headers of a call over HTTP.
	headers map[string]string
	// outlastsCancel says that on stdio, run waits for the answer even once its context has ended.
	// The try then keeps its slot for as long as the tool really runs.
	outlastsCancel bool
	// process is set once a request is written to one. settled is then closed when its answer has come, or was refused.
	process *process
	settled chan struct{}
	settle  func()
	// id is the request's, over HTTP.
	id       atomic.Int64
	sent     atomic.Bool
	response atomic.Pointer[jsonrpc.Response]
	// refusal, if set, is an error that needs no further classifying.
	refusal atomic.Pointer[protocol.Error]
	// receiving is held while an event that has come waits for room, and is read.
	receiving sync.Mutex
	done      <-chan struct{}
	cancel    context.CancelFunc
}

type exchangeKey struct{}

// exchangeOf returns nil for the SDK's own messages, such as its notice that a request is cancelled.
func exchangeOf(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok && ctx.Done() == x.done {
		return x
	}
	return nil
}

// cancelsRefused finds the SDK's notice that it cancels a request whose reply has come, and was refused.
func cancelsRefused(ctx context.Context) bool {
	x, ok := ctx.Value(exchangeKey{}).(*exchange)
	return ok && x.refusal.Load() != nil
}

// run returns the raw result of the one request that send makes.
func (x *exchange) run(ctx context.Context, send func(context.Context) error) (json.RawMessage, *protocol.Error) {
	ctx, x.cancel = context.WithCancel(ctx)
	defer x.cancel()
	x.done = ctx.Done()
	x.settled = make(chan struct{})
	x.settle = sync.OnceFunc(func() { close(x.settled) })
	err := send(context.WithValue(ctx, exchangeKey{}, x))
	if x.outlastsCancel && x.process != nil && x.sent.Load() && ctx.Err() != nil {
		select {
		case <-x.settled:
		case <-x.process.exited:
		}
	}
	x.receiving.Lock()
	defer x.receiving.Unlock()
	switch response := x.response.Load(); {
	case response != nil && response.Error != nil:
		return nil, rpcFailure(response.Error, x.repeatable)
	case response != nil: // even one that the SDK could not decode
		return response.Result, nil
	case x.refusal.Load() != nil:
		return nil, x.refusal.Load()
	case err == nil:
		err = errors.New("its answer came on another request's stream")
	}
	return nil, httpcall.Unanswered(err, x.sent.Load() && (x.process == nil || !x.process.retired.Load()))
}

// standIn returns an empty response to give the SDK in place of a call's large one, or else nil.
// The SDK would make several copies, and none is used.
func (x *exchange) standIn() []byte {
	response := x.response.Load()
	if !x.isCall || response == nil || len(response.Result) <= room.Small {
		return nil
	}
	short, _ := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: response.ID, Result: json.RawMessage(`{"content":[]}`)}) // it always encodes
	return short
}

// abort ends this request, and leaves the session to the others.
func (x *exchange) abort(refusal *protocol.Error) {
	x.refusal.CompareAndSwap(nil, refusal)
	x.settle()
	x.cancel()
}

// reject ends this request for a reply that cannot be used.
func (x *exchange) reject(reply []byte) { x.abort(unusableReply(reply, x.repeatable)) }
