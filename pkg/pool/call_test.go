package pool_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestABatchAttachesByItsID(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.Blocker("pay")
	f.Serve(pay.Tool)
	calls := pooltest.Calls("pay", 20)
	for _, r := range must(f.CallAll(f.Ctx, calls[:10], pool.Options{Run: "r", Detach: true})) {
		if r.Status != protocol.StatusPending {
			t.Errorf("a detached call is %+v", r)
		}
	}
	var callers []func() []protocol.Result
	for range 4 {
		callers = append(callers, f.Background(pool.Options{Run: "r"}, calls...))
	}
	pay.AwaitRuns(t, 20)
	pay.Release()
	for _, results := range callers {
		for i, r := range results() {
			if pooltest.Want(t, r, "ok", string(calls[i].Args)); r.ToolCallID != calls[i].ID || r.Key != protocol.NewKey("r", 0, i) {
				t.Errorf("result %d is %+v", i, r)
			}
		}
	}
	pay.WantRuns(t, 20)
}

// A model that is asked again makes the same calls under new ids, and takes answers only under those.
func TestACallThatAttachesIsAnsweredUnderTheIDThatItGives(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	calls := pooltest.Calls("pay", 300) // enough to be read in bulk
	for _, attempt := range []string{"first-", "second-"} {
		for i := range calls {
			calls[i].ID = attempt + strconv.Itoa(i)
		}
		for i, r := range must(f.CallAll(f.Ctx, calls, pool.Options{Run: "r"})) {
			if r.ToolCallID != calls[i].ID {
				t.Fatalf("call %s is answered as %s", calls[i].ID, r.ToolCallID)
			}
		}
	}
	pay.WantRuns(t, len(calls))
}

func TestOtherCallsUnderAnIDConflictAndRunNothing(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	pay, mail := pooltest.NewProbe("pay", nil), pooltest.NewProbe("mail", nil)
	f.Serve(pay.Tool, mail.Tool)
	id := pool.Options{Run: "r"}
	f.Do("pay", `{"a":1,"b":2}`, id)
	pooltest.Want(t, f.Do("pay", `{ "b": 2, "a": 1 }`, id), "ok")
	wantError(t, errOf(f.CallAll(f.Ctx, pooltest.Calls("pay", 5), id)), pool.ErrConflict, "other arguments")
	wantError(t, errOf(f.CallAll(f.Ctx, pooltest.Calls("mail", 5), id)), pool.ErrConflict, "another tool")
	id.Scope = "rival"
	wantError(t, errOf(f.Call(f.Ctx, pooltest.ToolCall("pay", `{"a":1,"b":2}`), id)), pool.ErrConflict, "another scope")
	f.AwaitIdle()
	pay.WantRuns(t, 1)
	mail.WantRuns(t, 0)
}

func TestAStreamKeepsToItsWindowAndEndsWithItsSourcesError(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	broken := errors.New("line 31 is not JSON")
	requests := func(yield func(pool.Request, error) bool) {
		for _, call := range pooltest.Calls("echo", 30) {
			if !yield(pool.Request{ToolCall: call}, nil) {
				return
			}
		}
		yield(pool.Request{}, broken)
	}
	got := 0
	var last error
	for r, err := range f.Stream(f.Ctx, requests, pool.Options{Window: 4}) {
		if last = err; err != nil {
			break
		}
		if stored := must(f.Info(f.Ctx)).Calls; stored > got+4 {
			t.Errorf("%d calls are stored before result %d", stored, got)
		}
		pooltest.Want(t, r, "ok", fmt.Sprintf(`{"n":%d}`, got))
		got++
	}
	if got != 30 || !errors.Is(last, broken) {
		t.Errorf("got %d results, and then %v", got, last)
	}
}

func TestTheEndOfAContextStopsOnlyTheWaiting(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	ctx, stop := context.WithCancel(f.Ctx)
	pay := pooltest.NewProbe("pay", func(context.Context) error { stop(); return nil })
	hold := pooltest.Blocker("hold")
	f.Serve(pay.Tool, hold.Tool)
	calls := []protocol.ToolCall{pooltest.ToolCall("hold", `{}`), pooltest.ToolCall("pay", `{}`)}
	wantError(t, errOf(f.CallAll(ctx, calls, pool.Options{Run: "r"})), context.Canceled, "")
	hold.Release()
	pooltest.WantAll(t, must(f.CallAll(f.Ctx, calls, pool.Options{Run: "r"})), "ok")
	hold.WantRuns(t, 1)
}

func TestAResultThatCameWhileTheCallerWasCutOffIsFound(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	conn, link := f.Proxied()
	caller := must(pool.Open(f.Ctx, conn, pool.Config{}))
	defer caller.Close()
	pay := pooltest.NewProbe("pay", func(context.Context) error { link.Cut(); return nil })
	f.Serve(pay.Tool)
	pooltest.Eventually(t, "the caller knows the tool", func() bool { return len(must(caller.Specs(f.Ctx))) == 1 })
	result := make(chan protocol.Result)
	go func() { result <- must(caller.Call(f.Ctx, pooltest.ToolCall("pay", `{}`), pool.Options{})) }()
	pay.AwaitRuns(t, 1)
	f.AwaitIdle()
	link.Heal()
	pooltest.Want(t, <-result, "ok")
	pay.WantRuns(t, 1)
}

func TestADeadlineEndsACallByItsEffect(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	read, pay := pooltest.Blocker("read", tools.ReadOnly(), tools.Deadline(2*time.Second)), pooltest.Blocker("pay")
	f.Register(pooltest.NewProbe("later", nil, tools.OnDemand()).Tool)
	f.Serve(read.Tool, pay.Tool)
	reading := f.Background(pool.Options{}, pooltest.ToolCall("read", `{}`))
	results := f.Background(pool.Options{Deadline: 2 * time.Second}, pooltest.ToolCall("pay", `{}`), pooltest.ToolCall("later", `{}`))()
	pooltest.Want(t, reading()[0], "timeout", "deadline of 2s")
	pooltest.Want(t, results[0], "outcome_unknown", "deadline of 2s")
	pooltest.Want(t, results[1], "timeout", "deadline of 2s")
	pooltest.Eventually(t, "the tools are stopped", func() bool { return read.Stopped() == 1 && pay.Stopped() == 1 })
}
