package pool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// mixedBatch is a batch with every kind of call, long enough to be read in bulk.
type mixedBatch struct {
	*pooltest.Fleet
	calls []protocol.ToolCall
	echo  *pooltest.Probe
	// records are its calls as they are read one by one.
	records []pool.Record
}

var mixedOptions = pool.Options{Run: "mixed", Scope: "acme", Detach: true}

func mixedKey(index int) protocol.Key { return protocol.NewKey(mixedOptions.Run, 0, index) }

func newMixedBatch(t *testing.T, f *pooltest.Fleet) *mixedBatch {
	b := &mixedBatch{Fleet: f, echo: pooltest.NewProbe("echo", nil, tools.ReadOnly())}
	stuck := pooltest.Blocker("stuck", tools.Concurrency(64))
	f.Serve(b.echo.Tool, stuck.Tool, pooltest.NewProbe("gated", nil, tools.Approval()).Tool,
		pooltest.NewProbe("ordered", nil, tools.Serial("{{call.scope}}")).Tool,
		pooltest.NewProbe("broken", func(context.Context) error { return errors.New("no") }).Tool)
	const period, periods = 50, 12
	for i := range period * periods {
		name := map[int]string{1: "gated", 2: "gated", 3: "gated", 4: "stuck", 5: "stuck", 6: "broken", 7: "invented", 8: "ordered"}[i%period]
		args := fmt.Sprintf(`{"n":%d}`, i)
		if i%200 == 109 {
			args = fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 300<<10))
		}
		if name == "" {
			name = "echo"
		}
		b.calls = append(b.calls, pooltest.ToolCall(name, args))
	}
	must(f.CallAll(f.Ctx, b.calls, mixedOptions))
	stuck.AwaitRuns(t, 2*periods)
	for i := 0; i < len(b.calls); i += period {
		f.Must(f.Approve(f.Ctx, mixedKey(i+1), pool.Approval{By: "ops", Args: json.RawMessage(`{"n":-1}`)}))
		held := must(f.Store().Calls.Get(f.Ctx, mixedKey(i+2)))
		must(f.Store().Calls.Copy(f.Ctx, held, *held))
		must(f.Cancel(f.Ctx, mixedKey(i+3)))
		f.Must(f.Store().Events.Carry(f.Ctx, must(f.Store().Calls.Get(f.Ctx, mixedKey(i+4)))))
		pooltest.Want(t, must(f.Cancel(f.Ctx, mixedKey(i+5))), "outcome_unknown")
		if i%(2*period) == 0 {
			f.Must(f.Resolve(f.Ctx, mixedKey(i+5), pool.Resolution{By: "ops", Happened: true}))
		}
	}
	for i := range b.calls {
		var life pool.Life
		pooltest.Eventually(t, "the call has gone as far as it will", func() bool {
			life = must(f.Life(f.Ctx, mixedKey(i)))
			return life.Status != protocol.StatusPending || i%period == 2 || i%period == 4
		})
		b.records = append(b.records, life.Record)
	}
	return b
}

func (b *mixedBatch) wantHistory(t *testing.T, p *pool.Pool, filter pool.Filter, keep func(pool.Record) bool) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(b.records), func(r pool.Record) bool { return keep != nil && !keep(r) })
	if filter.NewestFirst {
		slices.Reverse(want)
	}
	if got := must(gather(p.History(b.Ctx, filter))); !reflect.DeepEqual(got, want) { // cmp is slow on large bodies
		t.Errorf("%+v differs from the calls read one by one:\n%.3000s", filter, cmp.Diff(want, got))
	}
}

func (b *mixedBatch) wantAttach(t *testing.T) {
	t.Helper()
	runs := b.echo.Runs()
	for i, got := range must(b.CallAll(b.Ctx, b.calls, mixedOptions)) {
		if diff := cmp.Diff(b.records[i].Result, got); diff != "" {
			t.Fatalf("call %d differs when it is attached to:\n%.3000s", i, diff)
		}
	}
	b.echo.WantRuns(t, runs)
}

// countRequests returns how many requests the broker got on a subject during work.
func countRequests(t *testing.T, f *pooltest.Fleet, subject string, work func()) int {
	conn := f.Broker.Connect(t)
	sub := must(conn.SubscribeSync(subject))
	f.Must(conn.Flush())
	work()
	f.Must(conn.Flush())
	count, _, err := sub.Pending()
	f.Must(errors.Join(err, sub.Unsubscribe()))
	return count
}

const eventReads, newConsumers = "$JS.API.STREAM.MSG.GET.TOOLPOOL_default_EVENTS", "$JS.API.CONSUMER.CREATE.TOOLPOOL_default_EVENTS.>"

func TestBulkReadsAgreeWithSingleOnes(t *testing.T) {
	f := pooltest.NewFleet(t, longLease)
	b := newMixedBatch(t, f)
	if n := countRequests(t, f, newConsumers, func() { b.wantHistory(t, f.Pool, pool.Filter{}, nil) }); n == 0 {
		t.Error("a long history was read with no consumer")
	}
	if n := countRequests(t, f, newConsumers, func() { listed(f, pool.Filter{Limit: 20}) }); n > 0 {
		t.Errorf("a short history took %d consumers", n)
	}
	b.wantHistory(t, f.Pool, pool.Filter{NewestFirst: true}, nil)
	b.wantHistory(t, f.Pool, pool.Filter{Run: "mixed", Scope: "acme"}, nil)
	b.wantHistory(t, f.Pool, pool.Filter{Tool: "echo"}, func(r pool.Record) bool { return r.Name == "echo" })
	b.wantHistory(t, f.Pool, pool.Filter{Status: protocol.StatusError}, func(r pool.Record) bool { return r.Error != nil })
	if n := countRequests(t, f, eventReads, func() { b.wantAttach(t) }); n > len(b.calls)*3/4 {
		t.Errorf("attaching to %d calls asked for %d events one by one", len(b.calls), n)
	}

	t.Run("across a lost connection", func(t *testing.T) {
		_, proxy := f.Proxied()
		var pulls atomic.Int64
		proxy.Before(regexp.MustCompile(`CONSUMER\.MSG\.NEXT`), func() {
			if pulls.Add(1) == 1 {
				proxy.Cut()
				proxy.Heal()
			}
		})
		conn := must(nats.Connect(proxy.URL, nats.ReconnectWait(0)))
		defer conn.Close()
		p := must(pool.Open(f.Ctx, conn, pool.Config{}))
		defer p.Close()
		b.wantHistory(t, p, pool.Filter{}, nil)
		if conn.Stats().Reconnects == 0 {
			t.Error("the connection was never lost")
		}
	})

	t.Run("a repeat that differs late runs nothing", func(t *testing.T) {
		calls, runs := append(slices.Clone(b.calls), pooltest.ToolCall("echo", `{}`)), b.echo.Runs()
		calls[520] = pooltest.ToolCall("echo", `{"other":true}`)
		if results, err := f.CallAll(f.Ctx, calls, mixedOptions); !errors.Is(err, pool.ErrConflict) || len(results) != 520 {
			t.Errorf("got %d results and %v", len(results), err)
		}
		if _, err := f.Life(f.Ctx, mixedKey(len(b.calls))); !errors.Is(err, pool.ErrNotFound) {
			t.Errorf("the call after the conflict was stored: %v", err)
		}
		b.echo.WantRuns(t, runs)
	})

	t.Run("a longer repeat runs only the rest", func(t *testing.T) {
		runs := b.echo.Runs()
		results := must(f.CallAll(f.Ctx, append(slices.Clone(b.calls), pooltest.Calls("echo", 3)...), mixedOptions))
		for _, r := range results[len(b.calls):] {
			pooltest.Eventually(t, "a new call has run", func() bool { return must(f.Life(f.Ctx, r.Key)).Status == protocol.StatusOK })
		}
		b.echo.WantRuns(t, runs+3)
	})

	t.Run("a cancel ends exactly the pending calls", func(t *testing.T) {
		var want, got []protocol.Key
		for _, r := range b.records {
			if r.Status == protocol.StatusPending {
				want = append(want, r.Key)
			}
		}
		for _, r := range must(f.CancelRun(f.Ctx, "mixed")) {
			got = append(got, r.Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("it ended %v, want %v", got, want)
		}
	})
}

func TestBulkReadsNeedNoConsumer(t *testing.T) {
	broker := natstest.Start(t, natstest.Account(t, "max_consumers: 100"))
	f := pooltest.FleetOn(t, broker, longLease)
	b := newMixedBatch(t, f)
	broker.SetLimits(server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: -1, MaxStreams: -1, MaxConsumers: 1})
	must(f.JetStream().CreateConsumer(f.Ctx, "TOOLPOOL_default_EVENTS", jetstream.ConsumerConfig{Durable: "only"}))
	pulls := countRequests(t, f, "$JS.API.CONSUMER.MSG.NEXT.TOOLPOOL_default_EVENTS.*", func() {
		b.wantHistory(t, f.Pool, pool.Filter{}, nil)
		b.wantHistory(t, f.Pool, pool.Filter{NewestFirst: true}, nil)
		b.wantAttach(t)
	})
	if pulls > 0 {
		t.Error("the broker allowed a consumer after all")
	}
}

func TestASlowReaderGetsNoFalseResultOfACallThatIsRemoved(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	gone := must(f.CallAll(f.Ctx, pooltest.Calls("echo", 1500), pool.Options{Run: "gone"}))
	kept := must(f.CallAll(f.Ctx, pooltest.Calls("echo", 100), pool.Options{Run: "kept"}))
	want, counts := map[protocol.Key]protocol.Result{}, map[string]int{}
	for _, r := range slices.Concat(gone, kept) {
		want[r.Key] = r
	}
	for record, err := range f.History(f.Ctx, pool.Filter{}) {
		f.Must(err)
		if len(counts) == 0 {
			f.Must(f.Delete(f.Ctx, "gone"))
		}
		if diff := cmp.Diff(want[record.Key], record.Result); diff != "" {
			t.Fatalf("%s is listed twice, or with another result:\n%s", record.Key, diff)
		}
		delete(want, record.Key)
		counts[record.Key.Run()]++
	}
	if counts["kept"] != len(kept) {
		t.Errorf("the history has %v", counts)
	}
}
