package middleware

import (
	"context"
	"math"
	"time"
)

// timeLeft is the longest wait that ends before ctx's deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) - 1
	}
	return math.MaxInt64
}
