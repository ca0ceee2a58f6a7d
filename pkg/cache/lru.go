package cache

import (
	"container/list"
	"time"
)

// itemOverhead is roughly what the map and the list spend on an item, in bytes.
const itemOverhead = 256

// lru holds values within a budget of bytes, dropping the least recently used. It has no
// goroutine: an expired item goes when it is read or reaches the back.
type lru struct {
	budget, used int64
	items        map[Slot]*list.Element
	order        list.List
}

type item struct {
	slot    Slot
	value   []byte
	expires time.Time
}

func (i item) size() int64 {
	return int64(itemOverhead + len(i.slot.Group) + len(i.slot.Generation) + len(i.slot.Name) + cap(i.value))
}

func (l *lru) get(slot Slot) []byte {
	element, ok := l.items[slot]
	if !ok {
		return nil
	}
	found := element.Value.(item)
	if !time.Now().Before(found.expires) {
		l.remove(slot)
		return nil
	}
	l.order.MoveToFront(element)
	return found.value
}

func (l *lru) put(slot Slot, value []byte, ttl time.Duration) {
	l.remove(slot)
	added := item{slot, value, time.Now().Add(ttl)}
	if added.size() > l.budget/2 {
		return // it would push out most of the rest
	}
	l.items[slot] = l.order.PushFront(added)
	l.used += added.size()
	for l.used > l.budget {
		l.remove(l.order.Back().Value.(item).slot)
	}
}

func (l *lru) remove(slot Slot) {
	if element, ok := l.items[slot]; ok {
		l.used -= l.order.Remove(element).(item).size()
		delete(l.items, slot)
	}
}
