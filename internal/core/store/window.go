package store

import (
	"context"
	"sync"
	"time"
)

const (
	// Requests below mediumBytes never wait. Those from largeBytes have a window of their own, so that they delay no others.
	mediumBytes, largeBytes = 2 << 10, 32 << 10

	narrowestWindow, widestWindow = 128 << 10, 4 << 20
	// queueingDelay is how much later than the quickest an answer may come, before the window narrows.
	queueingDelay = 200 * time.Millisecond
)

// window bounds the bytes that are on their way to or from the broker. A connection is one queue, so
// heartbeats and pings wait behind all of them. It widens while answers come promptly, and narrows when they do not.
type window struct {
	// turn is held by the request that is next, and freed wakes it.
	turn, freed chan struct{}

	mu       sync.Mutex
	flights  map[*request]flight
	used     int
	width    int
	filled   bool // a request has waited since the last answer
	quickest time.Duration
	answered time.Time
}

// flight is a request that has been sent and not answered.
type flight struct {
	sent time.Time
	// expiry frees its place if the answer is lost while nobody awaits it yet.
	expiry *time.Timer
}

func newWindow() *window {
	return &window{
		turn: make(chan struct{}, 1), freed: make(chan struct{}, 1),
		flights: map[*request]flight{}, width: narrowestWindow, quickest: longestTimeout,
	}
}

// windowFor returns nil for a small request.
func (s *link) windowFor(bytes int) *window {
	switch {
	case bytes >= largeBytes:
		return s.large
	case bytes >= mediumBytes:
		return s.medium
	}
	return nil
}

// enter waits until r fits, or has the window to itself. Requests enter in the order in which they came.
func (w *window) enter(ctx context.Context, r *request) error {
	ctx, stop := w.whileAnswered(ctx, r.link.patience)
	defer stop()
	select {
	case w.turn <- struct{}{}:
	case <-r.link.closed:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-w.turn }()
	for !w.admit(r) {
		select {
		case <-w.freed:
		case <-r.link.closed:
			return ErrClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// whileAnswered returns a context that ends once no request of the window has been answered for as long as patience.
func (w *window) whileAnswered(ctx context.Context, patience time.Duration) (context.Context, func()) {
	if patience == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var check *time.Timer
	w.mu.Lock()
	defer w.mu.Unlock()
	check = time.AfterFunc(patience, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if left := patience - time.Since(w.answered); left > 0 && ctx.Err() == nil {
			check.Reset(left)
		} else {
			cancel(unreachableAfter(patience))
		}
	})
	return ctx, func() { cancel(nil); check.Stop() }
}

func (w *window) admit(r *request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.used > 0 && w.used+r.bytes > w.width {
		w.filled = true
		return false
	}
	w.used += r.bytes
	w.flights[r] = flight{sent: time.Now(), expiry: time.AfterFunc(longestTimeout, func() { w.leave(r, false) })}
	return true
}

// leave frees the place of r, if it has one.
func (w *window) leave(r *request, answered bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f, flying := w.flights[r]
	if answered {
		w.answered = time.Now()
	}
	if !flying {
		return
	}
	f.expiry.Stop()
	delete(w.flights, r)
	w.used -= r.bytes
	w.resize(r.bytes, time.Since(f.sent), answered)
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

func (w *window) resize(bytes int, took time.Duration, answered bool) {
	if answered {
		w.quickest = min(w.quickest, took)
	}
	switch {
	case !answered || took > w.quickest+queueingDelay:
		w.width = max(w.width-bytes, narrowestWindow)
	case w.filled: // one that was never full has not shown that the link can take more
		w.width = min(w.width+bytes, widestWindow)
	}
	w.filled = false
}
