// Agent answers the question on its command line, with the tools of the pool at $NATS_URL.
// It needs $OPENAI_API_KEY, or a compatible server at $OPENAI_BASE_URL.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/model/openai"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func main() {
	ctx := context.Background()
	conn := must(broker.Connect(ctx, os.Getenv("NATS_URL")))
	defer conn.Close()
	p := must(pool.Open(ctx, conn, pool.Config{}))
	defer p.Close()

	model := must(openai.New(openai.Config{Model: "gpt-6-luna", API: openai.Responses}))
	a := must(agent.New(p, agent.Config{Model: model, System: "You are a concise assistant."}))
	result := must(a.Run(ctx, strings.Join(os.Args[1:], " "), agent.Options{}))
	fmt.Println(result.Answer)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
