// Package pooltest gives tests an open pool and running workers, on a real broker.
package pooltest

import (
	"context"
	"encoding/json"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// Broker is a natstest server or cluster.
type Broker interface{ Connect(testing.TB) *nats.Conn }

// Open opens the default pool on a connection of its own, and applies any settings.
func Open(t testing.TB, broker Broker, settings ...protocol.Settings) *pool.Pool {
	t.Helper()
	p, err := pool.Open(t.Context(), broker.Connect(t), pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	for _, change := range settings {
		if err := p.Configure(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// Worker is a running worker.
type Worker struct {
	*worker.Worker
	Conn *nats.Conn
	// Stop drains the worker, and returns what its Run did. The test's end aborts it.
	Stop func() error
}

// Serve starts a worker with the given tools.
func Serve(t testing.TB, broker Broker, served ...*tools.Tool) *Worker {
	t.Helper()
	return Start(t, broker.Connect(t), worker.Config{Tools: served})
}

// Start runs a worker, and returns once it is pulling.
func Start(t testing.TB, conn *nats.Conn, config worker.Config) *Worker {
	t.Helper()
	w, err := worker.New(conn, config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- w.Run(ctx) }()
	select {
	case <-w.Started():
	case err := <-done:
		cancel()
		t.Fatalf("the worker did not start: %v", err)
	}
	stop := sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { w.Abort(); _ = stop() })
	return &Worker{Worker: w, Conn: conn, Stop: stop}
}

// ToolCall returns a call whose id is its tool's name.
func ToolCall(name, args string) protocol.ToolCall {
	return protocol.ToolCall{ID: name, Name: name, Args: json.RawMessage(args)}
}

// Kill stops a worker with no last word to the broker, as a crash would.
func (w *Worker) Kill() {
	w.Conn.Close()
	w.Abort()
	_ = w.Stop() // it can only say that the connection is closed
}
