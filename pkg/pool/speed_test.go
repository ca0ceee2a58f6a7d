package pool_test

import (
	"context"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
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
