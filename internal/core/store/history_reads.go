package store

import (
	"iter"

	"golang.org/x/sync/errgroup"
)

// readAhead bounds the reads in flight at each stage of a scan, and so the messages held.
const readAhead = 64

// together calls read for 0 to n-1 concurrently, and returns the first error.
func together(n int, read func(i int) error) error {
	if n == 1 {
		return read(0)
	}
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return read(i) })
	}
	return group.Wait()
}

// entries yields, in order, what read makes of each item, unless that is nil. Reads overlap.
func entries[T any](items iter.Seq2[T, error], read func(T) (*Entry, error)) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		var group []T
		flush := func() bool {
			found := make([]*Entry, len(group))
			if err := together(len(group), func(i int) (err error) { found[i], err = read(group[i]); return err }); err != nil {
				yield(nil, err)
				return false
			}
			group = group[:0]
			for _, entry := range found {
				if entry != nil && !yield(entry, nil) {
					return false
				}
			}
			return true
		}
		for item, err := range items {
			if err != nil {
				yield(nil, err)
				return
			}
			if group = append(group, item); len(group) == readAhead && !flush() {
				return
			}
		}
		flush()
	}
}

// merge yields two scans of one stream as one, in their common order.
func merge(many, few iter.Seq2[message, error], backward bool) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		next, stop := iter.Pull2(few)
		defer stop()
		other, otherErr, more := next()
		for msg, err := range many {
			for ; err == nil && more && (otherErr != nil || other.Seq > msg.Seq == backward); other, otherErr, more = next() {
				if !yield(other, otherErr) || otherErr != nil {
					return
				}
			}
			if !yield(msg, err) || err != nil {
				return
			}
		}
		for more && yield(other, otherErr) {
			other, otherErr, more = next()
		}
	}
}
