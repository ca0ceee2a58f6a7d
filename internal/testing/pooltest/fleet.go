package pooltest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// Lease is a Fleet's, unless its settings give another.
const Lease = time.Second

// Fleet is a pool with a short lease on a broker of its own. Its own methods fail the test on an error.
type Fleet struct {
	*pool.Pool
	Broker Broker
	// Server is the broker, unless that is a cluster.
	Server *natstest.Server
	// Ctx ends with the test, or when the test has hung.
	Ctx context.Context

	t testing.TB
}

// NewFleet starts a broker, and opens a pool with the given settings.
func NewFleet(t testing.TB, settings ...protocol.Settings) *Fleet {
	t.Helper()
	server := natstest.Start(t)
	f := FleetOn(t, server, settings...)
	f.Server = server
	return f
}

// FleetOn is NewFleet on a broker that is running.
func FleetOn(t testing.TB, broker Broker, settings ...protocol.Settings) *Fleet {
	t.Helper()
	all := protocol.Settings{Lease: Lease}
	for _, change := range settings {
		all = change.Over(all)
	}
	// A janitor rests for half of the lease that it knows, so the pool is opened anew.
	Open(t, broker, all).Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &Fleet{Pool: Open(t, broker), Broker: broker, Ctx: ctx, t: t}
}

// Serve starts a worker with the given tools.
func (f *Fleet) Serve(served ...*tools.Tool) *Worker {
	f.t.Helper()
	return Serve(f.t, f.Broker, served...)
}

// Start starts a worker with the given config.
func (f *Fleet) Start(config worker.Config) *Worker {
	f.t.Helper()
	return Start(f.t, f.Broker.Connect(f.t), config)
}

// Register makes tools known, and leaves them with no worker.
func (f *Fleet) Register(served ...*tools.Tool) {
	f.t.Helper()
	f.Must(f.Serve(served...).Stop())
}

// Proxied returns a connection to the Server through a proxy of its own.
func (f *Fleet) Proxied() (*nats.Conn, *proxytest.Proxy) {
	f.t.Helper()
	proxy := proxytest.Start(f.t, f.Server.URL)
	conn, err := broker.Connect(f.Ctx, proxy.URL)
	f.Must(err)
	f.t.Cleanup(conn.Close)
	return conn, proxy
}

// Must ends the test if there is an error.
func (f *Fleet) Must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Do runs one call.
func (f *Fleet) Do(name, args string, opts ...pool.Options) protocol.Result {
	f.t.Helper()
	result, err := f.Call(f.Ctx, ToolCall(name, args), append(opts, pool.Options{})[0])
	f.Must(err)
	return result
}

// Queue stores calls, and returns a function that waits for their results.
func (f *Fleet) Queue(opts pool.Options, calls ...protocol.ToolCall) func() []protocol.Result {
	f.t.Helper()
	if opts.Run == "" {
		opts.Run = protocol.NewID()
	}
	detached := opts
	detached.Detach, detached.OnUpdate = true, nil
	_, err := f.CallAll(f.Ctx, calls, detached)
	f.Must(err)
	return func() []protocol.Result {
		f.t.Helper()
		results, err := f.CallAll(f.Ctx, calls, opts)
		f.Must(err)
		return results
	}
}

// Background runs calls while the test goes on, and returns a function that waits for their results.
func (f *Fleet) Background(opts pool.Options, calls ...protocol.ToolCall) func() []protocol.Result {
	var (
		results []protocol.Result
		err     error
		running sync.WaitGroup
	)
	running.Go(func() { results, err = f.CallAll(f.Ctx, calls, opts) })
	f.t.Cleanup(running.Wait)
	return func() []protocol.Result {
		f.t.Helper()
		running.Wait()
		f.Must(err)
		return results
	}
}

// Store returns what lies under the pool, for making states that only a crash leaves.
func (f *Fleet) Store() *store.Store { return dispatch.Of(f.Pool).Store() }

// Events returns a call's log, and then its late answers.
func (f *Fleet) Events(key protocol.Key) []protocol.Event {
	f.t.Helper()
	c, err := f.Store().Calls.Get(f.Ctx, key)
	f.Must(err)
	events, err := f.Store().Events.Log(f.Ctx, c)
	f.Must(err)
	return events
}

// JetStream returns a client for the broker, as an operator would use.
func (f *Fleet) JetStream() jetstream.JetStream {
	f.t.Helper()
	js, err := jetstream.New(f.Broker.Connect(f.t))
	f.Must(err)
	return js
}

// AwaitIdle returns once workers have dealt with every stored call.
func (f *Fleet) AwaitIdle() {
	f.t.Helper()
	Eventually(f.t, "the queues are empty", func() bool {
		infos, err := f.Tools(f.Ctx)
		f.Must(err)
		return !slices.ContainsFunc(infos, func(info pool.ToolInfo) bool {
			return info.Backlog+info.Running > 0 || !f.queueDrained(info.Name)
		})
	})
}

// queueDrained does not go by the queue's count of waiting calls, to which the broker adds one a moment after storing it.
func (f *Fleet) queueDrained(tool string) bool {
	f.t.Helper()
	newest, err := f.Store().Calls.Newest(f.Ctx, store.Selection{Lane: lifecycle.Ready, Tool: tool})
	f.Must(err)
	queue, err := f.Store().Queues.Get(f.Ctx, tool)
	if errors.Is(err, store.ErrNotFound) {
		return true
	}
	f.Must(err)
	return queue.Taken == 0 && newest <= max(queue.Delivered.Seq, f.Store().Known().Upkeep.Floors[tool])
}
