package worker_test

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

	type Person struct {
		Name string `json:"name"`
	}
	greet := tools.New("greet", "Greet a person.", func(_ context.Context, in Person) (string, error) {
		return "Hello, " + in.Name, nil
	}, tools.ReadOnly())

	w := must(worker.New(broker.Conn(), worker.Config{Tools: []*tools.Tool{greet}}))
	drained := make(chan error)
	go func() { drained <- w.Run(ctx) }()
	<-w.Started()

	p := must(pool.Open(ctx, broker.Conn(), pool.Config{}))
	defer p.Close()
	result := must(p.Call(ctx, protocol.ToolCall{Name: "greet", Args: json.RawMessage(`{"name": "Ada"}`)}, pool.Options{}))
	fmt.Println(result.Content)

	stop()
	fmt.Println("drained:", <-drained)
	// Output:
	// Hello, Ada
	// drained: <nil>
}
