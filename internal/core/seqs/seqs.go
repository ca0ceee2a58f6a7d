// Package seqs builds on iterators that can fail. An error is the last thing that such an iterator yields.
package seqs

import (
	"errors"
	"iter"
)

// Map yields what f makes of each value. It passes over those for which f returns one of the errors in skip.
func Map[A, B any](values iter.Seq2[A, error], f func(A) (B, error), skip ...error) iter.Seq2[B, error] {
	return func(yield func(B, error) bool) {
	next:
		for a, err := range values {
			var b B
			if err == nil {
				b, err = f(a)
			}
			for _, skipped := range skip {
				if errors.Is(err, skipped) {
					continue next
				}
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// Lazy calls open each time that it is iterated, and yields what that gives, or else its error.
func Lazy[T any](open func() (iter.Seq2[T, error], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if values, err := open(); err != nil {
			yield(*new(T), err)
		} else {
			values(yield)
		}
	}
}

// Of yields the values of a slice.
func Of[T any](values []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, value := range values {
			if !yield(value, nil) {
				return
			}
		}
	}
}

// Collect appends the values to into. Beside an error it returns those that came before it.
func Collect[T any](into []T, values iter.Seq2[T, error]) ([]T, error) {
	for value, err := range values {
		if err != nil {
			return into, err
		}
		into = append(into, value)
	}
	return into, nil
}
