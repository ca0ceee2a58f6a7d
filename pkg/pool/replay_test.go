package pool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

var (
	// longLease keeps a worker live, and the janitor asleep, on a busy machine.
	longLease = protocol.Settings{Lease: time.Minute}
	failures  = pool.Filter{Status: protocol.StatusError}
	writes    = pool.ReplayOptions{AllowWrites: true}
)

func byKey(keys ...protocol.Key) pool.Filter { return pool.Filter{Keys: keys} }

// wantReplay expects, for each match, why it was skipped or else the outcome of its replay.
func wantReplay(t *testing.T, f *pooltest.Fleet, filter pool.Filter, opts pool.ReplayOptions, want ...string) []pool.Replayed {
	t.Helper()
	all, err := gather(f.Replay(f.Ctx, filter, opts))
	wantReplayed(t, all, err, want...)
	return all
}

func wantReplayed(t *testing.T, all []pool.Replayed, err error, want ...string) {
	t.Helper()
	var got []string
	for _, r := range all {
		got = append(got, string(r.Skipped)+pooltest.Outcome(r.Replay.Result))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("the replay gave %q and %v, want %q", got, err, want)
	}
}

// failing returns a tool of one try, and a way to choose its kind of error, or none.
func failing(name string, opts ...tools.Option) (*pooltest.Probe, func(protocol.Kind)) {
	var kind atomic.Value
	kind.Store(protocol.KindFailed)
	probe := pooltest.NewProbe(name, func(context.Context) error {
		if kind := kind.Load().(protocol.Kind); kind != "" {
			return protocol.Errorf(kind, "as the test wants")
		}
		return nil
	}, append(opts, tools.Retry(protocol.RetryPolicy{Attempts: 1}))...)
	return probe, func(k protocol.Kind) { kind.Store(k) }
}

func TestAReplayKeepsEachCallsOwnLabelsAndGoesPastTheCache(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	whoami := tools.New("whoami", "Say who asks.", func(ctx context.Context, _ struct{}) (string, error) {
		return fmt.Sprint(tools.CallFrom(ctx).Scope, tools.CallFrom(ctx).Meta), nil
	}, tools.ReadOnly(), tools.Cache(time.Hour))
	pay := pooltest.NewProbe("pay", nil, tools.Idempotent())
	f.Serve(whoami, pay.Tool)
	for _, opts := range []pool.Options{{Scope: "a", Meta: map[string]string{"user": "u"}}, {}, {Scope: "b"}} {
		f.Do("whoami", `{}`, opts)
		f.Do("pay", `{}`, opts)
	}
	before := must(gather(f.History(f.Ctx, pool.Filter{})))
	wantReplay(t, f, pool.Filter{}, pool.ReplayOptions{DryRun: true}, slices.Repeat([]string{"", "writes"}, 3)...)
	for window := range 3 { // a later replay picks neither its own calls nor an earlier one's
		for _, r := range wantReplay(t, f, pool.Filter{}, pool.ReplayOptions{Window: window}, slices.Repeat([]string{"ok", "writes"}, 3)...) {
			if r.Skipped != "" {
				continue
			}
			if stored := must(f.Life(f.Ctx, r.Replay.Key)); stored.Content != r.Original.Content || stored.Attempts != 1 || stored.ReplayOf != r.Original.Key {
				t.Errorf("%+v is replayed as %+v", r.Original, stored.Record)
			}
		}
	}
	pay.WantRuns(t, 3)
	after := must(gather(f.History(f.Ctx, pool.Filter{})))
	if diff := cmp.Diff(before, after[:6]); diff != "" || len(after) != 15 {
		t.Errorf("there are %d calls, and the originals differ: %s", len(after), diff)
	}
}

func TestRecoveryRunsAChainOnceUntilItSucceeds(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]tools.Option{"side effects": nil, "read-only": {tools.ReadOnly()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := pooltest.NewFleet(t, longLease)
			refund, fail := failing("refund", opts...)
			f.Serve(refund.Tool)
			original := f.Do("refund", `{}`).Key
			first := wantReplay(t, f, failures, writes, "failed")[0].Replay.Key
			second := wantReplay(t, f, failures, writes, "failed", "duplicate")[0].Replay.Key
			fail("")
			wantReplay(t, f, pool.Filter{Run: first.Run()}, writes, "ok") // a replay's replay
			wantReplay(t, f, failures, writes, "recovered", "recovered", "recovered")
			wantReplay(t, f, pool.Filter{Run: second.Run(), Status: "error"}, writes, "recovered") // its sibling
			refund.WantRuns(t, 4)
			wantReplay(t, f, byKey(original), writes, "ok")
		})
	}
}

func TestWhatMayHaveActedIsReplayedOnlyByKey(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	refund, fail := failing("refund")
	f.Serve(refund.Tool)
	var keys []protocol.Key
	for _, kind := range []protocol.Kind{protocol.KindOutcomeUnknown, protocol.KindDenied, protocol.KindCancelled, protocol.KindBadOutput} {
		fail(kind)
		keys = append(keys, f.Do("refund", `{}`).Key)
	}
	wantReplay(t, f, failures, writes, slices.Repeat([]string{"needs_key"}, 4)...)
	wantReplay(t, f, byKey(keys[0]), pool.ReplayOptions{}, "writes")
	wantError(t, errOf(gather(f.Replay(f.Ctx, byKey(keys[0], "z.0.0"), writes))), pool.ErrNotFound, "z.0.0")
	refund.WantRuns(t, 4)

	fail(protocol.KindFailed)
	failed := pool.Filter{Kind: protocol.KindFailed}
	wantReplay(t, f, byKey(keys[0]), writes, "failed")
	f.Do("refund", `{}`)
	fail(protocol.KindOutcomeUnknown)
	wantReplay(t, f, failed, writes, "unsettled", "outcome_unknown")
	wantReplay(t, f, failed, writes, "unsettled", "unsettled")
}

func TestAReplayNeedsAFreshApproval(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	refund, _ := failing("refund", tools.Approval())
	f.Serve(refund.Tool)
	results := f.Queue(pool.Options{Run: "r", WaitForApproval: true}, pooltest.ToolCall("refund", `{}`))
	wantReplay(t, f, byKey("r.0.0"), writes, "pending")
	f.Must(f.Approve(f.Ctx, "r.0.0", pool.Approval{}))
	results()
	wantReplay(t, f, failures, writes, "held")
	wantReplay(t, f, failures, writes, "unsettled")
	refund.WantRuns(t, 1)
}

func TestARunIDUsedAgainStartsANewChain(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t) // a delete waits for a lease
	refund, fail := failing("refund", tools.OnDemand())
	f.Serve(refund.Tool)
	for range 2 {
		fail(protocol.KindFailed)
		f.Do("refund", `{}`, pool.Options{Run: "r"})
		fail("")
		wantReplay(t, f, failures, writes, "ok")
		f.Must(f.Delete(f.Ctx, "r"))
	}
}

func TestAnotherPoolAndRecordsKeepTheRules(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	refund, fail := failing("refund")
	f.Serve(refund.Tool, pooltest.NewProbe("dropped", nil, tools.ReadOnly()).Tool)
	relabelled := pooltest.NewProbe("refund", nil, tools.ReadOnly(), tools.OnDemand())
	f.Start(worker.Config{Pool: "staging", Tools: []*tools.Tool{relabelled.Tool}})
	staging := must(pool.Open(f.Ctx, f.Broker.Connect(t), pool.Config{Name: "staging"}))
	defer staging.Close()
	for _, name := range []string{"refund", "dropped", "invented"} {
		f.Do(name, `{}`)
	}
	wantReplay(t, f, pool.Filter{}, pool.ReplayOptions{To: staging}, "writes", "missing_tool", "never_a_tool")
	for _, want := range []string{"ok", "recovered"} {
		wantReplay(t, f, pool.Filter{Tool: "refund"}, pool.ReplayOptions{To: staging, AllowWrites: true}, want)
	}
	refund.WantRuns(t, 1)

	wantReplay(t, f, pool.Filter{Tool: "refund"}, writes, "failed") // success in staging mends nothing here
	fail("")
	export := pool.Filter{Tool: "refund", Status: protocol.StatusError}
	for _, want := range [][]string{{"ok", "duplicate"}, {"recovered", "recovered"}} {
		all, err := gather(f.ReplayRecords(f.Ctx, f.History(f.Ctx, export), writes))
		wantReplayed(t, all, err, want...)
	}
}

func TestAReplayWaitsForAWorkerThatIsStarting(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	echo := pooltest.NewProbe("echo", nil, tools.ReadOnly())
	all, err := gather(f.ReplayRecords(f.Ctx, func(yield func(pool.Record, error) bool) {
		f.Serve(echo.Tool) // after the replay has looked for workers
		yield(pool.Record{Result: protocol.Result{Name: "echo", Status: protocol.StatusOK}}, nil)
	}, pool.ReplayOptions{}))
	wantReplayed(t, all, err, "ok")
}

func TestAReplayKeepsToItsWindowAndCanBeLeft(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, longLease)
	f.Serve(pooltest.NewProbe("echo", nil, tools.ReadOnly()).Tool)
	must(f.CallAll(f.Ctx, pooltest.Calls("echo", 100), pool.Options{Run: "r"}))
	for range f.Replay(f.Ctx, pool.Filter{}, pool.ReplayOptions{Window: 4}) {
		break
	}
	if calls := must(f.Info(f.Ctx)).Calls; calls > 104 {
		t.Errorf("a window of 4 submitted %d calls", calls-100)
	}
	ctx, cancel := context.WithCancel(f.Ctx)
	defer cancel()
	var last error
	for _, last = range f.Replay(ctx, pool.Filter{}, pool.ReplayOptions{Window: 4}) {
		cancel()
	}
	wantError(t, last, context.Canceled, "")

	broken := errors.New("the file is cut")
	all, err := gather(f.ReplayRecords(f.Ctx, func(yield func(pool.Record, error) bool) {
		_ = yield(must(f.Life(f.Ctx, "r.0.0")).Record, nil) && yield(pool.Record{}, broken)
	}, pool.ReplayOptions{}))
	wantError(t, err, broken, "")
	wantReplayed(t, all, nil, "ok")
}
