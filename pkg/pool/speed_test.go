package pool_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// BenchmarkCalls has the caller, the broker and the worker in one process, so one profile shows a call's whole path.
func BenchmarkCalls(b *testing.B) {
	f := pooltest.NewFleet(b, protocol.Settings{}.WithDefaults())
	noop := func(context.Context, map[string]any) (string, error) { return "done", nil }
	f.Serve(tools.New("noop", "Do nothing.", noop, tools.ReadOnly(), tools.Concurrency(256)))
	b.Run("one", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			pooltest.Want(b, f.Do("noop", "{}"), "ok")
		}
	})
	b.Run("thousand", func(b *testing.B) {
		calls := pooltest.Calls("noop", 1000)
		b.ReportAllocs()
		for b.Loop() {
			results, err := f.CallAll(f.Ctx, calls, pool.Options{})
			f.Must(err)
			pooltest.WantAll(b, results, "ok")
		}
	})
}

// BenchmarkCancel cancels 100,000 side effects of five seconds while 64 run. It fails if another begins.
func BenchmarkCancel(b *testing.B) {
	for _, latency := range []time.Duration{0, 50 * time.Millisecond} {
		b.Run(latency.String(), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				f := pooltest.NewFleet(b, protocol.Settings{Lease: 10 * time.Second})
				proxy := proxytest.Start(b, f.Server.URL)
				proxy.Far(latency)
				connect := func() *nats.Conn {
					conn := must(broker.Connect(f.Ctx, proxy.URL))
					b.Cleanup(conn.Close)
					return conn
				}
				pay := pooltest.NewProbe("pay", func(context.Context) error { time.Sleep(5 * time.Second); return nil })
				f.Register(pay.Tool)
				f.Must(f.PauseTool(f.Ctx, "pay"))
				pooltest.Start(b, connect(), worker.Config{Tools: []*tools.Tool{pay.Tool}})
				far := must(pool.Open(f.Ctx, connect(), pool.Config{}))
				b.Cleanup(far.Close)
				f.Queue(pool.Options{Run: "r"}, pooltest.Calls("pay", 100_000)...)
				f.Must(f.ResumeTool(f.Ctx, "pay"))
				pay.AwaitRuns(b, 64)
				b.StartTimer()
				ended := must(far.CancelRun(f.Ctx, "r"))
				b.StopTimer()
				if pay.WantRuns(b, 64); len(ended) != 100_000 {
					b.Errorf("%d calls were ended", len(ended))
				}
			}
		})
	}
}
