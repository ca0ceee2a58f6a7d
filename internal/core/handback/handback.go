// Package handback lets a middleware hand its call back to the pool for a long wait, so that the wait holds no slot.
package handback

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// LongWait is the longest that a call waits in its slot. It is clear of the default first retry,
	// of 0.75 to 1.25 s, so that jitter does not decide where that waits.
	LongWait = 700 * time.Millisecond
	// LongCoolOff is the same after a service has said to slow down, when all of a scope's calls may be waiting.
	LongCoolOff = 100 * time.Millisecond
)

// ErrLeft is in the cause that ends the context of a call which is handed back. Its chain's result is dropped.
var ErrLeft = protocol.Errorf(protocol.KindUnavailable, "it was handed back to wait")

// Holder is the worker that has a call in hand. args are those of the next try, or nil for the last try's.
type Holder interface {
	// Admit returns nil once nothing but the tool's rate stands before a try.
	Admit(ctx context.Context, args json.RawMessage) error
	// MayLeave reports whether a later delivery could go on where this one is.
	MayLeave(ctx context.Context, args json.RawMessage) bool
	// Leave hands the call back for a time, and returns the error with which to leave the chain.
	Leave(why protocol.Reason, wait time.Duration) error
	// RanAhead is how long the call had run when its chain began: a worker may make the first try before that.
	RanAhead() time.Duration
}

// Key is the context key of a call's Holder.
type Key struct{}

// From returns the call's Holder, or nil outside a worker.
func From(ctx context.Context) Holder {
	holder, _ := ctx.Value(Key{}).(Holder)
	return holder
}

// Left reports whether the call was handed back.
func Left(ctx context.Context) bool {
	return ctx.Err() != nil && errors.Is(context.Cause(ctx), ErrLeft)
}
