package scheduler

import "container/heap"

// member is what a heapOf holds. It keeps its own index, so that it can be removed or moved.
type member interface{ index() *int }

// inHeap makes a member. Its index is zero outside a heap, and counts from one inside.
type inHeap struct{ at int }

func (h *inHeap) index() *int { return &h.at }

// heapOf keeps its least member on top.
type heapOf[T member] struct {
	items []T
	less  func(a, b T) bool
}

// put adds a member, or moves it to where it now belongs.
func (h *heapOf[T]) put(item T) {
	if at := *item.index(); at > 0 {
		heap.Fix(h, at-1)
	} else {
		heap.Push(h, item)
	}
}

func (h *heapOf[T]) drop(item T) {
	if at := *item.index(); at > 0 {
		heap.Remove(h, at-1)
	}
}

func (h *heapOf[T]) top() T { return h.items[0] }

// The rest is for package heap.

func (h *heapOf[T]) Len() int           { return len(h.items) }
func (h *heapOf[T]) Less(i, j int) bool { return h.less(h.items[i], h.items[j]) }

func (h *heapOf[T]) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	*h.items[i].index(), *h.items[j].index() = i+1, j+1
}

func (h *heapOf[T]) Push(item any) {
	h.items = append(h.items, item.(T))
	*item.(T).index() = len(h.items)
}

func (h *heapOf[T]) Pop() any {
	last := len(h.items) - 1
	item := h.items[last]
	clear(h.items[last:])
	h.items, *item.index() = h.items[:last], 0
	return item
}
