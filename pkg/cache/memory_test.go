package cache_test

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/cache"
)

func TestMemoryDropsTheLeastRecentlyUsed(t *testing.T) {
	c := cache.NewMemory(100_000)
	value := strings.Repeat("x", 10_000)
	for i := range 100 {
		put(t, c, "g", strconv.Itoa(i), value)
		expect(t, c, "g", "0", value)
	}
	put(t, c, "g", "huge", strings.Repeat("x", 100_000))
	expect(t, c, "g", "huge", "")
	expect(t, c, "g", "99", value)
	expect(t, c, "g", "89", "")
}

func TestMemoryKeepsToAWorkersShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := cache.NewMemory(0)
		limit := cache.Limit{Name: "search", Interval: time.Second, Burst: 6, Workers: 3}
		for i, want := range []time.Duration{0, 0, 3 * time.Second, 6 * time.Second} {
			if got := c.Reserve(t.Context(), limit, time.Hour); got != want {
				t.Errorf("turn %d waits %v, want %v", i, got, want)
			}
		}
	})
}
