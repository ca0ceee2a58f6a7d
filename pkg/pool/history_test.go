package pool_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/internal/input/callfile"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func gather[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

func listed(f *pooltest.Fleet, filter pool.Filter) (keys []protocol.Key) {
	records, err := gather(f.History(f.Ctx, filter))
	f.Must(err)
	for _, r := range records {
		keys = append(keys, r.Key)
	}
	return keys
}

func wantListed(t *testing.T, f *pooltest.Fleet, filter pool.Filter, want ...protocol.Key) {
	t.Helper()
	if got := listed(f, filter); !slices.Equal(got, want) {
		t.Errorf("%+v lists %v, want %v", filter, got, want)
	}
}

// It is not parallel: on a busy machine, its thousands of reads need the whole process to end in time.
func TestEveryFilterAgreesWithAPlainList(t *testing.T) {
	f, random := pooltest.NewFleet(t, longLease), rand.New(rand.NewPCG(1, 2))
	f.Serve(pooltest.NewProbe("echo", nil).Tool, pooltest.NewProbe("gated", nil, tools.Approval()).Tool,
		pooltest.NewProbe("broken", func(context.Context) error { return errors.New("no") }).Tool)
	var all []protocol.Result
	for _, run := range []string{"a", "b", "c"} {
		calls := make([]protocol.ToolCall, 120)
		for i := range calls {
			name := []string{"echo", "echo", "echo", "echo", "broken", "gated", "invented"}[random.IntN(7)]
			calls[i] = pooltest.ToolCall(name, []string{`{}`, `{}`, `{}`, `[]`}[random.IntN(4)]) // [] is refused
		}
		all = append(all, must(f.CallAll(f.Ctx, calls, pool.Options{Run: run}))...)
	}
	records := must(gather(f.History(f.Ctx, pool.Filter{})))
	outcomes := []pool.Filter{{}, {}, {Status: "ok"}, {Status: "error"}, {Status: "pending"}, {State: "held"}, {Kind: "invalid_args"}}
	for range 30 {
		filter := outcomes[random.IntN(len(outcomes))]
		filter.Run, filter.Tool = []string{"", "", "b"}[random.IntN(3)], []string{"", "echo", "gated"}[random.IntN(3)]
		filter.Limit, filter.NewestFirst = []int{0, 1, 70}[random.IntN(3)], random.IntN(2) == 0
		from, to := 0, len(all)
		switch random.IntN(3) {
		case 0:
			from, to = 120, 240
			filter.Since, filter.Until = records[from].Submitted, records[to].Submitted
		case 1:
			to = random.IntN(len(all))
			filter.Before = all[to].Key
		}
		var want []protocol.Key
		for _, r := range all[from:to] {
			is := func(wanted, got string) bool { return wanted == "" || wanted == got }
			if is(filter.Run, r.Key.Run()) && is(filter.Tool, r.Name) && is(string(filter.Status), string(r.Status)) &&
				is(string(filter.State)+string(filter.Kind), pooltest.Outcome(r)) {
				want = append(want, r.Key)
			}
		}
		if filter.Limit > 0 {
			want = want[max(len(want)-filter.Limit, 0):]
		}
		if filter.NewestFirst {
			slices.Reverse(want)
		}
		wantListed(t, f, filter, want...)
	}
	wantListed(t, f, pool.Filter{Keys: []protocol.Key{"c.0.1", "a.0.10", "a.0.9", "c.0.1"}}, "a.0.9", "a.0.10", "c.0.1")
	wantListed(t, f, pool.Filter{Since: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)})
	wantListed(t, f, pool.Filter{Since: time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC), Limit: 1}, "c.0.119")
}

func TestACallWithCopiesIsListedOnceWithItsFinalArguments(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("gated", nil, tools.Approval()).Tool, pooltest.NewProbe("echo", nil).Tool)
	results := f.Queue(pool.Options{Run: "r", WaitForApproval: true}, pooltest.ToolCall("gated", `{"n":1}`), pooltest.ToolCall("echo", `{}`))
	held := must(f.Store().Calls.Get(f.Ctx, "r.0.0"))
	must(f.Store().Calls.Copy(f.Ctx, held, *held)) // as a janitor does that dies before it trims
	wantListed(t, f, pool.Filter{State: protocol.StateHeld}, "r.0.0")
	f.Must(f.Approve(f.Ctx, "r.0.0", pool.Approval{By: "ops", Args: json.RawMessage(`{"n":2}`)}))
	results()
	wantListed(t, f, pool.Filter{}, "r.0.0", "r.0.1")
	wantListed(t, f, pool.Filter{NewestFirst: true}, "r.0.1", "r.0.0")
	wantListed(t, f, pool.Filter{Before: "r.0.0"})
	life := must(f.Life(f.Ctx, "r.0.0"))
	if first := must(gather(f.History(f.Ctx, pool.Filter{})))[0]; string(first.Args) != `{"n":2}` || !cmp.Equal(first, life.Record) {
		t.Errorf("the list has %+v, and the life %+v", first, life.Record)
	}
	if string(life.Asked) != `{"n":1}` || len(life.Events) != 3 || life.Events[0].By != "ops" {
		t.Errorf("the life is %+v", life)
	}
}

func TestAnOverdueCallIsNotListedAsPending(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("later", nil, tools.OnDemand()).Tool)
	f.Queue(pool.Options{Run: "r", Deadline: 50 * time.Millisecond}, pooltest.ToolCall("later", `{}`))
	pooltest.Eventually(t, "it is a timeout", func() bool { return len(listed(f, pool.Filter{Kind: protocol.KindTimeout})) == 1 })
}

func TestAnExportIsACallFile(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	calls := []protocol.ToolCall{
		pooltest.ToolCall("echo", `{"n":9007199254740993}`), pooltest.ToolCall("echo", argsOfSize(600<<10)),
		pooltest.ToolCall("no such.tool", `{}`), {Name: "echo", Args: protocol.ArgsFromText(`{"cut": "sho`)},
	}
	results := must(f.CallAll(f.Ctx, calls, pool.Options{Scope: "acme", Meta: map[string]string{"user": "u1"}}))
	var export bytes.Buffer
	for _, record := range must(gather(f.History(f.Ctx, pool.Filter{}))) {
		f.Must(json.NewEncoder(&export).Encode(record))
	}
	var want []callfile.Entry
	for i, call := range calls {
		want = append(want, callfile.Entry{ToolCall: call, Scope: "acme", Meta: map[string]string{"user": "u1"}, Line: i + 1, Recorded: &results[i]})
	}
	if got := must(gather(callfile.Read(&export, 4<<20))); !reflect.DeepEqual(want, got) {
		t.Errorf("%.2000s", cmp.Diff(want, got))
	}
}

func TestHistorySaysWhatIsWrongOrMissing(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	wantListed(t, f, pool.Filter{Limit: 5})
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	f.Do("echo", `{}`, pool.Options{Run: "r"})
	for text, filter := range map[string]pool.Filter{
		"ok error pending": {Status: "failed"}, "rate_limited": {Kind: "slow"}, "only an error": {Status: "ok", Kind: "timeout"},
		"run id": {Run: "*"}, "tool name": {Tool: ">"}, "not a call's key": {Keys: []protocol.Key{"r.*.0"}}, "negative": {Limit: -1},
		"before until": {Since: time.Now(), Until: time.Now().Add(-time.Hour)},
	} {
		wantError(t, errOf(gather(f.History(f.Ctx, filter))), pool.ErrInvalid, text)
	}
	for text, filter := range map[string]pool.Filter{
		"mistyped": {Run: "x"}, "the tools are echo": {Tool: "ech"}, "run r has no call": {Keys: []protocol.Key{"r.0.0", "r.0.1"}},
	} {
		wantError(t, errOf(gather(f.History(f.Ctx, filter))), pool.ErrNotFound, text)
	}
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "it is trimmed", func() bool { return must(f.Info(f.Ctx)).Calls == 0 })
	wantError(t, errOf(f.Life(f.Ctx, "r.0.0")), pool.ErrNotFound, "has been trimmed")
}

func TestFollowYieldsEachCallOnceAsItFinishes(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	slow := pooltest.Blocker("slow")
	f.Serve(slow.Tool, pooltest.NewProbe("echo", nil).Tool, pooltest.NewProbe("gated", nil, tools.Approval()).Tool)
	slowResults := f.Queue(pool.Options{Run: "slow"}, pooltest.ToolCall("slow", `{}`))
	f.Do("echo", `{}`, pool.Options{Run: "old"})
	f.Do("gated", `{}`, pool.Options{Run: "held1"})
	finished, stop := iter.Pull2(f.Follow(f.Ctx, pool.Filter{}))
	defer stop()
	held, stop := iter.Pull2(f.Follow(f.Ctx, pool.Filter{State: protocol.StateHeld}))
	defer stop()
	want := func(next func() (pool.Record, error, bool), key protocol.Key) {
		t.Helper()
		if r, err, _ := next(); r.Key != key {
			t.Fatalf("got %q and %v, want %s", r.Key, err, key)
		}
	}
	want(finished, "old.0.0")
	want(held, "held1.0.0")
	slow.Release()
	slowResults()
	f.Do("gated", `{}`, pool.Options{Run: "held2"})
	f.Do("invented", `{}`, pool.Options{Run: "new"})
	want(finished, "slow.0.0")
	want(finished, "new.0.0")
	want(held, "held2.0.0")
	for i := range 2 {
		run := fmt.Sprint("later", i)
		f.Do("echo", `{}`, pool.Options{Run: run})
		want(finished, protocol.NewKey(run, 0, 0))
	}
}
