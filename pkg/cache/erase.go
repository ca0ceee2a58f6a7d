package cache

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Eraser is a Cache that can remove values for good, as the erasing of a scope needs. Memory and Redis are.
type Eraser interface {
	// Erase invalidates the groups that match, removes their values of every generation, and counts those.
	// Unlike the methods of Cache, it fails if it cannot reach them all.
	Erase(ctx context.Context, match func(group string) bool) (int, error)
}

// Erase implements Eraser.
func (m *Memory) Erase(_ context.Context, match func(group string) bool) (values int, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for slot := range m.values.items {
		if !match(slot.Group) {
			continue
		}
		m.values.remove(slot)
		if slot.Generation != "" {
			values++
		}
	}
	return values, nil
}

// Erase implements Eraser. It goes through all of the server's keys, and takes names to hold no colon.
func (r *Redis) Erase(ctx context.Context, match func(group string) bool) (int, error) {
	// Generations go first: without its own, a fill that is in flight stores nothing.
	_, err := r.deleteKeys(ctx, generationKey(""), match)
	shared := 0
	if err == nil {
		shared, err = r.deleteKeys(ctx, valuePrefix, func(groupAndName string) bool {
			return match(groupAndName[:max(strings.LastIndexByte(groupAndName, ':'), 0)])
		})
	}
	local, _ := r.local.Erase(ctx, match)
	if err != nil {
		err = fmt.Errorf("its Redis failed: %w", err)
	}
	return shared + local, err
}

// deleteKeys deletes the keys that have a prefix, and whose rest matches.
func (r *Redis) deleteKeys(ctx context.Context, prefix string, match func(rest string) bool) (deleted int, _ error) {
	for cursor := uint64(0); ; {
		page, cancel := context.WithTimeout(ctx, max(r.budget, 2*time.Second))
		keys, next, err := clientOf(r).Scan(page, cursor, prefix+"*", 1000).Result()
		var matches []string
		for _, key := range keys {
			if match(key[len(prefix):]) {
				matches = append(matches, key)
			}
		}
		if len(matches) > 0 {
			var n int64
			n, err = clientOf(r).Del(page, matches...).Result()
			deleted += int(n)
		}
		cancel()
		if cursor = next; err != nil || cursor == 0 {
			return deleted, err
		}
	}
}
