package worker_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

type tab struct {
	Tab  string `json:"tab"`
	Hang bool   `json:"hang,omitempty"`
}

// browser is one process's sessions. Its tools count the calls of each.
type browser struct {
	tools        []*tools.Tool
	open, inside atomic.Int64
	lose         atomic.Value
}

func newBrowser(config tools.SessionConfig, opts ...tools.Option) *browser {
	b := &browser{}
	config.Kind, config.Key = "browser", "{{tab}}"
	sessions := tools.NewSessions(config, func(_ context.Context, s tools.Session) (*int, error) {
		b.open.Add(1)
		b.lose.Store(s.Lost)
		return new(int), nil
	}, func(*int) { b.open.Add(-1) })
	count := func(ctx context.Context, in tab) (int, error) {
		calls, err := sessions.State(ctx)
		if err != nil {
			return 0, err
		}
		if in.Hang {
			b.inside.Add(1)
			<-ctx.Done()
		}
		*calls++
		return *calls, ctx.Err()
	}
	for _, name := range []string{"click", "type"} {
		b.tools = append(b.tools, tools.New(name, "Count.", count, append(opts, sessions.Option())...))
	}
	return b
}

func click(name string) protocol.ToolCall { return pooltest.ToolCall("click", `{"tab":"`+name+`"}`) }

func wantCount(t *testing.T, f *pooltest.Fleet, name string, want int) protocol.Result {
	t.Helper()
	result := f.Do("click", string(click(name).Args))
	if result.Content != fmt.Sprint(want) {
		t.Fatalf("session %s gave %q, want %d", name, result.Content, want)
	}
	return result
}

func awaitSessions(t *testing.T, f *pooltest.Fleet, n int) (live []protocol.Session) {
	t.Helper()
	pooltest.Eventually(t, fmt.Sprint(n, " sessions are listed"), func() bool {
		var err error
		live, err = f.Sessions(f.Ctx)
		return err == nil && len(live) == n
	})
	return live
}

func TestSessionsSpreadOverWorkersAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	browsers := []*browser{newBrowser(tools.SessionConfig{Max: 2}), newBrowser(tools.SessionConfig{Max: 2}), newBrowser(tools.SessionConfig{Max: 2})}
	for _, b := range browsers {
		f.Serve(b.tools...)
	}
	var batches []func() []protocol.Result
	for n := range 6 { // three names, in each of two scopes
		var calls []protocol.ToolCall
		for i := range 20 {
			calls = append(calls, pooltest.ToolCall([]string{"click", "type"}[i%2], fmt.Sprintf(`{"tab":"t%d"}`, n%3)))
		}
		batches = append(batches, f.Background(pool.Options{Scope: fmt.Sprint(n / 3)}, calls...))
	}
	for _, results := range batches {
		for i, r := range results() {
			if r.Content != fmt.Sprint(i+1) {
				t.Fatalf("call %s gave %q", r.Key, r.Content)
			}
		}
	}
	seventh := f.Queue(pool.Options{Run: "late"}, click("another"))
	pooltest.Eventually(t, "it waits for room", func() bool {
		life, err := f.Life(f.Ctx, "late.0.0")
		return err == nil && life.WaitsFor == protocol.WaitsForSession
	})
	ended := awaitSessions(t, f, 6)[0]
	f.Must(f.EndSession(f.Ctx, ended.ID))
	pooltest.Want(t, seventh()[0], "ok", "1")
	pooltest.Want(t, f.Do("click", string(click(ended.Name).Args), pool.Options{Scope: ended.Scope}), "session_lost", "on request")
}

func TestStateThatIsGoneIsNeverReplacedInSilence(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		idle time.Duration
		end  func(*browser, *pooltest.Worker)
		says string
	}{
		"idle":    {time.Second, func(*browser, *pooltest.Worker) {}, "idle for 1s"},
		"crashed": {0, func(b *browser, _ *pooltest.Worker) { b.lose.Load().(func(string))("it crashed") }, "it crashed"},
		"killed":  {0, func(_ *browser, w *pooltest.Worker) { w.Kill() }, "has stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, b := pooltest.NewFleet(t), newBrowser(tools.SessionConfig{Idle: c.idle})
			first := f.Serve(b.tools...)
			wantCount(t, f, "a", 1)
			f.Serve(newBrowser(tools.SessionConfig{Idle: c.idle}).tools...)
			c.end(b, first)
			pooltest.Eventually(t, "its state is closed", func() bool { return b.open.Load() == 0 })
			f.Must(f.PauseTool(f.Ctx, "click"))
			queued := f.Queue(pool.Options{}, click("a"), click("a"), click("a"))
			f.Must(f.ResumeTool(f.Ctx, "click"))
			results := queued()
			pooltest.Want(t, results[0], "session_lost", c.says)
			pooltest.WantAll(t, results, "session_lost")
			wantCount(t, f, "a", 1)
		})
	}
}

func TestAKilledWorkerCostsOnlyItsOwnSessions(t *testing.T) {
	t.Parallel()
	f, doomed := pooltest.NewFleet(t), newBrowser(tools.SessionConfig{Max: 1})
	first := f.Serve(doomed.tools...)
	running := f.Queue(pool.Options{}, pooltest.ToolCall("click", `{"tab":"a","hang":true}`))
	pooltest.Eventually(t, "it runs", func() bool { return doomed.inside.Load() == 1 })
	f.Serve(newBrowser(tools.SessionConfig{}).tools...)
	wantCount(t, f, "b", 1)
	first.Kill()
	pooltest.Want(t, running()[0], "outcome_unknown", "lost during the try")
	pooltest.Want(t, f.Do("click", `{"tab":"a"}`), "session_lost")
	wantCount(t, f, "a", 1)
	wantCount(t, f, "b", 2)
}

func TestADrainingWorkerServesOnlyItsOwnSessions(t *testing.T) {
	t.Parallel()
	f, old := pooltest.NewFleet(t), newBrowser(tools.SessionConfig{})
	draining := f.Start(worker.Config{Tools: old.tools, DrainTimeout: time.Hour})
	wantCount(t, f, "a", 1)
	stopped := make(chan error, 1)
	go func() { stopped <- draining.Stop() }()
	pooltest.Eventually(t, "it drains", func() bool { return draining.Info().Draining })
	wantCount(t, f, "a", 2)
	successor := f.Serve(newBrowser(tools.SessionConfig{}).tools...)
	if by := wantCount(t, f, "b", 1).Worker; by != successor.Info().ID {
		t.Errorf("a new session went to %s", by)
	}
	f.Must(f.EndSession(f.Ctx, awaitSessions(t, f, 2)[0].ID))
	f.Must(<-stopped)
	if open := old.open.Load(); open != 0 {
		t.Errorf("%d states were left open", open)
	}
}

func TestASessionOutlivesItsWorkerWithinAProcess(t *testing.T) {
	t.Parallel()
	f, b := pooltest.NewFleet(t), newBrowser(tools.SessionConfig{})
	first := f.Serve(b.tools[0])
	wantCount(t, f, "a", 1)
	f.Serve(b.tools...)
	f.Must(first.Stop())
	wantCount(t, f, "a", 2)
}

func TestACallThatItsSessionsWorkerCannotRunIsNotStranded(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(newBrowser(tools.SessionConfig{}).tools[0])
	wantCount(t, f, "a", 1)
	f.Serve(newBrowser(tools.SessionConfig{}).tools...)
	pooltest.Want(t, f.Do("type", `{"tab":"a"}`), "unavailable", "cannot run it")
	wantCount(t, f, "a", 2)
}

func TestANewSessionThatWasGivenToADeadWorkerIsNotLost(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(newBrowser(tools.SessionConfig{}).tools...)
	wantCount(t, f, "a", 1)
	awaitSessions(t, f, 1)
	f.Serve(newBrowser(tools.SessionConfig{}).tools...).Kill() // it has the fewest, and stays listed
	wantCount(t, f, "b", 1)
}

func TestAParkedCallKeepsItsSessionFromIdling(t *testing.T) {
	t.Parallel()
	f, b := pooltest.NewFleet(t), newBrowser(tools.SessionConfig{Idle: 2 * time.Second})
	f.Serve(b.tools[0], b.tools[1].With(tools.Callback()))
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("type", `{"tab":"a"}`), click("a"))
	pooltest.Eventually(t, "it is parked", func() bool { return len(f.Events("r.0.0")) == 2 })
	wantCount(t, f, "later", 1)
	awaitSessions(t, f, 2)
	if left := awaitSessions(t, f, 1)[0]; left.Name != "a" {
		t.Fatalf("session %s outlasted the parked call's", left.Name)
	}
	_, err := f.Complete(f.Ctx, "r.0.0", pool.Answer{Content: "done"})
	f.Must(err)
	pooltest.Want(t, results()[1], "ok", "2")
}

func TestFleetConcurrencyCoversSessions(t *testing.T) {
	t.Parallel()
	f, b := pooltest.NewFleet(t), newBrowser(tools.SessionConfig{}, tools.FleetConcurrency(1))
	f.Serve(b.tools...)
	f.Queue(pool.Options{Run: "first"}, pooltest.ToolCall("click", `{"tab":"a","hang":true}`))
	pooltest.Eventually(t, "it runs", func() bool { return b.inside.Load() == 1 })
	second := f.Queue(pool.Options{Run: "second"}, click("b"))
	if life, err := f.Life(f.Ctx, "second.0.0"); err != nil || life.WaitsFor != protocol.WaitsForFleetConcurrency {
		t.Errorf("the second call waits for %q (%v)", life.WaitsFor, err)
	}
	_, err := f.Cancel(f.Ctx, "first.0.0")
	f.Must(err)
	pooltest.WantAll(t, second(), "ok")
}

func TestASessionsToolRunsWithNoWorker(t *testing.T) {
	b := newBrowser(tools.SessionConfig{})
	var got []string
	for _, name := range []string{"a", "a", "b"} {
		result, err := b.tools[0].Invoke(t.Context(), tab{Tab: name})
		got = append(got, fmt.Sprint(result.Content, err))
	}
	if want := "1<nil> 2<nil> 1<nil>"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
	b.lose.Load().(func(string))("it crashed")
	if _, err := b.tools[0].Invoke(t.Context(), tab{Tab: "b"}); !strings.Contains(fmt.Sprint(err), "it crashed") {
		t.Errorf("the call after a loss gave %v", err)
	}
	if result, err := b.tools[0].Invoke(t.Context(), tab{Tab: "b"}); result.Content != "1" {
		t.Errorf("the call after that gave %q and %v", result.Content, err)
	}
	if err := b.tools[0].With(tools.Serial("{{tab}}")).Err(); !strings.Contains(fmt.Sprint(err), "drop serial") {
		t.Errorf("serial beside a session gave %v", err)
	}
}
