package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/config/modelname"
	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestMain(m *testing.M) {
	testproc.Role("orchestrator", orchestrate)
	goleak.VerifyTestMain(m)
}

// journal is a list that goroutines add to.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(a ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, strings.TrimSpace(fmt.Sprintln(a...)))
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

func (j *journal) sorted() []string { return slices.Sorted(slices.Values(j.all())) }

// rig is a pool with a worker. Its tools have side effects, which are the lines of ran.
type rig struct {
	*testing.T
	broker *natstest.Server
	pool   *pool.Pool
	ran    journal
	// The tool "wait" sends on waiting, and answers once release is closed.
	waiting, release chan struct{}
}

type order struct {
	N    int    `json:"n"`
	Note string `json:"note,omitempty"`
}

// newRig serves "ship", "refund" (which needs approval), "wait" and any other tools.
func newRig(t *testing.T, more ...*tools.Tool) *rig {
	t.Helper()
	r := &rig{T: t, broker: natstest.Start(t), waiting: make(chan struct{}, 8), release: make(chan struct{})}
	r.pool = pooltest.Open(t, r.broker)
	act := func(ctx context.Context, in order) (string, error) {
		name := tools.CallFrom(ctx).Name
		if r.ran.add(name, in.N); in.N < 0 {
			return "", errors.New("no such order")
		}
		return fmt.Sprint(name, " ", in.N), nil
	}
	wait := func(ctx context.Context, _ struct{}) (string, error) {
		r.ran.add("wait")
		r.waiting <- struct{}{}
		select {
		case <-r.release:
			return "waited", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	pooltest.Serve(t, r.broker, append(more,
		tools.New("ship", "Ship an order.", act), tools.New("refund", "Refund an order.", act, tools.Approval()),
		tools.New("wait", "Wait.", wait))...)
	return r
}

func (r *rig) agent(m model.Model, middleware ...agent.Middleware) *agent.Agent {
	r.Helper()
	return r.configured(agent.Config{Model: m, Middleware: middleware})
}

func (r *rig) configured(config agent.Config) *agent.Agent {
	r.Helper()
	a, err := agent.New(r.pool, config)
	r.check(err)
	return a
}

// run starts the run "r", and resume goes on with it. Neither may fail.
func (r *rig) run(a *agent.Agent) agent.Result {
	r.Helper()
	return r.sound(a.Run(r.Context(), "go", agent.Options{Run: "r"}))
}

func (r *rig) resume(a *agent.Agent) agent.Result {
	r.Helper()
	return r.sound(a.Resume(r.Context(), "r", agent.Options{}))
}

// sound checks that a run is stored as it was returned, with one result straight after each call.
func (r *rig) sound(result agent.Result, err error) agent.Result {
	r.Helper()
	r.check(err)
	stored := r.read(result.Run)
	equal(r, []any{stored.Status, stored.Answer, transcript(stored)}, []any{result.Status, result.Answer, transcript(result)})
	var open []protocol.ToolCall
	for _, m := range result.Messages {
		switch {
		case (m.Result == nil || m.Late) && len(open) == 0:
			open = m.Calls
		case m.Result == nil || len(open) == 0 || open[0].ID != m.Result.ToolCallID || m.Content == "":
			r.Fatalf("calls and results do not pair up: %q", transcript(result))
		default:
			open = open[1:]
		}
	}
	if len(open) > 0 && result.Status != protocol.RunPaused {
		r.Fatalf("calls have no result: %q", transcript(result))
	}
	return result
}

// fails starts the run "r", which must end with an error that holds want.
func (r *rig) fails(a *agent.Agent, want string) agent.Result {
	r.Helper()
	result, err := a.Run(r.Context(), "go", agent.Options{Run: "r"})
	contains(r, fmt.Sprint(err), want)
	stored := r.read("r")
	equal(r, stored.Status, protocol.RunError)
	contains(r, stored.Error, want)
	return result
}

type ending struct {
	agent.Result
	err error
}

// start drives the run "r" in the background, and returns once the tool "wait" runs.
func (r *rig) start(ctx context.Context, a *agent.Agent, thread string) <-chan ending {
	ended := make(chan ending, 1)
	go func() {
		result, err := a.Run(ctx, "go", agent.Options{Run: "r", Thread: thread})
		ended <- ending{result, err}
	}()
	<-r.waiting
	return ended
}

func (r *rig) read(run string) agent.Result {
	r.Helper()
	stored, err := agent.Read(r.Context(), r.pool, run)
	r.check(err)
	return stored
}

func (r *rig) life(key protocol.Key) pool.Life {
	r.Helper()
	life, err := r.pool.Life(r.Context(), key)
	r.check(err)
	return life
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) is(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got the error %v, want %v", err, want)
	}
}

// fake starts a strict provider, and returns a model that asks it.
func (r *rig) fake(provider modeltest.Provider, replies ...modeltest.Reply) (model.Model, *modeltest.Server) {
	r.Helper()
	server := modeltest.Start(r, provider, replies...)
	m, err := modelname.Open(server.Model, modelname.Settings{BaseURL: server.URL, API: server.API})
	r.check(err)
	return m, server
}

// quoting is a reply that answers with the last turn's results.
var quoting = modeltest.Func(func(req modeltest.Request) modeltest.Reply {
	return modeltest.Say(strings.Join(req.Results(), "\n"))
})

func call(name string, n int) protocol.ToolCall {
	return protocol.ToolCall{Name: name, Args: json.RawMessage(fmt.Sprintf(`{"n":%d}`, n))}
}

var wait = protocol.ToolCall{Name: "wait"}

// asks is a model that makes one turn of calls, and answers with their results.
func asks(calls ...protocol.ToolCall) model.Model {
	return script.New(script.Turn{Calls: calls}, script.Turn{Say: "{{results}}"})
}

func says(text string) model.Model { return script.New(script.Turn{Say: text}) }

func transcript(result agent.Result) (lines []string) {
	for _, m := range result.Messages {
		line := string(m.Role) + ": " + m.Content
		for _, c := range m.Calls {
			line += "<" + c.Name + ">"
		}
		lines = append(lines, line)
	}
	return lines
}

func kinds(result agent.Result) (all []protocol.Kind) {
	for _, m := range result.Messages {
		if m.Result != nil && m.Result.Error != nil {
			all = append(all, m.Result.Error.Kind)
		} else if m.Result != nil {
			all = append(all, "ok")
		}
	}
	return all
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%.3000s", diff)
	}
}

func contains(t testing.TB, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%.2000q lacks %q", got, want)
	}
}

func wrapTool(wrap func(context.Context, agent.ToolRequest, agent.ToolHandler) (protocol.Result, error)) agent.Middleware {
	return agent.Middleware{Name: "wrap_tool", WrapToolCall: wrap}
}

func wrapModel(wrap func(context.Context, agent.ModelRequest, agent.ModelHandler) (protocol.Message, error)) agent.Middleware {
	return agent.Middleware{Name: "wrap_model", WrapModelCall: wrap}
}

// gives is a hook that always returns the command.
func gives(command agent.Command) agent.Hook {
	return func(context.Context, agent.Run) (agent.Command, error) { return command, nil }
}
