// Middleware is a worker with a step of its own, which refuses any call that names no user.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// needUser reads the call's meta, which the caller sets and a model cannot.
func needUser(next middleware.Handler) middleware.Handler {
	return func(ctx context.Context, req middleware.Request) (protocol.Result, error) {
		if req.Call.Meta["user"] == "" {
			return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "sign in first")
		}
		return next(ctx, req)
	}
}

func whoami(ctx context.Context, _ struct{}) (string, error) {
	return tools.CallFrom(ctx).Meta["user"], nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := broker.Connect(ctx, os.Getenv("NATS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	w, err := worker.New(conn, worker.Config{
		Tools:      []*tools.Tool{tools.New("whoami", "Name the user who is signed in.", whoami, tools.ReadOnly())},
		Middleware: []middleware.Middleware{needUser},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
