package middleware_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func limited(count int, per time.Duration) middleware.Request {
	req := request("{}")
	req.Spec.Rate = protocol.Rate{Count: count, Per: per}
	return req
}

// startTimes makes calls at once, dealt to a worker on each cache, and returns when each began.
func startTimes(t *testing.T, req middleware.Request, calls int, caches ...cache.Cache) []time.Duration {
	var workers []middleware.Handler
	for _, c := range caches {
		workers = append(workers, middleware.Rate(c)(echo))
	}
	begin, starts := time.Now(), make([]time.Duration, calls)
	var all sync.WaitGroup
	for i := range starts {
		all.Go(func() {
			if _, err := workers[i%len(workers)](t.Context(), req); err != nil {
				t.Error(err)
			}
			starts[i] = time.Since(begin)
		})
	}
	all.Wait()
	slices.Sort(starts)
	return starts
}

func TestRateHoldsAcrossWorkers(t *testing.T) {
	for perSecond, burst := range map[int]int{10: 1, 1000: 10} {
		synctest.Test(t, func(t *testing.T) {
			shared := cache.NewMemory(0)
			for i, got := range startTimes(t, limited(perSecond, time.Second), 60, shared, shared, shared) {
				if want := time.Duration(max(0, i+1-burst)) * time.Second / time.Duration(perSecond); got != want {
					t.Fatalf("at %d/s, try %d began at %v, want %v", perSecond, i, got, want)
				}
			}
		})
	}
}

func TestWorkersThatShareNothingSplitTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req := limited(10, time.Second)
		req.Workers = 2
		starts := startTimes(t, req, 22, cache.NewMemory(0), cache.NewMemory(0))
		if starts[21] != 2*time.Second {
			t.Errorf("tries began at %v", starts)
		}
	})
}

func TestATurnPastTheDeadlineIsRefusedAtOnceAndKeepsTheTryCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		tool := &scripted{errs: []error{context.DeadlineExceeded}}
		res, err := middleware.Chain(middleware.Retry(), middleware.Rate(cache.NewMemory(0)))(tool.handle)(ctx, limited(1, time.Hour))
		if kind(err) != protocol.KindRateLimited || !protocol.Classify(err).NoEffect || res.Attempts != 1 {
			t.Errorf("got %v after %d tries", err, res.Attempts)
		}
		if took := time.Since(tool.starts[0]); took > 2*time.Second {
			t.Errorf("the refusal took %v", took)
		}
	})
}

func TestALongQueueRefusesShortDeadlinesAndCostsOneTurnWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handle, req, start := middleware.Rate(cache.NewMemory(0))(echo), limited(1, time.Minute), time.Now()
		draining := errors.New("draining")
		queued, cancel := context.WithCancelCause(t.Context())
		for range 50 {
			go func() {
				if _, err := handle(queued, req); err != nil && !errors.Is(err, draining) {
					t.Error(err)
				}
			}()
		}
		synctest.Wait()
		hurried, stop := context.WithTimeout(t.Context(), 10*time.Minute)
		defer stop()
		if _, err := handle(hurried, req); kind(err) != protocol.KindRateLimited || time.Since(start) != 0 {
			t.Errorf("behind 49 tries: %v after %v", err, time.Since(start))
		}

		cancel(draining)
		synctest.Wait()
		if _, err := handle(hurried, req); err != nil || time.Since(start) != 2*time.Minute {
			t.Errorf("after the cancel: %v after %v", err, time.Since(start))
		}
	})
}
