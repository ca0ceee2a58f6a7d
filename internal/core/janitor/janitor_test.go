package janitor_test

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// quiet returns a fleet whose only janitor is the test, and a store for it. Its tool has no worker.
func quiet(t *testing.T, settings protocol.Settings, submit func(*pooltest.Fleet)) (*pooltest.Fleet, *store.Store) {
	t.Helper()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("pay", nil).Tool)
	submit(f)
	f.Close()
	st, err := store.Open(f.Ctx, f.Broker.Connect(t), "", 0)
	f.Must(err)
	t.Cleanup(st.Close)
	f.Must(st.Config.Change(f.Ctx, settings.Over(st.Settings())))
	return f, st
}

func oneCall(f *pooltest.Fleet) { f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("pay", `{}`)) }

func TestAStalledMoveNeverLeavesACallWithoutItsEvents(t *testing.T) {
	t.Parallel()
	f, st := quiet(t, protocol.Settings{}, oneCall)
	f.Must(janitor.Pass(f.Ctx, st, 0))
	c, err := st.Calls.Get(f.Ctx, "r.0.0")
	f.Must(err)

	// One janitor sets out to move the call. Before it does, the call ends and another makes a pass.
	catalog, err := st.Config.Read(f.Ctx)
	f.Must(err)
	upkeep := catalog.Upkeep
	upkeep.Moving = c.Seq
	f.Must(st.Retention.SaveUpkeep(f.Ctx, &upkeep))
	finished, err := st.End(f.Ctx, c, protocol.Errorf(protocol.KindCancelled, "no"))
	f.Must(err)
	f.Must(janitor.Pass(f.Ctx, st, 0))
	moved, err := st.Calls.Copy(f.Ctx, c, *c)
	f.Must(err)

	catalog, err = st.Config.Read(f.Ctx)
	f.Must(err)
	for _, cut := range catalog.Upkeep.Checkpoints {
		if cut.Events >= finished.Seq && cut.Calls < moved.Seq {
			t.Errorf("a cut at %+v would keep the call and drop its result", cut)
		}
	}
	f.Must(st.Config.Change(f.Ctx, protocol.Settings{Retention: pooltest.Lease}.Over(st.Settings())))
	pooltest.Eventually(t, "trimming goes on", func() bool {
		f.Must(janitor.Pass(f.Ctx, st, 0))
		extent, err := st.Retention.Extent(f.Ctx)
		return err == nil && extent.Bytes == 0
	})
}

func TestTheWaitForAWorkerCountsOnlyWhileAJanitorWatches(t *testing.T) {
	t.Parallel()
	f, st := quiet(t, protocol.Settings{WorkerWait: 4 * pooltest.Lease}, oneCall)
	c, err := st.Calls.Get(f.Ctx, "r.0.0")
	f.Must(err)
	endedByAPass := func() bool {
		f.Must(janitor.Pass(f.Ctx, st, 0))
		last, err := st.Events.Last(f.Ctx, c)
		f.Must(err)
		return last.Finished()
	}
	f.Must(janitor.Pass(f.Ctx, st, 0))
	time.Sleep(5 * pooltest.Lease)
	if endedByAPass() {
		t.Fatal("the call ended as soon as the pool was opened again")
	}
	pooltest.Eventually(t, "the call ends", endedByAPass)
}
