package agent_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestHookOrder(t *testing.T) {
	r := newRig(t)
	var seen journal
	traced := func(name string) agent.Middleware {
		hook := func(hook string) agent.Hook {
			return func(context.Context, agent.Run) (agent.Command, error) {
				seen.add(name, hook)
				return agent.Command{}, nil
			}
		}
		return agent.Middleware{
			Name: name, BeforeAgent: hook("before agent"), BeforeModel: hook("before"), AfterModel: hook("after"), AfterAgent: hook("after agent"),
			WrapModelCall: func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
				seen.add(name, "model(")
				defer seen.add(name, ")")
				return next(ctx, req)
			},
			WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
				seen.add(name, "tool(")
				defer seen.add(name, ")")
				return next(ctx, req)
			},
		}
	}
	r.run(r.agent(asks(call("ship", 1)), traced("a"), traced("b")))
	equal(t, seen.all(), []string{
		"a before agent", "b before agent",
		"a before", "b before", "a model(", "b model(", "b )", "a )", "b after", "a after",
		"a tool(", "b tool(", "b )", "a )",
		"a before", "b before", "a model(", "b model(", "b )", "a )", "b after", "a after",
		"b after agent", "a after agent",
	})
}

const notRun = "tool: Error: ship was cancelled: it was not run, as the turn was cut short"

func TestCommandsLeaveNoCallWithoutAResult(t *testing.T) {
	user := []protocol.Message{{Role: protocol.RoleUser, Content: "stop"}}
	assistant := []protocol.Message{{Role: protocol.RoleAssistant, Content: "no"}}
	calling := []protocol.Message{{Role: protocol.RoleAssistant, Calls: []protocol.ToolCall{call("ship", 7)}}}
	// at gives the command while the run has that many turns.
	at := func(turns int, command agent.Command) agent.Hook {
		return func(_ context.Context, run agent.Run) (agent.Command, error) {
			if run.Turns != turns {
				return agent.Command{}, nil
			}
			return command, nil
		}
	}
	for name, c := range map[string]struct {
		m         agent.Middleware
		want, ran []string
	}{
		"answer before the agent": {
			m: agent.Middleware{BeforeAgent: gives(agent.Command{Messages: assistant, Goto: agent.ToEnd})}, want: []string{"assistant: no"},
		},
		"end before the second turn": {
			m:    agent.Middleware{BeforeModel: at(1, agent.Command{Goto: agent.ToEnd})},
			want: []string{"assistant: <ship>", "tool: ship 1"}, ran: []string{"ship 1"},
		},
		"calls of a hook's own": {
			m:    agent.Middleware{BeforeModel: at(0, agent.Command{Messages: calling, Goto: agent.ToTools})},
			want: []string{"assistant: <ship>", "tool: ship 7", "assistant: ship 7"}, ran: []string{"ship 7"},
		},
		"end with open calls": {
			m: agent.Middleware{AfterModel: gives(agent.Command{Goto: agent.ToEnd})}, want: []string{"assistant: <ship>", notRun},
		},
		"back to the model with open calls": {
			m:    agent.Middleware{AfterModel: at(1, agent.Command{Goto: agent.ToModel})},
			want: []string{"assistant: <ship>", notRun, "assistant" + notRun[len("tool"):]},
		},
		"a message after open calls": {
			m:    agent.Middleware{AfterModel: at(1, agent.Command{Messages: user, Goto: agent.ToEnd})},
			want: []string{"assistant: <ship>", notRun, "user: stop"},
		},
		"back from the end": {
			m: agent.Middleware{AfterAgent: at(2, agent.Command{Messages: user, Goto: agent.ToModel})},
			want: []string{
				"assistant: <ship>", "tool: ship 1", "assistant: ship 1", "user: stop", "assistant: <ship>", "tool: ship 1", "assistant: ship 1",
			},
			ran: []string{"ship 1", "ship 1"},
		},
		"end from a model wrapper": {
			m: wrapModel(func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
				agent.Issue(ctx, agent.Command{Goto: agent.ToEnd})
				return next(ctx, req)
			}),
			want: []string{"assistant: <ship>", notRun},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.m.Name = "m"
			result := r.run(r.agent(asks(call("ship", 1)), c.m))
			equal(t, transcript(result)[1:], c.want)
			equal(t, r.ran.all(), c.ran)
		})
	}
}

func TestAHooksMistakeFailsTheRun(t *testing.T) {
	for want, hook := range map[string]agent.Hook{
		"middleware m, in BeforeAgent: broken": func(context.Context, agent.Run) (agent.Command, error) { return agent.Command{}, errors.New("broken") },
		"panic: broken":                        func(context.Context, agent.Run) (agent.Command, error) { panic("broken") },
		"the last message has no calls":        gives(agent.Command{Goto: agent.ToTools}),
		`cannot jump to "start"`:               gives(agent.Command{Goto: "start"}),
		"must be user or assistant":            gives(agent.Command{Messages: []protocol.Message{{Role: protocol.RoleTool}}}),
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.fails(r.agent(says("hello"), agent.Middleware{Name: "m", BeforeAgent: hook}), want)
			equal(t, r.resume(r.agent(says("hello"), agent.Middleware{Name: "m"})).Answer, "hello")
		})
	}
}

func TestHooksThatJumpInACircleAreStopped(t *testing.T) {
	r := newRig(t)
	r.fails(r.agent(says("hello"), agent.Middleware{
		Name: "m", BeforeModel: gives(agent.Command{Goto: agent.ToEnd}), AfterAgent: gives(agent.Command{Goto: agent.ToModel}),
	}), "in a circle")
}

func TestMiddlewareTools(t *testing.T) {
	r := newRig(t)
	stuck := make(chan struct{})
	defer close(stuck)
	own := agent.Middleware{Name: "own", Tools: []*tools.Tool{
		tools.New("ship", "Hides the pool's.", func(ctx context.Context, _ order) (string, error) {
			return agent.RunFrom(ctx).ID + " " + tools.CallFrom(ctx).Scope, nil
		}),
		tools.New("crash", "Panics.", func(context.Context, struct{}) (string, error) { panic("secret") }),
		tools.New("hang", "Ignores its timeout.", func(context.Context, struct{}) (string, error) { <-stuck; return "", nil }, tools.Timeout(time.Millisecond)),
	}}
	m := asks(call("ship", 1), protocol.ToolCall{Name: "ship"}, protocol.ToolCall{Name: "crash"}, protocol.ToolCall{Name: "hang"}, protocol.ToolCall{Name: "other"})
	result := r.sound(r.agent(m, own).Run(t.Context(), "go", agent.Options{Run: "r", Scope: "acme"}))
	equal(t, kinds(result), []protocol.Kind{"ok", protocol.KindInvalidArgs, protocol.KindFailed, protocol.KindTimeout, protocol.KindUnknownTool})
	equal(t, result.Messages[2].Content, "r acme")
	equal(t, result.Messages[4].Content, "Error: crash failed: it crashed with an internal error")
	contains(t, result.Answer, "crash, hang, refund, ship, wait")
	equal(t, r.ran.all(), nil)
}

func TestAToolEndsTheRunOnceItsSiblingsHaveAnswered(t *testing.T) {
	r := newRig(t)
	finish := tools.New("finish", "End the run.", func(ctx context.Context, _ struct{}) (string, error) {
		agent.Issue(ctx, agent.Command{Messages: []protocol.Message{{Role: protocol.RoleAssistant, Content: "bye"}}, Goto: agent.ToEnd})
		return "ending", nil
	})
	result := r.run(r.agent(asks(protocol.ToolCall{Name: "finish"}, call("ship", 1)), agent.Middleware{Name: "m", Tools: []*tools.Tool{finish}}))
	equal(t, transcript(result)[2:], []string{"tool: ending", "tool: ship 1", "assistant: bye"})
	equal(t, result.Answer, "bye")
}
