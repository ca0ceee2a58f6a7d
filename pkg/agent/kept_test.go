package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// crowded is a pool that holds about 200 calls. "refund" needs approval, and "slow" runs until it is released.
type crowded struct {
	*pooltest.Fleet
	t          *testing.T
	ship, slow *pooltest.Probe
}

func newCrowded(t *testing.T) *crowded {
	f := pooltest.NewFleet(t, protocol.Settings{MaxBytes: 256 << 10, Lease: 500 * time.Millisecond})
	c := &crowded{Fleet: f, t: t, ship: pooltest.NewProbe("ship", nil), slow: pooltest.Blocker("slow")}
	f.Serve(c.ship.Tool, c.slow.Tool, pooltest.NewProbe("refund", nil, tools.Approval()).Tool, pooltest.NewProbe("echo", nil).Tool)
	return c
}

func (c *crowded) crowdOut(key protocol.Key) {
	pooltest.Eventually(c.t, string(key)+" is trimmed", func() bool {
		_, err := c.CallAll(c.Ctx, pooltest.Calls("echo", 20), pool.Options{})
		c.Must(err)
		_, err = c.Store().Calls.Outline(c.Ctx, key)
		return errors.Is(err, store.ErrNotFound)
	})
}

// keptIn counts the results that a run's log keeps apart from its messages.
func keptIn(f *pooltest.Fleet, run string) (n int) {
	for step, err := range f.Store().Runs.Steps(f.Ctx, run, 0) {
		f.Must(err)
		n += len(step.Kept)
	}
	return n
}

func TestAPausedRunKeepsResultsThatThePoolTrims(t *testing.T) {
	t.Parallel()
	c := newCrowded(t)
	exclaim := wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		result, err := next(ctx, req)
		result.Content += "!"
		return result, err
	})
	a := agentOn(c.Fleet, agent.Config{Model: asks(call("ship", 1), call("refund", 2), call("refund", 3)), Middleware: []agent.Middleware{exclaim}})
	_, err := a.Run(c.Ctx, "Go.", agent.Options{Run: "r"})
	c.Must(err)
	c.Must(c.Approve(c.Ctx, "r.0.1", pool.Approval{Args: json.RawMessage(`{"n":7}`)}))
	_, err = a.Resume(c.Ctx, "r", agent.Options{})
	c.Must(err)
	c.crowdOut("r.0.0")
	c.crowdOut("r.0.1")
	c.Must(c.Approve(c.Ctx, "r.0.2", pool.Approval{}))
	told := 0
	result, err := a.Resume(c.Ctx, "r", agent.Options{OnEvent: func(e agent.Event) {
		if e.Call != nil && e.Call.Result != nil {
			told++
		}
	}})
	c.Must(err)
	equal(t, kinds(result), []protocol.Kind{"ok", "ok", "ok"})
	equal(t, result.Messages[2].Content, `{"n":1}!`)
	contains(t, result.Messages[3].Content, `the approver changed these arguments: {"n":7}`)
	equal(t, []int{told, keptIn(c.Fleet, "r"), c.ship.Runs()}, []int{3, 2, 1})
}

func TestALongTurnKeepsResultsThatThePoolTrims(t *testing.T) {
	t.Parallel()
	for _, then := range []string{"taken over", "cancelled"} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			c := newCrowded(t)
			a := agentOn(c.Fleet, agent.Config{Model: asks(call("ship", 1), call("slow", 2))})
			stopped := make(chan struct{})
			go func() {
				defer close(stopped)
				_, _ = a.Run(c.Ctx, "Go.", agent.Options{Run: "r"}) // as if killed, it can store no more once it is stopped
			}()
			c.ship.AwaitRuns(t, 1)
			c.crowdOut("r.0.0")
			var err error
			if then == "cancelled" {
				_, err = c.CancelRun(c.Ctx, "r")
			} else {
				_, err = a.Resume(c.Ctx, "r", agent.Options{OnEvent: func(e agent.Event) {
					if e.Type == agent.EventStart {
						c.slow.Release()
					}
				}})
			}
			c.Must(err)
			<-stopped
			result, err := agent.Read(c.Ctx, c.Pool, "r")
			c.Must(err)
			equal(t, kinds(result)[0], "ok")
		})
	}
}

func TestOnlyATurnThatIsCutShortKeepsItsResults(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: time.Minute})
	f.Serve(pooltest.NewProbe("ship", nil).Tool)
	_, err := agentOn(f, agent.Config{Model: asks(call("ship", 1))}).Run(f.Ctx, "Go.", agent.Options{Run: "quick"})
	f.Must(err)

	ctx, interrupt := context.WithCancel(f.Ctx)
	defer interrupt()
	interrupts := wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		defer interrupt()
		return next(ctx, req)
	})
	result, _ := agentOn(f, agent.Config{Model: asks(call("ship", 1)), Middleware: []agent.Middleware{interrupts}}).Run(ctx, "Go.", agent.Options{Run: "cut"})
	equal(t, result.Status, protocol.RunInterrupted)
	equal(t, []int{keptIn(f, "quick"), keptIn(f, "cut")}, []int{0, 1})
}
