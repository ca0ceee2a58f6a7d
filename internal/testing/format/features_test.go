package format_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func readOnlyEcho() *tools.Tool { return newTool("echo", echoArgs, tools.ReadOnly()) }

// inSession returns a tool with sessions of its own kind.
func inSession(name string, idle time.Duration) *tools.Tool {
	open := func(context.Context, tools.Session) (int, error) { return 0, nil }
	sessions := tools.NewSessions(tools.SessionConfig{Kind: name, Key: "{{call.run}}", Idle: idle}, open, nil)
	return newTool(name, func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		_, err := sessions.State(ctx)
		return protocol.Result{Content: string(args)}, err
	}, sessions.Option())
}

// scripted returns an agent that makes one turn of calls, and then says a text.
func scripted(t *testing.T, p *pool.Pool, config agent.Config, say string, calls ...protocol.ToolCall) *agent.Agent {
	t.Helper()
	config.Model = script.New(script.Turn{Calls: calls}, script.Turn{Say: say})
	a, err := agent.New(p, config)
	must(t, err)
	return a
}

// keeper pauses with one result of its turn in hand.
func keeper(t *testing.T, p *pool.Pool) *agent.Agent {
	return scripted(t, p, agent.Config{}, "{{results}}", pooltest.ToolCall("echo", `{"n":1}`), pooltest.ToolCall("refund", `{"cents":1}`))
}

// backgrounder pauses with its call in the background.
func backgrounder(t *testing.T, p *pool.Pool) *agent.Agent {
	return scripted(t, p, agent.Config{BackgroundAfter: time.Hour}, "{{result refund}}", pooltest.ToolCall("refund", `{"cents":2}`))
}

// summarizer answers at once, and first summarizes a long thread with the given text.
func summarizer(t *testing.T, p *pool.Pool, summary string) *agent.Agent {
	a, err := agent.New(p, agent.Config{
		Model:      script.New(script.Turn{Say: "Noted."}),
		Middleware: []agent.Middleware{agent.Summarize(agent.Summarizing{AfterTokens: 2000, Keep: 1, Model: script.New(script.Turn{Say: summary})})},
	})
	must(t, err)
	return a
}

// approveAndResume resumes a run once its held call has its result.
func approveAndResume(ctx context.Context, t *testing.T, p *pool.Pool, a *agent.Agent, held protocol.Key) agent.Result {
	t.Helper()
	must(t, p.Approve(ctx, held, pool.Approval{By: "ada"}))
	pooltest.Eventually(t, "the approved call has run", func() bool {
		life, err := p.Life(ctx, held)
		return err == nil && life.Status == protocol.StatusOK
	})
	result, err := a.Resume(ctx, held.Run(), agent.Options{})
	must(t, err)
	return result
}

// payroll is a batch that crowds a pool of 256 KiB.
func payroll() []protocol.ToolCall {
	call := pooltest.ToolCall("echo", `{"text":"`+strings.Repeat("x", 28<<10)+`"}`)
	return []protocol.ToolCall{call, call}
}

// fillFeatures makes a pool write, one at a time, the records of format 2 that fill leaves out.
func fillFeatures(t *testing.T) (f *pooltest.Fleet, workers []string) {
	f = pooltest.NewFleet(t, protocol.Settings{Lease: time.Hour, Retention: century, ApprovalWait: century, WorkerWait: century})
	live := f.Serve(readOnlyEcho(), refund(), inSession("browse", century), pooltest.NewParker("render", nil).Tool)
	awaitScheduler(t, f, live)
	writeReceipt(t, f)
	writeParkedAndCarried(t, f)

	retired := f.Serve(inSession("shell", time.Millisecond)) // a drain waits for its sessions
	pooltest.Want(t, f.Do("shell", `{}`, pool.Options{Run: "closed"}), "ok")
	f.Must(retired.Stop())
	pooltest.Want(t, f.Do("browse", `{}`, pool.Options{Run: "open", Scope: "acme"}), "ok")
	pooltest.Eventually(t, "a heartbeat lists the session", func() bool {
		sessions, err := f.Sessions(f.Ctx)
		return err == nil && len(sessions) == 1
	})

	writeRuns(t, f)
	writeBookmark(f)
	_, err := f.Store().Runs.ClaimID(f.Ctx, "claimed", true)
	f.Must(err)
	f.AwaitIdle()
	return f, []string{retired.Info().ID, live.Info().ID}
}

// writeReceipt crowds the pool for one pass. The trim that this plans is a lease away.
func writeReceipt(t *testing.T, f *pooltest.Fleet) {
	for n := range payroll() {
		_, err := f.CallAll(f.Ctx, payroll()[:n+1], pool.Options{Run: "payroll", Scope: "acme"})
		f.Must(err)
	}
	f.AwaitIdle()
	f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 256 << 10}))
	pooltest.Eventually(t, "a trim is planned", func() bool {
		f.Must(janitor.Pass(f.Ctx, f.Store(), 0))
		upkeep := f.Store().Known().Upkeep
		return len(upkeep.Cuts) > 0 && !upkeep.Busy
	})
	f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 1 << 30}))
}

func writeParkedAndCarried(t *testing.T, f *pooltest.Fleet) {
	key := f.Do("render", `{}`, pool.Options{Run: "parked", Detach: true, Deadline: century / 2}).Key
	pooltest.Eventually(t, "the parked call is set aside", func() bool {
		c, err := f.Store().Calls.Get(f.Ctx, key)
		return err == nil && c.Lane == lifecycle.Waiting
	})
	c, err := f.Store().Calls.Get(f.Ctx, key)
	f.Must(err)
	f.Must(f.Store().Events.Carry(f.Ctx, c))
}

// writeBookmark stores what a server would, had it looked at the first run and found it paused.
func writeBookmark(f *pooltest.Fleet) {
	runs := f.Store().Runs
	paused, err := runs.Get(f.Ctx, "kept")
	f.Must(err)
	bookmark, err := runs.Bookmark(f.Ctx, nil)
	f.Must(err)
	bookmark.Through, bookmark.Open = paused.Seq, []uint64{paused.Seq}
	f.Must(runs.SetBookmark(f.Ctx, *bookmark))
}

func writeRuns(t *testing.T, f *pooltest.Fleet) {
	run := func(a *agent.Agent, prompt string, opts agent.Options, want protocol.RunStatus) {
		t.Helper()
		result, err := a.Run(f.Ctx, prompt, opts)
		f.Must(err)
		same(t, "the status of "+opts.Run, result.Status, want)
	}
	run(keeper(t, f.Pool), "Go.", agent.Options{Run: "kept"}, protocol.RunPaused)
	for _, id := range []string{"out", "back"} {
		run(backgrounder(t, f.Pool), "Go.", agent.Options{Run: id}, protocol.RunPaused)
	}
	approveAndResume(f.Ctx, t, f.Pool, backgrounder(t, f.Pool), "back.0.0")

	for n := range 2 {
		run(summarizer(t, f.Pool, "They wrote x."), strings.Repeat("x", 5000), agent.Options{Run: fmt.Sprint("long", n), Thread: "long"}, protocol.RunOK)
	}

	first, second := pooltest.ToolCall("echo", `{"n":1}`), protocol.ToolCall{ID: "other", Name: "echo", Args: json.RawMessage(`{"n":2}`)}
	run(scripted(t, f.Pool, agent.Config{}, "Done.", first), "Go.", agent.Options{Run: "parent"}, protocol.RunOK)
	// From turn 0 it takes the parent's record and makes a call of its own. From turn 1 it has the parent's turn as its past.
	for turn := range 2 {
		_, err := scripted(t, f.Pool, agent.Config{}, "{{results}}", first, second).
			Fork(f.Ctx, agent.Branch{Run: "parent", Turn: turn}, agent.Options{Run: fmt.Sprint("fork", turn)})
		f.Must(err)
	}
	// A fork of a paused run tells it of a new side effect.
	_, err := scripted(t, f.Pool, agent.Config{}, "Done.", pooltest.ToolCall("refund", `{"cents":3}`)).
		Fork(f.Ctx, agent.Branch{Run: "kept"}, agent.Options{Run: "fork2"})
	f.Must(err)
}
