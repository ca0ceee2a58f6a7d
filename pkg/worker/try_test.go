package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// aheadAndInChain runs a test with the first try made ahead of the chain, and with a middleware that keeps it inside.
func aheadAndInChain(t *testing.T, test func(*testing.T, worker.Config)) {
	t.Parallel()
	for name, steps := range map[string][]middleware.Middleware{"ahead": nil, "in the chain": {middleware.Chain()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, worker.Config{Middleware: steps})
		})
	}
}

func TestAStuckTryKeepsItsSlotAndItsLateAnswerIsNoted(t *testing.T) {
	aheadAndInChain(t, func(t *testing.T, config worker.Config) {
		f := pooltest.NewFleet(t)
		unblock := make(chan struct{})
		stuck := pooltest.NewProbe("stuck", func(context.Context) error { <-unblock; return nil },
			tools.Timeout(50*time.Millisecond), tools.Concurrency(1))
		config.Tools = []*tools.Tool{stuck.Tool}
		w := f.Start(config)
		result := f.Do("stuck", `{"receipt":7}`)
		pooltest.Want(t, result, "outcome_unknown", "no answer within 50ms")
		pooltest.Eventually(t, "the try counts as stuck", func() bool { return w.Info().Tools["stuck"].Stuck == 1 })
		if w.Ready() == nil {
			t.Error("a worker with only stuck slots is ready")
		}
		close(unblock)
		pooltest.Eventually(t, "the slot is free", func() bool { return w.Info().Tools["stuck"] == protocol.Slots{Total: 1} })
		events := f.Events(result.Key)
		if late := events[len(events)-1]; late.Type != protocol.EventLate || late.Result.Content != `{"receipt":7}` {
			t.Errorf("the last event is %+v, want the late answer", late)
		}
		pooltest.Want(t, f.Do("stuck", `{"receipt":7}`, pool.Options{Run: result.Key.Run()}), "outcome_unknown")
	})
}

// lines takes a log, a line at a time.
type lines chan []byte

func (l lines) Write(line []byte) (int, error) {
	if entry := struct{ Message string }{}; json.Unmarshal(line, &entry) == nil && entry.Message == "call" {
		l <- append([]byte(nil), line...)
	}
	return len(line), nil
}

func TestEachEndOfAFirstTryIsRetriedAndLogged(t *testing.T) {
	aheadAndInChain(t, func(t *testing.T, config worker.Config) {
		const takes = 20 * time.Millisecond
		f, log := pooltest.NewFleet(t), make(lines, 1)
		ends := map[string]struct {
			first    func(context.Context) error
			outcome  string
			attempts int
		}{
			"succeeds": {func(context.Context) error { return nil }, "ok", 1},
			"fails":    {func(context.Context) error { return errors.New("no") }, "failed", 1},
			"is_down":  {func(context.Context) error { return protocol.Errorf(protocol.KindUnavailable, "down") }, "ok", 2},
			"is_stuck": {func(context.Context) error { <-t.Context().Done(); return nil }, "ok", 2},
			"panics":   {func(context.Context) error { panic("no") }, "failed", 1},
			"exits":    {func(context.Context) error { runtime.Goexit(); return nil }, "failed", 1},
		}
		for name, end := range ends {
			timeout := time.Minute
			if name == "is_stuck" {
				timeout = time.Second
			}
			config.Tools = append(config.Tools, pooltest.NewProbe(name, func(ctx context.Context) error {
				if tools.CallFrom(ctx).Attempt > 1 {
					return nil
				}
				time.Sleep(takes)
				return end.first(ctx)
			}, tools.ReadOnly(), tools.Timeout(timeout), quickRetry).Tool)
		}
		config.Log = zerolog.New(log)
		f.Start(config)
		for name, want := range ends {
			result := f.Do(name, `{}`)
			pooltest.Want(t, result, want.outcome)
			var line struct {
				Outcome  string
				Attempts int
				Ran      float64 `json:"ran_ms"`
			}
			f.Must(json.Unmarshal(<-log, &line))
			if result.Attempts != want.attempts || line.Attempts != want.attempts || line.Outcome != want.outcome || line.Ran < float64(takes.Milliseconds()) {
				t.Errorf("%s took %d tries and is logged as %+v, want %d", name, result.Attempts, line, want.attempts)
			}
		}
	})
}

func TestACheckThatPanicsFailsOnlyItsCall(t *testing.T) {
	aheadAndInChain(t, func(t *testing.T, config worker.Config) {
		f := pooltest.NewFleet(t)
		var mended atomic.Bool
		probe := pooltest.NewProbe("checked", nil, tools.CheckArgs(func(struct{}) error {
			if !mended.Load() {
				panic("no")
			}
			return nil
		}))
		config.Tools = []*tools.Tool{probe.Tool}
		f.Start(config)
		pooltest.Want(t, f.Do("checked", `{}`), "failed", "internal error")
		mended.Store(true)
		pooltest.Want(t, f.Do("checked", `{}`), "ok")
		probe.WantRuns(t, 1)
	})
}

func TestAHookThatEndsItsGoroutineFreesTheSlot(t *testing.T) {
	aheadAndInChain(t, func(t *testing.T, config worker.Config) {
		f := pooltest.NewFleet(t)
		var checks atomic.Int64
		probe := pooltest.NewProbe("checked", nil, tools.Concurrency(1), tools.CheckArgs(func(struct{}) error {
			if checks.Add(1) == 1 {
				return errors.New("not yet")
			}
			return nil
		}))
		config.Tools, config.OnResult = []*tools.Tool{probe.Tool}, func(protocol.Result) { runtime.Goexit() }
		f.Start(config)
		pooltest.Want(t, f.Do("checked", `{}`), "invalid_args", "not yet")
		pooltest.Want(t, f.Do("checked", `{}`), "ok")
		pooltest.Want(t, f.Do("checked", `{}`), "ok")
	})
}
