// Package window works on any number of items, a bounded number at a time, and yields the outcomes in order.
package window

import (
	"context"
	"iter"

	"golang.org/x/sync/semaphore"
)

// maxBytes bounds the items in a window, by their Bytes.
const maxBytes = 32 << 20

// Work says what is done to which items.
type Work[In, Out any] struct {
	// Size bounds the items that have been started and not yet yielded.
	Size int
	// Items is read on another goroutine, with a context that ends when no more are wanted.
	Items func(context.Context) iter.Seq2[In, error]
	// Bytes, if set, is about the memory that an item holds until it is yielded.
	Bytes func(In) int
	// Start begins the work on one item, and returns a function that waits for it. Both are called in order.
	Start func(context.Context, In) (wait func() (Out, error), err error)
}

type started[Out any] struct {
	wait  func() (Out, error)
	bytes int64
	err   error
}

// InOrder yields each item's outcome. An error comes after the outcomes before it, and ends them.
func (w Work[In, Out]) InOrder(outer context.Context) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		ctx, stop := context.WithCancel(outer)
		places, room, queue := semaphore.NewWeighted(int64(w.Size)), semaphore.NewWeighted(maxBytes), make(chan started[Out], w.Size)
		go w.startAll(ctx, places, room, queue)
		defer func() {
			stop()
			for open := true; open; { // only the end of outer abandons Items, which may block for ever
				_, open = receive(outer, queue)
			}
		}()
		for {
			item, open := receive(ctx, queue)
			var outcome Out
			err := item.err
			if !open {
				err = context.Cause(ctx)
			} else if err == nil {
				outcome, err = item.wait()
			}
			if !open && err == nil || !yield(outcome, err) || err != nil {
				return
			}
			places.Release(1)
			room.Release(item.bytes)
		}
	}
}

func (w Work[In, Out]) startAll(ctx context.Context, places, room *semaphore.Weighted, queue chan<- started[Out]) {
	defer close(queue)
	for item, err := range w.Items(ctx) {
		next := started[Out]{err: err}
		if w.Bytes != nil && err == nil {
			next.bytes = min(int64(w.Bytes(item)), maxBytes)
		}
		if places.Acquire(ctx, 1) != nil || room.Acquire(ctx, next.bytes) != nil {
			return
		}
		if err == nil {
			next.wait, next.err = w.Start(ctx, item)
		}
		queue <- next
		if next.err != nil {
			return
		}
	}
}

func receive[T any](ctx context.Context, queue <-chan T) (item T, open bool) {
	select {
	case item, open = <-queue:
	case <-ctx.Done():
	}
	return item, open
}
