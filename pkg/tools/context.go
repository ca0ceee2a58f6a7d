package tools

import (
	"context"
	"encoding/json"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Call is the call that a tool is serving.
type Call struct {
	protocol.Call
	// Attempt counts the tries, from 1.
	Attempt int
	// Checkpoint is the last that an earlier try stored, or nil.
	Checkpoint json.RawMessage
}

type (
	callKey     struct{}
	progressKey struct{}
)

// WithCall returns a context that carries call. A worker does this for each try.
func WithCall(ctx context.Context, call Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallFrom returns the call that ctx carries, or the zero Call.
func CallFrom(ctx context.Context) Call {
	call, _ := ctx.Value(callKey{}).(Call)
	return call
}

// WithProgress returns a context whose reports go to listen, on the goroutine that makes them.
func WithProgress(ctx context.Context, listen func(protocol.Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, listen)
}

// Report tells the listener, if there is one, how far the call has got. It fills in the call's key.
func Report(ctx context.Context, progress protocol.Progress) {
	listen, _ := ctx.Value(progressKey{}).(func(protocol.Progress))
	if listen == nil {
		return
	}
	progress.Key, progress.Message = CallFrom(ctx).Key, secrets.From(ctx).Known().Diagnostic(progress.Message)
	listen(progress)
}
