package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// onRedis starts three workers that share a Redis.
func onRedis(t *testing.T, f *pooltest.Fleet, url string, served ...*tools.Tool) {
	t.Helper()
	for range 3 {
		shared := must(cache.NewRedis(url, zerolog.Nop()))
		t.Cleanup(func() { shared.Close() })
		f.Start(worker.Config{Tools: served, Cache: shared})
	}
}

// patient keeps a busy machine from being taken for an outage of Redis.
const patient = "?read_timeout=30s"

func TestIdenticalCallsRunOnceAcrossTheFleet(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	quote := pooltest.Blocker("quote", tools.ReadOnly(), tools.Cache(time.Hour), tools.Concurrency(20))
	onRedis(t, f, redistest.Start(t).URL+patient, quote.Tool)
	calls := pooltest.Calls("quote", 60)
	for i := range calls {
		calls[i].Args = json.RawMessage(`{}`)
	}
	results := f.Queue(pool.Options{}, calls...)
	pooltest.Eventually(t, "every slot has a call", func() bool { return must(f.Tools(f.Ctx))[0].Running == 60 })
	quote.Release()
	workers := map[string]bool{}
	for i, r := range results() {
		if workers[r.Worker] = true; r.Status != protocol.StatusOK || r.ToolCallID != calls[i].ID {
			t.Errorf("result %d is %+v", i, r)
		}
	}
	if quote.WantRuns(t, 1); len(workers) != 3 {
		t.Errorf("%d workers answered, want 3", len(workers))
	}
}

func TestWhatSharesACacheEntry(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var recovered atomic.Bool
	orders := pooltest.NewProbe("orders", func(context.Context) error {
		if !recovered.Swap(true) {
			return errors.New("not yet")
		}
		return nil
	}, tools.ReadOnly(), tools.Cache(time.Hour))
	onRedis(t, f, redistest.Start(t).URL+patient, orders.Tool, pooltest.NewProbe("refund", nil, tools.Invalidates("orders")).Tool)
	pooltest.Want(t, f.Do("orders", `{"x":1,"y":2}`, pool.Options{Scope: "a"}), "failed")
	for i, c := range []struct {
		tool, args string
		opts       pool.Options
		cached     bool
	}{
		{"orders", `{"x":1,"y":2}`, pool.Options{Scope: "a"}, false},
		{"orders", `{"y":2,"x":1}`, pool.Options{Scope: "a"}, true},
		{"orders", `{"x":1,"y":2}`, pool.Options{Scope: "a", NoCache: true}, false},
		{"orders", `{"x":1,"y":2}`, pool.Options{Scope: "b"}, false},
		{"orders", `{"x":9007199254740995}`, pool.Options{}, false},
		{"orders", `{"x":9007199254740996}`, pool.Options{}, false},
		{"refund", `{}`, pool.Options{Scope: "a"}, false},
		{"orders", `{"x":1,"y":2}`, pool.Options{Scope: "a"}, false},
		{"orders", `{"x":1,"y":2}`, pool.Options{Scope: "b"}, true},
	} {
		if r := f.Do(c.tool, c.args, c.opts); r.Status != protocol.StatusOK || r.Cached != c.cached {
			t.Errorf("step %d gave %+v, want cached to be %v", i, r, c.cached)
		}
	}
}

func TestARateHoldsAcrossTheFleet(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	api := pooltest.NewProbe("api", nil, tools.Rate(10, time.Second), tools.Concurrency(7))
	onRedis(t, f, redistest.Start(t).URL+patient, api.Tool)
	start := time.Now()
	pooltest.WantAll(t, f.Background(pool.Options{}, pooltest.Calls("api", 21)...)(), "ok")
	if took := time.Since(start); took < 1990*time.Millisecond {
		t.Errorf("21 calls at 10/s took only %s", took)
	}
}

func TestLosingRedisFailsNoCall(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"killed", "silent"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			f, redis := pooltest.NewFleet(t), redistest.Start(t)
			link := proxytest.Start(t, redis.URL)
			quote := pooltest.NewProbe("quote", nil, tools.ReadOnly(), tools.Cache(time.Hour), tools.Rate(200, time.Second))
			onRedis(t, f, link.URL, quote.Tool, pooltest.NewProbe("buy", nil, tools.Invalidates("quote")).Tool)
			results := f.Background(pool.Options{}, pooltest.Calls("quote", 60)...)
			if quote.AwaitRuns(t, 5); fault == "killed" {
				redis.Kill()
			} else {
				link.Freeze()
			}
			pooltest.WantAll(t, results(), "ok")
			pooltest.Want(t, f.Do("buy", `{}`), "ok")
			pooltest.WantAll(t, f.Background(pool.Options{}, pooltest.Calls("quote", 10)...)(), "ok")
		})
	}
}
