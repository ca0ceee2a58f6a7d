package history

import (
	"context"
	"iter"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/core/window"
)

// entries yields, in order, what read makes of each item, unless that is nil. Reads overlap,
// but for those of which atHand, if it is set, says that they need nothing from the broker.
func entries[T any](
	ctx context.Context, items func(context.Context) iter.Seq2[T, error], atHand func(T) bool, read func(context.Context, T) (*Entry, error),
) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		reads := window.Work[T, *Entry]{Size: readAhead, Items: items, Start: func(ctx context.Context, item T) (func() (*Entry, error), error) {
			if atHand != nil && atHand(item) {
				return func() (*Entry, error) { return read(ctx, item) }, nil
			}
			wait := sync.OnceValues(func() (*Entry, error) { return read(ctx, item) })
			go wait() //nolint:errcheck // the second call gets the error
			return wait, nil
		}}
		for entry, err := range reads.InOrder(ctx) {
			if (entry != nil || err != nil) && !yield(entry, err) {
				return
			}
		}
	}
}

// merge yields two scans of one stream as one, in their common order.
func merge(many, few iter.Seq2[*store.Call, error], backward bool) iter.Seq2[*store.Call, error] {
	return func(yield func(*store.Call, error) bool) {
		next, stop := iter.Pull2(few)
		defer stop()
		other, otherErr, more := next()
		for c, err := range many {
			for ; err == nil && more && (otherErr != nil || other.Seq > c.Seq == backward); other, otherErr, more = next() {
				if !yield(other, otherErr) || otherErr != nil {
					return
				}
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
		for more && yield(other, otherErr) {
			other, otherErr, more = next()
		}
	}
}
