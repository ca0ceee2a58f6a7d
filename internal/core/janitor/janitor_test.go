package janitor_test

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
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

func TestAStalledMoveOfTheFirstReleaseNeverLeavesACallWithoutItsEvents(t *testing.T) {
	t.Parallel()
	f, st := quiet(t, protocol.Settings{}, oneCall)
	c, err := st.Calls.Get(f.Ctx, "r.0.0")
	f.Must(err)

	// Its janitor sets out to move the call, which ends long before it does.
	catalog, err := st.Config.Read(f.Ctx)
	f.Must(err)
	upkeep := catalog.Upkeep
	upkeep.Moving = c.Seq
	f.Must(st.Retention.SaveUpkeep(f.Ctx, &upkeep))
	_, err = st.End(f.Ctx, c, protocol.Errorf(protocol.KindCancelled, "no"))
	f.Must(err)
	time.Sleep(pooltest.Lease)
	_, err = st.Calls.Copy(f.Ctx, c, *c)
	f.Must(err)

	f.Must(st.Config.Change(f.Ctx, protocol.Settings{Retention: pooltest.Lease}.Over(st.Settings())))
	f.Must(janitor.Pass(f.Ctx, st, 0))
	if extent, err := st.Retention.Extent(f.Ctx); err != nil || extent.Bytes != 0 {
		t.Errorf("got %+v and %v, want the copy gone with its result", extent, err)
	}
}

func TestOneOfTwoFarJanitorsFinishesItsPass(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: 2 * time.Second})
	var many []*tools.Tool
	for n := range 100 {
		many = append(many, pooltest.NewProbe(fmt.Sprint("tool", n), nil, tools.OnDemand()).Tool)
	}
	f.Register(many...)
	f.Queue(pool.Options{}, pooltest.Calls("tool0", 60)...) // read one by one, these alone take over a lease
	f.Do("tool99", `{}`, pool.Options{Run: "overdue", Detach: true, Deadline: time.Second})
	f.Do("unknown", `{}`)
	f.Close()
	st, err := store.Open(f.Ctx, f.Broker.Connect(t), "", 0)
	f.Must(err)
	t.Cleanup(st.Close)
	for range 2 {
		proxy := proxytest.Start(t, f.Server.URL)
		proxy.Far(20 * time.Millisecond)
		conn, err := broker.Connect(f.Ctx, proxy.URL)
		f.Must(err)
		t.Cleanup(conn.Close)
		p, err := pool.Open(f.Ctx, conn, pool.Config{})
		f.Must(err)
		t.Cleanup(p.Close)
	}
	pooltest.Eventually(t, "a pass has got to its end", func() bool {
		catalog, err := st.Config.Read(f.Ctx)
		return err == nil && catalog.Upkeep.Floors["tool99"] > 60 && catalog.Upkeep.RefusedFloor > 60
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

func TestClaimsOnIDsLapseAndDoNotKeepAPoolCrowded(t *testing.T) {
	t.Parallel()
	const budget = 256 << 10
	f, st := quiet(t, protocol.Settings{MaxBytes: budget}, oneCall)
	f.Must(janitor.Pass(f.Ctx, st, 0)) // the next expiry is then far off
	crowded := func() bool {
		extent, err := st.Retention.Extent(f.Ctx)
		f.Must(err)
		return janitor.Pressure(extent, budget) >= janitor.Crowded
	}
	claim := func(id string, long bool) bool {
		claimed, err := st.Runs.ClaimID(f.Ctx, id, long)
		f.Must(err)
		return claimed
	}
	n := 0
	for ; !crowded(); n++ {
		claim(fmt.Sprint("id", n), true)
	}
	pooltest.Eventually(t, "the newest claim lapses", func() bool { return claim(fmt.Sprint("id", n-1), false) })
	f.Must(janitor.Pass(f.Ctx, st, 0))
	if crowded() {
		t.Error("the pool is still crowded")
	}
}
