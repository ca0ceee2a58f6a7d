// Package room bounds the bytes of large results that a worker has in memory.
//
// A large result waits for its turn in a temporary file. Its tool is never made to wait while it
// writes: a server would hang up on a reader that stalls, and a slow tool would hold up all the others.
package room

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Small is the most bytes that need no room, and so never wait.
const Small = 256 << 10

// Room is one worker's memory for large results. They get it in the order in which they ask.
type Room struct {
	life context.Context
	size int64
	free *semaphore.Weighted
}

// New returns a room of size bytes. Nothing but the end of life cuts a wait for it short,
// as what waits may be the only record of a side effect.
func New(life context.Context, size int) *Room {
	return &Room{life: life, size: int64(size), free: semaphore.NewWeighted(int64(size))}
}

// Claim is one try's share of a room. It takes room only once, so no two can wait for each other.
// A nil Claim needs no room.
type Claim struct {
	room   *Room
	waited atomic.Bool
	// taking is held during the wait for room.
	taking sync.Mutex

	mu       sync.Mutex
	bytes    int64
	released bool
}

// Claim returns a share that is empty so far. It must be released.
func (r *Room) Claim() *Claim { return &Claim{room: r} }

type claimKey struct{}

// With returns a context whose Buffers take their room through c.
func With(ctx context.Context, c *Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, c)
}

// tryTake reports whether c has room for size bytes, or can take it at once. Too much for the room takes all of it.
func (c *Claim) tryTake(size int) bool {
	if c == nil || size <= Small {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if need := min(int64(size), c.room.size); c.bytes == 0 && !c.released && c.room.free.TryAcquire(need) {
		c.bytes = need
	}
	return c.bytes > 0 || c.released
}

// take waits for room. onTime says that the try has not been told to stop.
func (c *Claim) take(size int, onTime bool) error {
	if c.tryTake(size) {
		return nil
	}
	c.taking.Lock()
	defer c.taking.Unlock()
	if c.tryTake(size) {
		return nil
	}
	if onTime {
		c.waited.Store(true)
	}
	need := min(int64(size), c.room.size)
	if err := c.room.free.Acquire(c.room.life, need); err != nil {
		return protocol.Errorf(protocol.KindUnavailable, "its worker was stopped while its answer waited for memory")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released || c.bytes > 0 {
		c.room.free.Release(need)
	} else {
		c.bytes = need
	}
	return nil
}

// Waited reports whether the try had its output on time, and was kept waiting for room. It returns once that wait is over.
func (c *Claim) Waited() bool {
	if !c.waited.Load() {
		return false
	}
	c.taking.Lock()
	defer c.taking.Unlock()
	return true
}

// Release gives the room back. It may be called again.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes > 0 {
		c.room.free.Release(c.bytes)
	}
	c.bytes, c.released = 0, true
}
