package pool_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// warnings returns options that send each warning to the channel.
func warnings() (pool.Options, <-chan string) {
	heard := make(chan string, 8)
	return pool.Options{OnUpdate: func(u protocol.Update) {
		if u.Warning != "" {
			heard <- u.Warning
		}
	}}, heard
}

func TestEachTryIsToldOnceThoughTheCallIsAlsoPolled(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("busy", func(context.Context) error { return tools.NoEffect(errors.New("busy")) },
		tools.Retry(protocol.RetryPolicy{Attempts: 2, Delay: 2 * pooltest.Lease})).Tool)
	var told []string
	f.Do("busy", `{}`, pool.Options{OnUpdate: func(u protocol.Update) {
		if u.Try == 1 {
			told = append(told, string(u.State))
		}
	}})
	if got := strings.Join(told, " "); got != "running retrying" {
		t.Errorf("heard of the first try: %s", got)
	}
}

func TestACallWithNoLiveWorkerWarnsAndEndsUnlessOnDemand(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{WorkerWait: time.Second})
	gone, later := pooltest.NewProbe("gone", nil), pooltest.NewProbe("later", nil, tools.OnDemand())
	f.Register(gone.Tool, later.Tool)
	if offered := must(f.Specs(f.Ctx)); len(offered) != 1 || offered[0].Name != "later" {
		t.Errorf("models are offered %+v", offered)
	}
	patient := f.Background(pool.Options{}, pooltest.ToolCall("later", `{}`))
	detached := f.Do("gone", `{}`, pool.Options{Detach: true}).Key
	opts, heard := warnings()
	pooltest.Want(t, f.Do("gone", `{}`, opts), "unavailable", "no worker has served it for 1s")
	pooltest.Eventually(t, "the janitor ends the one that nobody waits for", func() bool { return len(f.Events(detached)) == 1 })
	if len(heard) != 1 || !strings.Contains(<-heard, "no live worker serves gone") {
		t.Error("want one warning that names the tool")
	}
	f.Serve(gone.Tool, later.Tool)
	pooltest.WantAll(t, patient(), "ok")
	f.AwaitIdle()
	gone.WantRuns(t, 0)
}

func TestAPauseOutlastsNewWorkersAndSettings(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil, tools.Concurrency(5))
	f.Serve(pay.Tool)
	f.Must(f.PauseTool(f.Ctx, "pay"))
	opts, heard := warnings()
	results := f.Background(opts, pooltest.Calls("pay", 3)...)
	for !strings.Contains(<-heard, "pay is paused") {
	}
	f.Must(f.Configure(f.Ctx, protocol.Settings{Lease: 2 * time.Second}))
	f.Serve(pay.With(tools.FleetConcurrency(9)))
	pooltest.Eventually(t, "the tool is listed as it stands", func() bool {
		info := must(f.Tools(f.Ctx))[0]
		return info.Paused && info.Backlog == 3 && info.OldestWaitMS > 0 && info.Workers == 2 && info.Slots == 10
	})
	pay.WantRuns(t, 0)
	f.Must(f.ResumeTool(f.Ctx, "pay"))
	pooltest.WantAll(t, results(), "ok")
	wantError(t, f.PauseTool(f.Ctx, "pya"), pool.ErrNotFound, "the tools are pay")
}

func TestRemovingAToolEndsItsCallsAndKeepsItsHistory(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	w := f.Serve(pay.Tool)
	f.Do("pay", `{}`, pool.Options{Run: "early"})
	pooltest.Eventually(t, "the worker is listed", func() bool { return len(must(f.Workers(f.Ctx))) == 1 })
	wantError(t, f.RemoveTool(f.Ctx, "pay"), pool.ErrConflict, "live workers")
	f.Must(w.Stop())
	results := f.Queue(pool.Options{}, pooltest.Calls("pay", 3)...)
	f.Must(f.RemoveTool(f.Ctx, "pay"))
	pooltest.Want(t, results()[2], "unavailable", "removed")
	pooltest.Want(t, f.Do("pay", `{}`), "unknown_tool")
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Run: "early"}), "ok")
	f.Serve(pay.Tool)
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	pay.WantRuns(t, 2)
}

func TestDetachedCallsWithNoLiveWorkerAreNotReadBack(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: time.Minute})
	f.Register(pooltest.NewProbe("gone", nil).Tool, pooltest.NewProbe("lost", nil).Tool)
	conn := f.Broker.Connect(t)
	p := must(pool.Open(f.Ctx, conn, pool.Config{}))
	defer p.Close()
	calls := slices.Repeat([]protocol.ToolCall{pooltest.ToolCall("gone", `{}`), pooltest.ToolCall("lost", `{}`)}, 250)
	opts, heard := warnings()
	opts.Detach = true
	before := conn.Stats().OutMsgs
	pooltest.WantAll(t, must(p.CallAll(f.Ctx, calls, opts)), "queued")
	if sent := int(conn.Stats().OutMsgs - before); sent > 2*len(calls) {
		t.Errorf("%d calls took %d messages", len(calls), sent)
	}
	if len(heard) != 2 {
		t.Errorf("got %d warnings, want one for each tool", len(heard))
	}
}
