package middleware_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// slowTool answers with the number of its run.
type slowTool struct {
	takes time.Duration
	err   error
	runs  atomic.Int64
}

func (s *slowTool) handle(ctx context.Context, _ middleware.Request) (protocol.Result, error) {
	run := s.runs.Add(1)
	select {
	case <-time.After(s.takes):
		return protocol.Result{Content: strconv.FormatInt(run, 10), Attempts: 1}, s.err
	case <-ctx.Done():
		return protocol.Result{Attempts: 1}, ctx.Err()
	}
}

// fanOut makes 60 identical calls at once, and counts the results by the cache's decision.
func fanOut(t *testing.T, want error, workers ...middleware.Handler) map[protocol.CacheDecision]int {
	results := make([]protocol.Result, 60)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() {
			req := request("{}")
			req.Call.ID = strconv.Itoa(i)
			res, err := workers[i%len(workers)](t.Context(), req)
			if !errors.Is(err, want) || res.Cached && (res.ToolCallID != req.Call.ID || res.Attempts != 0) {
				t.Errorf("call %d gave %+v, %v", i, res, err)
			}
			results[i] = res
		})
	}
	all.Wait()
	counts := map[protocol.CacheDecision]int{}
	for _, res := range results {
		counts[res.Cache]++
	}
	return counts
}

func TestIdenticalCallsRunOnceOverRedisAndSurviveItsDeath(t *testing.T) {
	server, tool := redistest.Start(t), &slowTool{takes: 20 * time.Millisecond}
	var workers []middleware.Handler
	for range 3 {
		c, err := cache.NewRedis(server.URL+"?read_timeout=30s", zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		workers = append(workers, middleware.Cache(c)(tool.handle))
	}
	if counts := fanOut(t, nil, workers...); tool.runs.Load() != 1 {
		t.Errorf("%d runs, want 1: %v", tool.runs.Load(), counts)
	}
	server.Kill()
	if counts := fanOut(t, nil, workers...); counts[protocol.CacheMiss] != 3 {
		t.Errorf("want one run on each worker: %v", counts)
	}
}

func TestACancelledLeaderIsReplacedByOneFollower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, tool := cache.NewMemory(0), &slowTool{takes: 5 * time.Second}
		a, b := middleware.Cache(shared)(tool.handle), middleware.Cache(shared)(tool.handle)
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { _, _ = a(brief, request("{}")) }()
		synctest.Wait()
		if counts := fanOut(t, nil, a, b); tool.runs.Load() != 2 || counts[protocol.CacheJoined] != 59 {
			t.Errorf("%d runs, want 2: %v", tool.runs.Load(), counts)
		}
	})
}

func TestAfterAFailureFollowersRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, tool := time.Now(), &slowTool{takes: time.Second, err: errors.New("down")}
		fanOut(t, tool.err, middleware.Cache(cache.NewMemory(0))(tool.handle))
		if tool.runs.Load() != 60 || time.Since(start) != 2*time.Second {
			t.Errorf("%d runs in %v", tool.runs.Load(), time.Since(start))
		}
	})
}

func TestAWaitForAStuckCallEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, stuck, req := cache.NewMemory(0), &slowTool{takes: time.Hour}, request("{}")
		a, b := middleware.Cache(shared), middleware.Cache(shared)
		go func() { _, _ = a(stuck.handle)(t.Context(), req) }()
		synctest.Wait()
		for _, worker := range []middleware.Middleware{a, b} {
			draining := errors.New("draining")
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, draining)
			if _, err := worker(echo)(ctx, req); !errors.Is(err, draining) {
				t.Errorf("a cancelled wait gave %v", err)
			}
			cancel()
		}
		start := time.Now()
		decision(t, b(echo), req, protocol.CacheMiss)
		if waited := time.Since(start); waited.Truncate(time.Second) != req.Spec.Timeout {
			t.Errorf("another worker waited %v, want one try's timeout", waited)
		}
	})
}

func TestACallAfterAWriteNeverJoinsAReadFromBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cached, old := middleware.Cache(cache.NewMemory(0)), &slowTool{takes: time.Second}
		go func() { _, _ = cached(old.handle)(t.Context(), request("{}")) }()
		synctest.Wait()
		decision(t, cached(echo), restock(), "")
		decision(t, cached(echo), request("{}"), protocol.CacheMiss)
		time.Sleep(2 * time.Second)
		if res, _ := cached(echo)(t.Context(), request("{}")); !res.Cached || res.Content != "{}" {
			t.Errorf("got %+v, want the read from after the write", res)
		}
	})
}
