// Worker serves one Go function as a tool, on the broker at $NATS_URL.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

type input struct {
	Text string `json:"text"`
}

func countWords(_ context.Context, in input) (int, error) { return len(strings.Fields(in.Text)), nil }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := broker.Connect(ctx, os.Getenv("NATS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	tool := tools.New("count_words", "Count the words in a text.", countWords, tools.ReadOnly())
	w, err := worker.New(conn, worker.Config{Tools: []*tools.Tool{tool}})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
