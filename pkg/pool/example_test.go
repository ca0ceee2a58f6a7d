package pool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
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

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	dir := must(os.MkdirTemp("", "toolpool"))
	defer os.RemoveAll(dir)
	broker := must(embedded.Open(ctx, embedded.Config{Dir: dir}))
	defer broker.Close()

	w := must(worker.New(broker.Conn(), worker.Config{Tools: []*tools.Tool{builtin.Calculator()}}))
	drained := make(chan error)
	go func() { drained <- w.Run(ctx) }()
	defer func() { stop(); <-drained }()
	<-w.Started()

	p := must(pool.Open(ctx, broker.Conn(), pool.Config{}))
	defer p.Close()
	results := must(p.CallAll(ctx, []protocol.ToolCall{
		{ID: "a", Name: "calculator", Args: json.RawMessage(`{"expression": "15*8"}`)},
		{ID: "b", Name: "abacus"},
	}, pool.Options{}))
	for _, result := range results {
		fmt.Println(result.ToolCallID, result.Status, result.Content)
	}
	// Output:
	// a ok 120
	// b error Error: abacus is not a known tool: the tools are calculator
}
