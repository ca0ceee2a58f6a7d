package cache_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/cache"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patient keeps a busy test machine from passing for an outage.
const patient = "?read_timeout=30s"

func connect(t testing.TB, url string, log zerolog.Logger) *cache.Redis {
	t.Helper()
	c, err := cache.NewRedis(url, log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// onEveryBackend gives test two handles on one cache, as two workers have where they can share.
func onEveryBackend(t *testing.T, test func(t *testing.T, a, b cache.Cache)) {
	t.Run("memory", func(t *testing.T) {
		c := cache.NewMemory(0)
		test(t, c, c)
	})
	t.Run("redis", func(t *testing.T) {
		url := redistest.Start(t).URL + patient
		test(t, connect(t, url, zerolog.Nop()), connect(t, url, zerolog.Nop()))
	})
	t.Run("dead redis", func(t *testing.T) {
		c := connect(t, serve(t, hangUp).url, zerolog.Nop())
		test(t, c, c)
	})
}

func put(t testing.TB, c cache.Cache, group, name, value string) {
	_, slot := c.Get(t.Context(), group, name)
	c.Set(t.Context(), slot, []byte(value), time.Hour)
}

func expect(t *testing.T, c cache.Cache, group, name, want string) {
	t.Helper()
	if got, _ := c.Get(t.Context(), group, name); string(got) != want {
		t.Errorf("%s/%s holds %.40q, want %.40q", group, name, got, want)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestValuesAreKeptByGroupAndName(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		put(t, a, "g", "n", "any \x00\xff bytes")
		expect(t, b, "g", "n", "any \x00\xff bytes")
		expect(t, b, "g", "other", "")
		expect(t, b, "other", "n", "")
	})
}

func TestValuesExpire(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		put(t, a, "g", "lasting", "v")
		_, slot := a.Get(t.Context(), "g", "brief")
		a.Set(t.Context(), slot, []byte("v"), 20*time.Millisecond)
		eventually(t, "the value expires", func() bool {
			value, _ := b.Get(t.Context(), "g", "brief")
			return value == nil
		})
		expect(t, b, "g", "lasting", "v")
	})
}

func TestInvalidateEmptiesOneGroupEvenAfterCancel(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		put(t, a, "g", "n", "old")
		put(t, a, "other", "n", "kept")
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		b.Invalidate(cancelled, "g")
		expect(t, a, "g", "n", "")
		expect(t, a, "other", "n", "kept")
	})
}

func TestWorkBegunBeforeAnInvalidationIsNeverServed(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		_, before := a.Get(t.Context(), "g", "n")
		b.Invalidate(t.Context(), "g")
		put(t, b, "g", "n", "fresh")
		a.Set(t.Context(), before, []byte("stale"), time.Hour)
		expect(t, a, "g", "n", "fresh")
	})
}

func TestLargeValuesAreKeptAndInvalidated(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		large := string(bytes.Repeat([]byte("x"), 5<<20))
		put(t, a, "g", "n", large)
		expect(t, a, "g", "n", large)
		b.Invalidate(t.Context(), "g")
		expect(t, a, "g", "n", "")
	})
}

func TestLeaseIsGrantedOnlyOnAFreeEmptySlot(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		_, slot := a.Get(t.Context(), "g", "n")
		lease := func(c cache.Cache, when string, want bool) func() {
			release, ok := c.Lease(t.Context(), slot)
			if ok != want {
				t.Fatalf("%s: granted is %v", when, ok)
			}
			return release
		}
		first := lease(a, "free", true)
		lease(b, "claimed", false)
		first()
		second := lease(b, "released", true)
		first()
		lease(a, "released twice by its old holder", false)
		b.Set(t.Context(), slot, []byte("v"), time.Hour)
		second()
		lease(a, "full", false)
	})
}

func TestReserveSpacesTurnsAndBooksNonePastMaxWait(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, a, b cache.Cache) {
		limit := cache.Limit{Name: "search", Interval: time.Hour, Burst: 2}
		for i, turn := range []struct{ maxWait, want time.Duration }{
			{0, 0}, {0, 0}, {0, time.Hour}, {24 * time.Hour, time.Hour}, {24 * time.Hour, 2 * time.Hour},
		} {
			worker := []cache.Cache{a, b}[i%2]
			if got := worker.Reserve(t.Context(), limit, turn.maxWait); got.Round(10*time.Minute) != turn.want {
				t.Errorf("turn %d waits %v, want %v", i, got, turn.want)
			}
		}
	})
}

func BenchmarkHit(b *testing.B) {
	for name, c := range map[string]cache.Cache{
		"memory": cache.NewMemory(0),
		"redis":  connect(b, redistest.Start(b).URL+patient, zerolog.Nop()),
	} {
		b.Run(name, func(b *testing.B) {
			put(b, c, "g", "n", string(make([]byte, 200)))
			for b.Loop() {
				if value, _ := c.Get(b.Context(), "g", "n"); value == nil {
					b.Fatal("a miss")
				}
			}
		})
	}
}
