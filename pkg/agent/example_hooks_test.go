package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
)

type query struct {
	City string `json:"city"`
}

// askWeather runs an agent that asks for the weather in each of the cities, and prints its answer.
func askWeather(ctx context.Context, middleware agent.Middleware, cities ...string) {
	weather := tools.New("weather", "Today's weather in a city.", func(_ context.Context, in query) (string, error) {
		if in.City != "Oslo" {
			return "", protocol.Errorf(protocol.KindNotFound, "no city is named %s", in.City)
		}
		return "Snow in Oslo.", nil
	}, tools.ReadOnly())
	p, closeAll := examplePool(weather)
	defer closeAll()

	var asking script.Turn
	for _, city := range cities {
		asking.Calls = append(asking.Calls, protocol.ToolCall{Name: "weather", Args: must(json.Marshal(query{city}))})
	}
	a := must(agent.New(p, agent.Config{Model: script.New(asking, script.Turn{Say: "{{results}}"}), Middleware: []agent.Middleware{middleware}}))
	fmt.Println(must(a.Run(ctx, "How is the weather?", agent.Options{})).Answer)
}

func ExampleMiddleware_loggingAndTiming() {
	log := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTimes}))
	timing := agent.Middleware{
		Name: "timing",
		WrapModelCall: func(ctx context.Context, req agent.ModelRequest, next agent.ModelHandler) (protocol.Message, error) {
			began := time.Now()
			message, err := next(ctx, req)
			log.Info("model", "turn", req.Run.Turns, "calls", len(message.Calls), "took", time.Since(began))
			return message, err
		},
		WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			began := time.Now()
			result, err := next(ctx, req)
			log.Info("tool", "name", req.Call.Name, "status", result.Status, "took", time.Since(began))
			return result, err
		},
	}
	askWeather(context.Background(), timing, "Oslo")
	// Output:
	// level=INFO msg=model turn=0 calls=1
	// level=INFO msg=tool name=weather status=ok
	// level=INFO msg=model turn=1 calls=0
	// Snow in Oslo.
}

// withoutTimes keeps an example's output the same on every run.
func withoutTimes(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey || attr.Key == "took" {
		return slog.Attr{}
	}
	return attr
}

func ExampleMiddleware_retryWithChangedArguments() {
	renamed := map[string]string{"Christiania": "Oslo"}
	retry := agent.Middleware{
		Name: "renamed_cities",
		WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			result, err := next(ctx, req)
			var in query
			if result.Error == nil || json.Unmarshal(req.Call.Args, &in) != nil || renamed[in.City] == "" {
				return result, err
			}
			fmt.Println(result.Content)
			req.Call.Args = must(json.Marshal(query{renamed[in.City]}))
			return next(ctx, req)
		},
	}
	askWeather(context.Background(), retry, "Christiania")
	// Output:
	// Error: weather found nothing after 1 try: no city is named Christiania
	// Snow in Oslo.
}

func ExampleMiddleware_blockingATool() {
	block := agent.Middleware{
		Name: "block_weather",
		WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			if req.Call.Name == "weather" {
				return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "look out of the window")
			}
			return next(ctx, req)
		},
	}
	askWeather(context.Background(), block, "Oslo")
	// Output: Error: weather was denied: look out of the window
}

func ExampleWithContext_authorisation() {
	type user struct{ Tools []string }
	authorise := agent.Middleware{
		Name: "authorise",
		WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			if who, _ := agent.ContextFrom[user](ctx); !slices.Contains(who.Tools, req.Call.Name) {
				return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "this user may not use it")
			}
			return next(ctx, req)
		},
	}
	askWeather(agent.WithContext(context.Background(), user{Tools: []string{"weather"}}), authorise, "Oslo")
	askWeather(context.Background(), authorise, "Oslo")
	// Output:
	// Snow in Oslo.
	// Error: weather was denied: this user may not use it
}

func ExampleState_usageDashboard() {
	perTool := agent.State[map[string]int]{Name: "per_tool", Reduce: func(counts, more map[string]int) map[string]int {
		for name, n := range counts {
			more[name] += n
		}
		return more
	}}
	dashboard := agent.Middleware{
		Name: "dashboard",
		WrapToolCall: func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
			agent.Issue(ctx, agent.Command{Updates: []agent.Update{perTool.Update(map[string]int{req.Call.Name: 1})}})
			return next(ctx, req)
		},
		AfterAgent: func(_ context.Context, run agent.Run) (agent.Command, error) {
			fmt.Println("model calls:", run.Usage.ModelCalls)
			fmt.Println("tool calls: ", run.Usage.ToolCalls, perTool.Get(run.State))
			fmt.Println("tool errors:", run.Usage.ToolErrors)
			return agent.Command{}, nil
		},
	}
	askWeather(context.Background(), dashboard, "Oslo", "Atlantis")
	// Output:
	// model calls: 2
	// tool calls:  2 map[weather:2]
	// tool errors: 1
	// Snow in Oslo.
	// Error: weather found nothing after 1 try: no city is named Atlantis
}

// offline is a model whose provider is down.
type offline struct{}

func (offline) Name() string { return "offline" }

func (offline) Generate(context.Context, model.Request) (protocol.Message, error) {
	return protocol.Message{}, io.ErrUnexpectedEOF
}

func ExampleModelFallback() {
	p, closeAll := examplePool(builtin.Calculator())
	defer closeAll()

	spare := script.New(script.Turn{Say: "Hello from the spare."})
	a := must(agent.New(p, agent.Config{Model: offline{}, Middleware: []agent.Middleware{agent.ModelFallback(spare)}}))
	result := must(a.Run(context.Background(), "Hello?", agent.Options{}))
	fmt.Println(result.Answer, result.Messages[1].Model)
	// Output: Hello from the spare. script:inline
}
