package middleware

import (
	"context"
	"math"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Retry repeats a failed try as far as the tool's effect and retry policy allow, waiting at
// least the error's RetryAfter. If a wait would pass the deadline, the call ends at once with
// the try's error. If the context ends during a wait, the error is its cause.
//
// In a worker, a long wait ends the context, and the call is delivered again when the wait is over.
func Retry() Middleware {
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (res protocol.Result, err error) {
			began := 0
			for try := 1; ; try++ {
				res, err = next(ctx, req)
				tried := res.Attempts > began
				began = max(began, res.Attempts) // a step that refuses a try does not know the count
				res.Attempts = began
				if err == nil {
					return res, nil
				}
				try = max(try, began) // another worker may have made the first tries
				failure := protocol.Classify(err)
				wait := max(req.Spec.Retry.Wait(try), failure.RetryAfter)
				if !req.Spec.Retries(try, failure) || wait > timeLeft(ctx) {
					return res, err
				}
				if cause := awaitRetry(ctx, failure, tried, wait); cause != nil {
					return res, cause
				}
			}
		}
	}
}

// awaitRetry keeps a call whose try was refused by a step, as only this loop counts such refusals.
// Those for a rate need no count: they may go on until the deadline.
func awaitRetry(ctx context.Context, failure *protocol.Error, tried bool, wait time.Duration) error {
	limited := failure.Kind == protocol.KindRateLimited
	long := wait > handback.LongWait || (limited || failure.RetryAfter > 0) && wait > handback.LongCoolOff
	if holder := handback.From(ctx); holder != nil && long && (tried || limited) && ctx.Err() == nil && holder.MayLeave(ctx, nil) {
		return holder.Leave(protocol.WaitsForRetry, wait)
	}
	return sleep.For(ctx, wait)
}

// timeLeft is the longest wait that ends before ctx's deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) - 1
	}
	return math.MaxInt64
}
