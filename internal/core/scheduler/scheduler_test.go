package scheduler_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// turnstile makes tools whose tries each wait until the test lets them end.
type turnstile struct {
	t     *testing.T
	began chan try
	// open lets every try end, now and from now on.
	open   func()
	opened chan struct{}
}

type try struct {
	protocol.Call
	end chan<- error
}

func newTurnstile(t *testing.T) *turnstile {
	s := &turnstile{t: t, began: make(chan try, 10_000), opened: make(chan struct{})}
	s.open = sync.OnceFunc(func() { close(s.opened) })
	return s
}

func (s *turnstile) tool(spec protocol.ToolSpec) *tools.Tool {
	spec.Description = "A tool for tests."
	return tools.Raw(spec, func(ctx context.Context, _ json.RawMessage) (protocol.Result, error) {
		end := make(chan error, 1)
		s.began <- try{tools.CallFrom(ctx).Call, end}
		select {
		case err := <-end:
			return protocol.Result{}, err
		case <-s.opened:
			return protocol.Result{}, nil
		case <-ctx.Done():
			return protocol.Result{}, ctx.Err()
		}
	})
}

func (s *turnstile) next() try {
	s.t.Helper()
	select {
	case began := <-s.began:
		return began
	case <-time.After(time.Minute):
		s.t.Fatal("no try began")
		return try{}
	}
}

// pass ends a try, and returns the one that begins in its place.
func (s *turnstile) pass(running try) try {
	s.t.Helper()
	running.end <- nil
	return s.next()
}

func (s *turnstile) want(key protocol.Key) try {
	s.t.Helper()
	began := s.next()
	if began.Key != key {
		s.t.Fatalf("%s began, want %s", began.Key, key)
	}
	return began
}

// awaitWaits returns once the scheduler holds so many of a tool's calls back, for these reasons, and none is ready.
func awaitWaits(t *testing.T, f *pooltest.Fleet, tool string, want map[protocol.Reason]int) {
	t.Helper()
	var got map[protocol.Reason]int
	defer func() {
		if t.Failed() {
			t.Logf("the calls of %s wait for %v, want %v", tool, got, want)
		}
	}()
	pooltest.Eventually(t, "the calls have been set aside", func() bool {
		infos, err := f.Tools(f.Ctx)
		f.Must(err)
		got = infos[slices.IndexFunc(infos, func(info pool.ToolInfo) bool { return info.Name == tool })].WaitsFor
		queue, err := f.Store().Queues.Get(f.Ctx, tool)
		return err == nil && queue.Waiting == 0 && fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func order(n any) protocol.ToolCall {
	return pooltest.ToolCall("refund", fmt.Sprintf(`{"order":%v}`, n))
}

var refund = protocol.ToolSpec{
	Name: "refund", Serial: "order {{order}}", Retry: protocol.RetryPolicy{Delay: time.Millisecond},
	Parameters: json.RawMessage(`{"type":"object","properties":{"order":{"type":"integer"}}}`),
}

func TestABacklogDelaysNobodyButItsOwner(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spec  protocol.ToolSpec
		other pool.Options
		why   protocol.Reason
	}{
		"another scope":     {protocol.ToolSpec{Name: "slow", Concurrency: 2}, pool.Options{Scope: "b"}, protocol.WaitsForShare},
		"another batch":     {protocol.ToolSpec{Name: "slow", Concurrency: 2}, pool.Options{Scope: "a"}, protocol.WaitsForShare},
		"fleet_concurrency": {protocol.ToolSpec{Name: "slow", FleetConcurrency: 2}, pool.Options{Scope: "b"}, protocol.WaitsForFleetConcurrency},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, s := pooltest.NewFleet(t, protocol.Settings{Lease: 10 * time.Second}), newTurnstile(t)
			f.Serve(s.tool(c.spec))
			awaitScheduler(t, f)
			backlog := f.Queue(pool.Options{Run: "hog", Scope: "a"}, pooltest.Calls("slow", 300)...)
			first, _ := s.next(), s.next()
			c.other.Run = "other"
			other := f.Queue(c.other, pooltest.ToolCall("slow", `{}`))
			awaitWaits(t, f, "slow", map[protocol.Reason]int{c.why: 299})
			if life, err := f.Life(f.Ctx, "hog.0.200"); err != nil || life.WaitsFor != c.why {
				t.Errorf("a call waits for %q (%v), want %q", life.WaitsFor, err, c.why)
			}
			first.end <- nil
			s.want("other.0.0")
			s.open()
			pooltest.WantAll(t, append(backlog(), other()...), "ok")

			var listed []int
			for record, err := range f.History(f.Ctx, pool.Filter{Run: "hog"}) {
				f.Must(err)
				_, index := record.Key.Position()
				listed = append(listed, index)
			}
			if len(listed) != 300 || !slices.IsSorted(listed) {
				t.Errorf("the history lists %v, want each call once, in order", listed)
			}
		})
	}
}

func TestABacklogFromBeforeTheSchedulerIsSetAsideUnderFleetConcurrency(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	slow := pooltest.NewProbe("slow", func(ctx context.Context) error { return sleep.For(ctx, 100*time.Millisecond) }, tools.FleetConcurrency(2), tools.OnDemand())
	f.Register(slow.Tool)
	for _, call := range append(pooltest.Calls("slow", 400), pooltest.ToolCall("slow", `{}`)) { // as a caller that knows of no scheduler
		c := &store.Call{Lane: lifecycle.Ready, Call: protocol.Call{Key: protocol.NewKey("other", 0, 0), Name: "slow", Args: call.Args, Nonce: "n", Deadline: time.Hour}}
		if call.ID != "slow" {
			c.Key, c.Scope = protocol.NewKey(call.ID, 0, 0), "hog"
		}
		submission, err := f.Store().Calls.Submit(f.Ctx, c, true)
		f.Must(err)
		_, err = submission.Wait(f.Ctx)
		f.Must(err)
	}
	f.Serve(slow.Tool)
	pooltest.Want(t, f.Do("slow", `{}`, pool.Options{Run: "other"}), "ok")
	if before := slow.Runs(); before > 300 {
		t.Errorf("%d calls ran before the other scope's", before)
	}
}

func awaitScheduler(t *testing.T, f *pooltest.Fleet) {
	t.Helper()
	pooltest.Eventually(t, "there is a scheduler", func() bool {
		_, err := f.Store().Scheduling.Ask(f.Ctx, "")
		return err == nil
	})
}

func TestHighGoesFirstAndLowLast(t *testing.T) {
	t.Parallel()
	f, s := pooltest.NewFleet(t), newTurnstile(t)
	f.Serve(s.tool(protocol.ToolSpec{Name: "slow", Concurrency: 1}))
	awaitScheduler(t, f)
	f.Queue(pool.Options{}, pooltest.ToolCall("slow", `{}`))
	running := s.next()
	for _, priority := range []protocol.Priority{"low", "normal", "High"} {
		f.Queue(pool.Options{Run: strings.ToLower(string(priority)), Priority: priority}, pooltest.ToolCall("slow", `{}`))
	}
	for left, run := range slices.Backward([]string{"low", "normal", "high"}) {
		why := protocol.WaitsForShare
		if left == 0 {
			why = protocol.WaitsForSlot
		}
		awaitWaits(t, f, "slow", map[protocol.Reason]int{why: left + 1})
		if running = s.pass(running); running.Key.Run() != run {
			t.Fatalf("%s began, want %s", running.Key, run)
		}
	}
	if _, err := f.Call(f.Ctx, pooltest.ToolCall("slow", `{}`), pool.Options{Priority: "urgent"}); !strings.Contains(fmt.Sprint(err), "high, normal and low") {
		t.Errorf("an unknown priority gave %v", err)
	}
}

func TestAKeyHoldsAcrossToolsWorkersAndRetries(t *testing.T) {
	t.Parallel()
	f, s := pooltest.NewFleet(t), newTurnstile(t)
	ship := refund
	ship.Name = "ship"
	f.Serve(s.tool(refund))
	f.Serve(s.tool(refund), s.tool(ship))
	results := f.Queue(pool.Options{Run: "r"}, order(7), pooltest.ToolCall("ship", `{"order":"7"}`), order(7), order(7))
	first := s.want("r.0.0")
	f.Queue(pool.Options{Run: "key"}, order(8))
	s.want("key.0.0")
	f.Queue(pool.Options{Run: "scope", Scope: "b"}, order(7))
	s.want("scope.0.0")
	awaitWaits(t, f, "ship", map[protocol.Reason]int{protocol.WaitsForSerial: 1})

	first.end <- tools.NoEffect(protocol.Errorf(protocol.KindUnavailable, "busy"))
	s.want("r.0.0").end <- nil
	second := s.want("r.0.1")
	_, err := f.Cancel(f.Ctx, "r.0.2")
	f.Must(err)
	awaitWaits(t, f, "refund", map[protocol.Reason]int{protocol.WaitsForSerial: 1})
	second.end <- nil
	s.want("r.0.3").end <- nil
	pooltest.Want(t, results()[3], "ok")
	pooltest.Want(t, f.Do("refund", `{}`), "invalid_args", "order: is required")
}

func TestAHeldCallJoinsItsKeysLineWhenItIsApproved(t *testing.T) {
	t.Parallel()
	f, s := pooltest.NewFleet(t), newTurnstile(t)
	gated := refund
	gated.Approval = true
	f.Serve(s.tool(gated))
	f.Queue(pool.Options{Run: "r"}, order(1), order(7))
	f.Must(f.Approve(f.Ctx, "r.0.1", pool.Approval{}))
	running := s.want("r.0.1")
	f.Must(f.Approve(f.Ctx, "r.0.0", pool.Approval{Args: json.RawMessage(`{"order":7}`)}))
	awaitWaits(t, f, "refund", map[protocol.Reason]int{protocol.WaitsForSerial: 1})
	running.end <- nil
	s.want("r.0.0")
}

func TestAnotherSchedulerGoesOnWhereAKilledOneWas(t *testing.T) {
	t.Parallel()
	f, s := pooltest.NewFleet(t), newTurnstile(t)
	scheduler := f.Serve(pooltest.NewProbe("idle", nil).Tool)
	awaitScheduler(t, f)
	f.Serve(s.tool(refund))
	results := f.Queue(pool.Options{Run: "r"}, order(7), order(7), order(7), order(7), order(7))
	second := s.pass(s.want("r.0.0"))
	scheduler.Kill()
	_, err := f.Cancel(f.Ctx, "r.0.2")
	f.Must(err)
	awaitScheduler(t, f)
	pooltest.Eventually(t, "the last call waits for its key", func() bool {
		life, err := f.Life(f.Ctx, "r.0.4")
		return err == nil && life.WaitsFor == protocol.WaitsForSerial
	})
	if len(s.began) > 0 {
		t.Fatalf("%s began beside %s", s.next().Key, second.Key)
	}
	second.end <- nil
	s.want("r.0.3").end <- nil
	s.want("r.0.4").end <- nil
	pooltest.Want(t, results()[4], "ok")
}

func TestALimitByScopeHoldsOnlyThatScope(t *testing.T) {
	t.Parallel()
	for why, spec := range map[protocol.Reason]protocol.ToolSpec{
		protocol.WaitsForScopeConcurrency: {Name: "api", ScopeConcurrency: 1},
		protocol.WaitsForScopeRate:        {Name: "api", ScopeRate: protocol.Rate{Count: 1, Per: time.Hour}},
	} {
		t.Run(string(why), func(t *testing.T) {
			t.Parallel()
			f, s := pooltest.NewFleet(t), newTurnstile(t)
			f.Serve(s.tool(spec))
			f.Serve(s.tool(spec))
			f.Queue(pool.Options{Run: "a", Scope: "a"}, pooltest.Calls("api", 5)...)
			s.want("a.0.0")
			f.Queue(pool.Options{Run: "b", Scope: "b"}, pooltest.Calls("api", 5)...)
			s.want("b.0.0")
			awaitWaits(t, f, "api", map[protocol.Reason]int{why: 8})
		})
	}
}

func TestLongArgumentsAreStoredOnce(t *testing.T) {
	t.Parallel()
	f, echo := pooltest.NewFleet(t), pooltest.NewProbe("echo", nil, tools.ScopeConcurrency(1))
	f.Serve(echo.Tool)
	long := `{"text":"` + strings.Repeat("x", 50<<10) + `"}`
	for range 2 { // the second attaches
		pooltest.Want(t, f.Do("echo", long, pool.Options{Run: "r"}), "ok", long)
	}
	if extent, err := f.Store().Retention.Extent(f.Ctx); err != nil || extent.CallBytes > 60<<10 {
		t.Errorf("the call takes %d bytes (%v)", extent.CallBytes, err)
	}
}

func TestWaitingCallsOutliveTrimsAndStayListed(t *testing.T) {
	t.Parallel()
	f, s := pooltest.NewFleet(t), newTurnstile(t)
	f.Serve(s.tool(protocol.ToolSpec{Name: "slow", Concurrency: 1}), pooltest.NewProbe("echo", nil).Tool)
	results := f.Background(pool.Options{Run: "r"}, pooltest.Calls("slow", 10)...)
	running := s.next()
	awaitWaits(t, f, "slow", map[protocol.Reason]int{protocol.WaitsForSlot: 9})
	s.pass(running)
	later := f.Do("echo", `{}`).Key
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "a later call is trimmed", func() bool {
		_, err := f.Life(f.Ctx, later)
		return err != nil
	})
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Hour}))
	pending := 0
	for _, err := range f.History(f.Ctx, pool.Filter{Status: protocol.StatusPending}) {
		f.Must(err)
		pending++
	}
	if pending != 9 {
		t.Errorf("%d calls are listed as pending, want 9", pending)
	}
	s.open()
	pooltest.WantAll(t, results(), "ok")
	if tries := len(s.began); tries != 8 {
		t.Errorf("the last 8 calls made %d tries", tries)
	}
}

// A broker that was killed can bring back a released copy that had been deleted, behind its queue's position.
func TestACallRunsThoughItsReleasedCopyWillNeverBeDelivered(t *testing.T) {
	t.Parallel()
	f, s := pooltest.NewFleet(t), newTurnstile(t)
	scheduler := f.Serve(pooltest.NewProbe("idle", nil).Tool)
	awaitScheduler(t, f)
	onDemand := refund
	onDemand.OnDemand = true
	f.Register(s.tool(onDemand))
	f.Queue(pool.Options{Run: "r"}, order(7), order(7))
	queue, err := f.JetStream().Consumer(f.Ctx, "TOOLPOOL_default_CALLS", "refund")
	f.Must(err)
	released, err := queue.Next()
	f.Must(err)
	f.Must(released.DoubleAck(f.Ctx))
	scheduler.Kill()
	f.Serve(s.tool(onDemand))
	s.want("r.0.0").end <- nil
	s.want("r.0.1").end <- nil
}
