package middleware

import (
	"context"
	"math"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Retry repeats a failed try as far as the tool's effect and retry policy allow, waiting at
// least the error's RetryAfter. If a wait would pass the deadline, the call ends at once with
// the try's error. If the context ends during a wait, the error is its cause.
func Retry() Middleware {
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (protocol.Result, error) {
			began := 0
			for try := 1; ; try++ {
				res, err := next(ctx, req)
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
				if cause := sleep.For(ctx, wait); cause != nil {
					return res, cause
				}
			}
		}
	}
}

// timeLeft is the longest wait that ends before ctx's deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) - 1
	}
	return math.MaxInt64
}
