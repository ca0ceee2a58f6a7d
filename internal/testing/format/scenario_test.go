// Package format_test pins the stored format: what this version writes, and that it reads what
// each earlier one wrote. docs/storage.md says how the format may change.
package format_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// scenario fills a pool, and checks that a copy of that pool can still be used.
type scenario struct {
	// folder holds its golden files in testdata, and its streams in an archive.
	folder string
	fill   func(*testing.T) (f *pooltest.Fleet, workers []string)
	check  func(context.Context, *testing.T, *pool.Pool, *nats.Conn)
}

var scenarios = []scenario{{".", fill, checkBasics}, {"features", fillFeatures, checkFeatures}}

// century keeps an archived pool's history, and its held call, however late it is opened.
const century = 100 * 365 * 24 * time.Hour

// large does not fit one message.
var large = strings.Repeat("x", 300<<10)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTool(name string, run func(context.Context, json.RawMessage) (protocol.Result, error), opts ...tools.Option) *tools.Tool {
	return tools.Raw(protocol.ToolSpec{Name: name, Description: "A tool."}, run, opts...)
}

func echoArgs(_ context.Context, args json.RawMessage) (protocol.Result, error) {
	return protocol.Result{Content: string(args)}, nil
}

func refund() *tools.Tool { return newTool("refund", echoArgs, tools.Approval()) }

// lookup sets every field of a spec, and of a successful result.
func lookup() *tools.Tool {
	found := protocol.Result{
		Content: "Zoë", Value: json.RawMessage(`{"id":12345678901234567890}`), Artifact: json.RawMessage(`[1]`),
		Parts: []protocol.Part{{MediaType: "text/plain", Name: "a.txt", Data: []byte("a")}},
	}
	return newTool("lookup", func(context.Context, json.RawMessage) (protocol.Result, error) { return found, nil },
		tools.Parameters(`{"type":"object","properties":{"n":{"type":"integer"}}}`), tools.Output(`{"type":"object"}`),
		tools.ReadOnly(), tools.Cache(time.Hour), tools.Version("2"), tools.OnDemand(),
		tools.Rate(100, time.Second), tools.Concurrency(2), tools.FleetConcurrency(4), tools.Configure(func(spec *protocol.ToolSpec) {
			spec.Serial, spec.ScopeConcurrency, spec.ScopeRate = "n {{n}}", 2, protocol.Rate{Count: 100, Per: time.Second}
		}))
}

func flaky() *tools.Tool {
	return newTool("flaky", func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		if tools.CallFrom(ctx).Attempt == 1 {
			tools.Report(ctx, protocol.Progress{Message: "reading", Done: 1, Total: 2})
			if err := tools.Checkpoint(ctx, map[string]int{"page": 1}); err != nil {
				return protocol.Result{}, err
			}
			return protocol.Result{}, &protocol.Error{Kind: protocol.KindRateLimited, Message: "busy", Detail: "429", NoEffect: true, RetryAfter: time.Millisecond}
		}
		return echoArgs(ctx, args)
	}, tools.Idempotent(), tools.Invalidates("echo"), tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond, On: []protocol.Kind{protocol.KindFailed}}))
}

var turns = agent.State[int]{Name: "turns", Reduce: func(sum, n int) int { return sum + n }}

// newAgent makes one call, and answers with its result. Its state counts the turns of its thread.
func newAgent(t *testing.T, p *pool.Pool, call protocol.ToolCall) *agent.Agent {
	t.Helper()
	a, err := agent.New(p, agent.Config{
		Model:  script.New(script.Turn{Calls: []protocol.ToolCall{call}}, script.Turn{Say: "Done: {{results}}"}),
		System: "Be brief.",
		Middleware: []agent.Middleware{{Name: "count", AfterModel: func(context.Context, agent.Run) (agent.Command, error) {
			return agent.Command{Updates: []agent.Update{turns.Update(1)}}, nil
		}}},
	})
	must(t, err)
	return a
}

// fill makes a pool write the basic kinds of message, one at a time. It returns the ids of its workers.
func fill(t *testing.T) (f *pooltest.Fleet, workers []string) {
	// With so long a lease, no heartbeat or janitor writes of its own accord.
	f = pooltest.NewFleet(t, protocol.Settings{Lease: time.Hour, Retention: century, ApprovalWait: century, WorkerWait: century})
	retired := f.Serve(newTool("removed", echoArgs))
	f.Must(retired.Stop())
	f.Must(f.RemoveTool(f.Ctx, "removed"))

	began, released := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	slow := newTool("slow", func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		close(began)
		<-released
		return echoArgs(ctx, args)
	})
	live := f.Serve(newTool("echo", echoArgs), lookup(), flaky(), refund(), slow)

	tenant := pool.Options{Scope: "acme", Meta: map[string]string{"user": "ada"}}
	for _, tenant.Run = range []string{"fresh", "cached"} {
		f.Do("lookup", `{"n":7}`, tenant)
	}
	for _, err := range f.Replay(f.Ctx, pool.Filter{Run: "fresh"}, pool.ReplayOptions{}) {
		f.Must(err)
	}
	f.Do("flaky", `{}`, pool.Options{Run: "retried"})
	f.Do("missing", `{}`, pool.Options{Run: "refused"})
	f.Do("echo", `{"text":"`+large+`"}`, pool.Options{Run: "large"})

	held := f.Do("refund", `{"cents":900}`, pool.Options{Run: "approved"})
	f.Must(f.Approve(f.Ctx, held.Key, pool.Approval{By: "ada", Args: json.RawMessage(`{"cents":500}`)}))
	f.Do("refund", `{"cents":900}`, pool.Options{Run: "approved", WaitForApproval: true})
	held = f.Do("refund", `{"cents":901}`, pool.Options{Run: "rejected"})
	f.Must(f.Reject(dispatch.WithToken(f.Ctx, protocol.Token{Name: "desk"}), held.Key, pool.Rejection{By: "ada", Reason: "too much"}))

	running := f.Do("slow", `{}`, pool.Options{Run: "late", Detach: true})
	<-began
	_, err := f.Cancel(f.Ctx, running.Key)
	f.Must(err)
	release()
	pooltest.Eventually(t, "the late answer is noted", func() bool { return len(f.Events(running.Key)) == 3 })
	f.Must(f.Resolve(f.Ctx, running.Key, pool.Resolution{Happened: true, By: "ada", Note: "seen"}))

	_, err = f.CancelRun(f.Ctx, "late")
	f.Must(err)

	chat := agent.Options{Run: "answered", Thread: "chat", Scope: tenant.Scope, Meta: tenant.Meta, Setup: json.RawMessage(`{"any":"thing"}`)}
	_, err = newAgent(t, f.Pool, pooltest.ToolCall("echo", `{"text":"hi"}`)).Run(f.Ctx, "Say hi.", chat)
	f.Must(err)
	chat.Run = "paused"
	_, err = newAgent(t, f.Pool, pooltest.ToolCall("refund", `{"cents":250}`)).Run(f.Ctx, "Refund me.", chat)
	f.Must(err)

	_, err = f.CreateToken(f.Ctx, protocol.Token{Name: "desk", Scope: "acme", Can: protocol.Rights(), Tools: []string{"ref*"}, Expires: time.Now().Add(century)})
	f.Must(err)

	f.Must(f.Store().Presence.AnnounceDriver(f.Ctx, "paused")) // as a run does once it has lasted a while

	f.AwaitIdle()
	awaitScheduler(t, f, live)
	f.Must(janitor.Pass(f.Ctx, f.Store(), 0))
	return f, []string{retired.Info().ID, live.Info().ID}
}

func awaitScheduler(t *testing.T, f *pooltest.Fleet, w *pooltest.Worker) {
	t.Helper()
	pooltest.Eventually(t, "the worker is the scheduler, and not a caller that stood in", func() bool {
		lease, err := f.Store().Scheduling.Lease(f.Ctx)
		return err == nil && lease.Holder == w.Info().ID
	})
}
