// Package sleep is time.Sleep that a context can end.
package sleep

import (
	"context"
	"time"
)

// For waits for d, or until ctx ends, and returns the cause of that end.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
