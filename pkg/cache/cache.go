// Package cache holds what workers share and can afford to lose: cached results, leases on
// calls in flight, and rate limits. Memory serves one process, and Redis a fleet.
package cache

import (
	"context"
	"time"
)

// Cache is safe for concurrent use. No method fails: a cache that is out of reach misses,
// grants leases and keeps to its share of a rate, so that it never costs a call.
type Cache interface {
	// Get returns the value under name in the group's current generation, or nil, and the slot
	// where that value belongs. The caller must not change the value.
	Get(ctx context.Context, group, name string) ([]byte, Slot)
	// Set keeps a value, which must not be empty or change afterwards, for at most ttl.
	Set(ctx context.Context, slot Slot, value []byte, ttl time.Duration)
	// Invalidate ends the group's generation. Get finds nothing in its slots, even if set later.
	Invalidate(ctx context.Context, group string)
	// Lease claims the work of filling a slot, until release is called or the process dies.
	// It refuses while the slot is claimed or full.
	Lease(ctx context.Context, slot Slot) (release func(), ok bool)
	// Reserve books the next turn under a limit, and returns the wait for it.
	// It books nothing if the wait is longer than maxWait.
	Reserve(ctx context.Context, limit Limit, maxWait time.Duration) time.Duration
}

// Slot is a value's place. It is fixed before the value is computed, so that an invalidation
// during the work cannot be missed.
type Slot struct {
	Group string
	// Generation is random, so a cache that loses one can never revive stale values.
	Generation string
	Name       string
}

// Limit is a rate that a fleet shares.
type Limit struct {
	Name string
	// Interval is the time between turns. After a lull, Burst turns may go at once.
	Interval time.Duration
	Burst    int
	// Workers is how many processes split the rate when they cannot count together.
	Workers int
}
