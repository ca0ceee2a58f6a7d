package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// plant stores a message as another release would.
func plant(f *pooltest.Fleet, subject, body string) {
	_, err := f.JetStream().Publish(f.Ctx, "toolpool.default."+subject, []byte(body))
	f.Must(err)
}

// lastBody returns the last message on a subject, or "".
func lastBody(f *pooltest.Fleet, stream, subject string) string {
	s, err := f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_"+stream)
	f.Must(err)
	msg, err := s.GetLastMsgForSubject(f.Ctx, "toolpool.default."+subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return ""
	}
	f.Must(err)
	return string(msg.Data)
}

func plantedCall(run, more string) string {
	return fmt.Sprintf(`{"v":2,"key":"%s.0.0","name":"pay","args":{},"nonce":"n","deadline_ns":3600000000000%s}`, run, more)
}

func wantFormat(t *testing.T, f *pooltest.Fleet, run string, format int) {
	t.Helper()
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Run: run}), "ok")
	for stream, subject := range map[string]string{"CONFIG": "settings", "CALLS": "call.ready.pay." + run + ".0.0", "EVENTS": "event." + run + ".0.0"} {
		if body := lastBody(f, stream, subject); !strings.HasPrefix(body, fmt.Sprintf(`{"v":%d,`, format)) {
			t.Errorf("%s is %s, want format %d", subject, body, format)
		}
	}
}

func formatOneFleet(t *testing.T) *pooltest.Fleet {
	f := pooltest.NewFleet(t)
	plant(f, "settings", strings.Replace(lastBody(f, "CONFIG", "settings"), `"v":2`, `"v":1,"later":7`, 1))
	pooltest.Eventually(t, "the pool has read its settings", func() bool { return f.Store().Known().Format == 1 })
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	return f
}

func TestAPoolKeepsItsFormatUntilItIsUpgraded(t *testing.T) {
	t.Parallel()
	f := formatOneFleet(t)
	f.Must(f.Store().Config.Change(f.Ctx, protocol.Settings{MaxBodyBytes: 1 << 20}))
	wantFormat(t, f, "before", 1)

	pooltest.Eventually(t, "the old worker stands in the way", func() bool {
		plant(f, "worker.old", `{"v":1,"worker":{"id":"old"}}`)
		return says(f.Upgrade(f.Ctx), "worker old")
	})
	plant(f, "worker.old", `{"v":1}`)
	f.Must(f.Upgrade(f.Ctx))
	wantFormat(t, f, "after", 2)
	pooltest.Eventually(t, "an old worker that wakes up serves nothing", func() bool {
		plant(f, "worker.old", `{"v":1,"worker":{"id":"old","tools":{"mail":{"total":1}}}}`)
		roster, err := f.Store().Presence.Roster(f.Ctx, 0)
		return err == nil && roster.Serving("mail") == 0 && strings.Contains(roster.Workers["old"].Unavailable["mail"], "earlier release")
	})
	if settings := lastBody(f, "CONFIG", "settings"); !strings.Contains(settings, `"later":7`) {
		t.Errorf("the settings have lost a field: %s", settings)
	}
}

func TestALostPoolIsMadeAgainAtItsFormat(t *testing.T) {
	t.Parallel()
	f := formatOneFleet(t)
	f.Must(f.JetStream().DeleteStream(f.Ctx, "TOOLPOOL_default_CONFIG"))
	pooltest.Eventually(t, "the pool is back", func() bool {
		_, err := f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_CONFIG")
		return err == nil && lastBody(f, "CONFIG", "settings") != ""
	})
	if settings := lastBody(f, "CONFIG", "settings"); !strings.HasPrefix(settings, `{"v":1,`) {
		t.Errorf("got the settings %s, want format 1", settings)
	}
}

func TestAnUnknownEventIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Register(pay.Tool)
	const event = `{"v":2,"type":"suspended","nonce":"n","try":1}`
	plant(f, "event.r.0.0", event)
	plant(f, "call.ready.pay.r.0.0", plantedCall("r", ""))
	f.Serve(pay.Tool)
	pooltest.Eventually(t, "the worker has handed it back twice", func() bool {
		queue, err := f.JetStream().Consumer(f.Ctx, "TOOLPOOL_default_CALLS", "pay")
		return err == nil && queue.CachedInfo().Delivered.Consumer > 2
	})
	if _, err := f.Cancel(f.Ctx, "r.0.0"); !says(err, "upgrade") {
		t.Errorf("cancelling gave %v, want advice to upgrade", err)
	}
	pay.WantRuns(t, 0)
	if last := lastBody(f, "EVENTS", "event.r.0.0"); last != event {
		t.Errorf("the log now ends with %s", last)
	}
}

func TestACallInAnUnknownLaneIsKeptUntilItEnds(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Retention: pooltest.Lease})
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	st := f.Store()
	gone := func(run string) func() bool {
		return func() bool { return lastBody(f, "CALLS", "call.*.pay."+run+".0.0") == "" }
	}
	awaitPasses := func() {
		from := st.Now()
		pooltest.Eventually(t, "what is stored is long past the retention", func() bool {
			catalog, err := st.Config.Read(f.Ctx)
			return err == nil && catalog.Upkeep.Time.Sub(from) > 4*pooltest.Lease
		})
	}
	plant(f, "call.parked.pay.parked.0.0", plantedCall("parked", ""))
	f.Do("pay", `{}`, pool.Options{Run: "later"})
	awaitPasses()
	if gone("parked")() {
		t.Fatal("the unfinished call was trimmed")
	}
	plant(f, "event.parked.0.0", `{"v":2,"type":"finished","nonce":"n","result":{"status":"ok"}}`)
	pooltest.Eventually(t, "it is trimmed", gone("parked"))
	pooltest.Eventually(t, "the later call is trimmed", gone("later"))
}

func TestARunningCallHoldsBackNoTrimAtFormatOne(t *testing.T) {
	t.Parallel()
	f, slow := formatOneFleet(t), pooltest.Blocker("slow")
	f.Serve(slow.Tool)
	results := f.Background(pool.Options{}, pooltest.ToolCall("slow", `{}`))
	slow.AwaitRuns(t, 1)
	f.Do("pay", `{}`, pool.Options{Run: "later"})
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "the later call's events are trimmed", func() bool { return lastBody(f, "EVENTS", "event.later.0.0") == "" })
	if last := lastBody(f, "EVENTS", "event.>"); !strings.Contains(last, "started") || strings.Contains(last, "carried") {
		t.Errorf("the running call's log ends with %q, want it as it was", last)
	}
	slow.Release()
	pooltest.WantAll(t, results(), "ok")
}

func TestACopyKeepsUnknownFields(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("pay", nil, tools.Approval()).Tool)
	plant(f, "call.held.pay.r.0.0", plantedCall("r", `,"approval_wait_ns":3600000000000,"later":{"n":9007199254740993}`))
	f.Must(f.Approve(f.Ctx, "r.0.0", pool.Approval{}))
	var ready struct{ Later json.RawMessage }
	f.Must(json.Unmarshal([]byte(lastBody(f, "CALLS", "call.ready.pay.r.0.0")), &ready))
	if string(ready.Later) != `{"n":9007199254740993}` {
		t.Errorf("the copy has %s", ready.Later)
	}
}

func TestReadingHistoryWritesNothing(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("pay", nil).Tool)
	f.Close()
	st, err := store.Open(f.Ctx, f.Broker.Connect(t), "", 0)
	f.Must(err)
	defer st.Close()
	plant(f, "call.ready.pay.r.0.0", strings.Replace(plantedCall("r", ""), "3600000000000", "1", 1))
	entry, err := history.Reader{Store: st}.Get(f.Ctx, "r.0.0")
	f.Must(err)
	if entry.Last.Finished() {
		t.Errorf("got %+v, want a call that nobody has ended", entry.Last)
	}
	if last := lastBody(f, "EVENTS", "event.r.0.0"); last != "" {
		t.Errorf("reading wrote %s", last)
	}
	f.Must(janitor.Pass(f.Ctx, st, 0))
	if last := lastBody(f, "EVENTS", "event.r.0.0"); !strings.Contains(last, "timeout") {
		t.Errorf("the janitor wrote %q, want the overdue call's result", last)
	}
}
