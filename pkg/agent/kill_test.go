package agent_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/config/modelname"
	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// stepping calls step in every hook, and on both sides of every model call and tool call.
func stepping(step func(name string)) agent.Middleware {
	hook := func(name string) agent.Hook {
		return func(context.Context, agent.Run) (agent.Command, error) {
			step(name)
			return agent.Command{}, nil
		}
	}
	return agent.Middleware{
		Name: "stepping", BeforeAgent: hook("BeforeAgent"), BeforeModel: hook("BeforeModel"), AfterModel: hook("AfterModel"), AfterAgent: hook("AfterAgent"),
		WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			step("before a call")
			defer step("after a call")
			return next(ctx, req)
		},
	}
}

// orchestrate drives the run "r", and at the given step prints its name and freezes. Its arguments are the
// broker, the provider, the step, the model, its API and BackgroundAfter.
func orchestrate(args []string) error {
	ctx := context.Background()
	var steps atomic.Int32
	step := func(name string) {
		if strconv.Itoa(int(steps.Add(1))) == args[2] {
			fmt.Println(name)
			select {}
		}
	}
	p := must(pool.Open(ctx, must(broker.Connect(ctx, args[0])), pool.Config{}))
	a := must(agent.New(p, agent.Config{
		Model:      must(modelname.Open(args[3], modelname.Settings{BaseURL: args[1], API: args[4]})),
		Middleware: []agent.Middleware{stepping(step)}, BackgroundAfter: must(time.ParseDuration(args[5])),
	}))
	_, err := a.Run(ctx, "go", agent.Options{Run: "r", OnEvent: func(e agent.Event) {
		switch {
		case e.Type == agent.EventCall && e.Call.State == protocol.StateRunning:
			step("a call is running")
		case e.Type != agent.EventCall:
			step("event " + string(e.Type))
		}
	}})
	return err
}

func TestARunThatIsKilledAtEachStepResumes(t *testing.T) {
	threeTurns := modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		switch req.Turn() {
		case 0:
			return modeltest.Calls(modeltest.Call{ID: "a", Name: "ship", Args: `{"n":1}`}, modeltest.Call{ID: "b", Name: "ship", Args: `{"n":2}`})
		case 1:
			return modeltest.Calls(modeltest.Call{ID: "c", Name: "ship", Args: `{"n":3}`})
		}
		return modeltest.Say(req.Results()[0])
	})
	for step, last := 1, false; !last; step++ {
		last = true // unless the process gets to an earlier step than its last
		t.Run(strconv.Itoa(step), func(t *testing.T) {
			r := newRig(t)
			_, first := r.fake(modeltest.OpenAI, threeTurns)
			output, input, err := os.Pipe()
			r.check(err)
			defer output.Close()
			cmd := testproc.Command("orchestrator", r.broker.URL, first.URL, strconv.Itoa(step), first.Model, first.API, "0")
			cmd.Stdout, cmd.Stderr = input, os.Stderr
			process := testproc.Start(t, cmd)
			input.Close()
			name, _ := bufio.NewReader(output).ReadString('\n')
			process.Kill()
			t.Log("killed at", name)
			last = name == "event done\n" || name == ""

			stored := 0
			for _, message := range r.read("r").Messages {
				if message.Role == protocol.RoleAssistant {
					stored++
				}
			}
			m, second := r.fake(modeltest.OpenAI, threeTurns)
			result := r.resume(r.agent(m, stepping(func(string) {})))
			equal(t, transcript(result), []string{
				"user: go", "assistant: <ship><ship>", "tool: ship 1", "tool: ship 2", "assistant: <ship>", "tool: ship 3", "assistant: ship 3",
			})
			equal(t, r.ran.sorted(), []string{"ship 1", "ship 2", "ship 3"})
			equal(t, []any{result.Answer, len(second.Requests()), result.Usage.ToolCalls}, []any{"ship 3", 3 - stored, 3})
		})
	}
}
