package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// examplePool returns a pool on an embedded broker, with a worker that serves the tools.
func examplePool(served ...*tools.Tool) (p *pool.Pool, closeAll func()) {
	ctx, stop := context.WithCancel(context.Background())
	dir := must(os.MkdirTemp("", "toolpool"))
	broker := must(embedded.Open(ctx, embedded.Config{Dir: dir}))
	w := must(worker.New(broker.Conn(), worker.Config{Tools: served}))
	drained := make(chan error)
	go func() { drained <- w.Run(ctx) }()
	<-w.Started()
	p = must(pool.Open(ctx, broker.Conn(), pool.Config{}))
	return p, func() {
		p.Close()
		stop()
		<-drained
		_ = broker.Close()
		_ = os.RemoveAll(dir)
	}
}

func Example() {
	p, closeAll := examplePool(builtin.Calculator())
	defer closeAll()

	scripted := script.New(
		script.Turn{Calls: []protocol.ToolCall{{ID: "sum", Name: "calculator", Args: json.RawMessage(`{"expression": "15*8"}`)}}},
		script.Turn{Say: "It is {{result sum}}."},
	)
	a := must(agent.New(p, agent.Config{Model: scripted, System: "You are a concise assistant."}))
	result := must(a.Run(context.Background(), "What is 15 times 8?", agent.Options{}))
	fmt.Println(result.Answer)
	fmt.Println(len(result.Messages), "messages,", result.Usage.ToolCalls, "tool call")
	// Output:
	// It is 120.
	// 4 messages, 1 tool call
}
