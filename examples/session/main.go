// Session serves a shopping cart that lives in memory: one for each thread, on one worker.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

type cart struct{ items []string }

type input struct {
	Item string `json:"item"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := broker.Connect(ctx, os.Getenv("NATS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	open := func(context.Context, tools.Session) (*cart, error) { return &cart{}, nil }
	carts := tools.NewSessions(tools.SessionConfig{Kind: "cart", Key: "{{call.thread}}"}, open, nil)
	add := tools.New("add_to_cart", "Put an item in the cart, and list the cart.", func(ctx context.Context, in input) ([]string, error) {
		c, err := carts.State(ctx)
		if err != nil {
			return nil, err
		}
		c.items = append(c.items, in.Item) // a session has one call at a time, so it needs no lock
		return c.items, nil
	}, carts.Option())

	w, err := worker.New(conn, worker.Config{Tools: []*tools.Tool{add}})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
