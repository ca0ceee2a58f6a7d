package cache

import (
	"container/list"
	"context"
	"crypto/rand"
	"math"
	"sync"
	"time"
)

const (
	defaultMaxBytes = 64 << 20
	forever         = time.Duration(math.MaxInt64)
)

// Memory is a Cache for one process. It starts no goroutine and needs no closing.
type Memory struct {
	mu     sync.Mutex
	values lru // a group's generation is the value of the slot that names only the group
	leases map[Slot]bool
	booked map[string]time.Time // by limit: when the turns booked so far end
}

// NewMemory returns a cache that holds about maxBytes, or 64 MiB if that is not positive.
// It drops the least recently used values, and skips any that would take over half of it.
func NewMemory(maxBytes int64) *Memory {
	if maxBytes <= 0 {
		maxBytes = defaultMaxBytes
	}
	return &Memory{
		values: lru{budget: maxBytes, items: map[Slot]*list.Element{}},
		leases: map[Slot]bool{},
		booked: map[string]time.Time{},
	}
}

// Get implements Cache.
func (m *Memory) Get(_ context.Context, group, name string) ([]byte, Slot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	generation := m.values.get(Slot{Group: group})
	if generation == nil {
		generation = []byte(rand.Text())
		m.values.put(Slot{Group: group}, generation, forever)
	}
	slot := Slot{group, string(generation), name}
	return m.values.get(slot), slot
}

// at returns the value in a slot, whoever issued its generation.
func (m *Memory) at(slot Slot) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values.get(slot)
}

// Set implements Cache.
func (m *Memory) Set(_ context.Context, slot Slot, value []byte, ttl time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A value of an ended generation could never be read, and may have been erased.
	// The read also keeps the generation from being dropped to make room.
	if string(m.values.get(Slot{Group: slot.Group})) == slot.Generation {
		m.values.put(slot, value, ttl)
	}
}

// setAt stores a value in a slot, whoever issued its generation.
func (m *Memory) setAt(slot Slot, value []byte, ttl time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values.put(slot, value, ttl)
}

// Invalidate implements Cache.
func (m *Memory) Invalidate(_ context.Context, group string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values.remove(Slot{Group: group})
}

// Lease implements Cache.
func (m *Memory) Lease(_ context.Context, slot Slot) (release func(), ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leases[slot] || m.values.get(slot) != nil {
		return nil, false
	}
	m.leases[slot] = true
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.leases, slot)
	}), true
}

// Reserve implements Cache. It keeps to one worker's share of the limit.
func (m *Memory) Reserve(_ context.Context, limit Limit, maxWait time.Duration) time.Duration {
	workers := max(1, limit.Workers)
	interval := limit.Interval * time.Duration(workers)
	slack := interval * time.Duration(max(1, limit.Burst/workers)-1)

	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	backlog := max(0, m.booked[limit.Name].Sub(now))
	wait := max(0, backlog-slack)
	if wait <= maxWait {
		m.booked[limit.Name] = now.Add(backlog + interval)
	}
	return wait
}
