// Package middleware holds the steps that a worker runs around each call, one concern a file.
//
// The standard chain, outermost first, is Errors, Log, Allow, your own, Validate, Cache, Retry
// and Rate. Inside it sits the worker's gate, which records each try and refuses one that is
// unsafe, so no chain can make a side effect happen twice.
package middleware

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Request is one call on its way to a tool. It is passed by value: change a copy, and
// replace its maps and slices instead of writing into them.
type Request struct {
	Call protocol.Call
	Spec protocol.ToolSpec
	// Pool names the pool that the call came through.
	Pool string
	// Workers counts the live workers that share the tool's rate. Zero counts as one.
	Workers int
	// CheckArgs is the tool's own check. It returns the arguments coerced, with their defaults.
	CheckArgs func(json.RawMessage) (json.RawMessage, error)
}

// Handler answers a request. Inside a chain a failure is an error; the Result beside it
// still counts the tries made so far, in Attempts.
type Handler func(ctx context.Context, req Request) (protocol.Result, error)

// Middleware wraps a Handler.
type Middleware func(next Handler) Handler

// Chain joins middleware into one. The first listed is outermost.
func Chain(steps ...Middleware) Middleware {
	return func(next Handler) Handler {
		for _, step := range slices.Backward(steps) {
			next = step(next)
		}
		return next
	}
}
