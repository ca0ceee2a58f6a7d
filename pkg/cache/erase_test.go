package cache

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
)

func TestEraseRemovesOldGenerationsAndKeepsLateFillsOut(t *testing.T) {
	shared, err := NewRedis(redistest.Start(t).URL+"?read_timeout=10s", zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	for name, c := range map[string]Cache{"memory": NewMemory(0), "redis": shared} {
		ctx := t.Context()
		fill := func(group, name string, size int) {
			_, slot := c.Get(ctx, group, name)
			c.Set(ctx, slot, make([]byte, size), time.Hour)
		}
		erase := func(want int) {
			t.Helper()
			if got, err := c.(Eraser).Erase(ctx, func(group string) bool { return group == "a:b" }); got != want || err != nil {
				t.Errorf("%s erased %d values, want %d: %v", name, got, want, err)
			}
		}
		fill("a:b", "old", 1)
		c.Invalidate(ctx, "a:b")
		fill("a:b", "large", maxSharedBytes+1)
		fill("a:c", "kept", 1)
		_, inFlight := c.Get(ctx, "a:b", "late")
		erase(2)
		c.Set(ctx, inFlight, []byte("late"), time.Hour)
		erase(0)
		if value, _ := c.Get(ctx, "a:c", "kept"); value == nil {
			t.Errorf("%s has lost another group's value", name)
		}
	}
}
