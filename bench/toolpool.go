package main

import (
	"context"
	"encoding/json"
	"flag"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// runToolpoolWorker serves read, write, cached and slow with the default chain, and any number
// of tools like read, named tool0 and on.
func runToolpoolWorker(ctx context.Context, args []string, ready func(string)) {
	flags := flag.NewFlagSet("toolpool", flag.ExitOnError)
	url, redis := flags.String("nats", "", ""), flags.String("redis", "", "")
	slots, extra, delay := flags.Int("slots", inFlight, ""), flags.Int("tools", 0, ""), flags.Duration("slow", 100*time.Millisecond, "")
	large := flags.Bool("large", false, "")
	check(flags.Parse(args))

	quick := func(_ context.Context, j job) (string, error) { return j.answer(), nil }
	slow := func(_ context.Context, j job) (string, error) { time.Sleep(*delay); return j.answer(), nil }
	const description = "Answer a job."
	width := tools.Concurrency(*slots)
	config := worker.Config{Tools: []*tools.Tool{
		tools.New("read", description, quick, width, tools.ReadOnly()),
		tools.New("write", description, quick, width),
		tools.New("cached", description, quick, width, tools.ReadOnly(), tools.Cache(time.Hour)),
		tools.New("slow", description, slow, width, tools.ReadOnly()),
	}}
	for i := range *extra {
		config.Tools = append(config.Tools, tools.New("tool"+strconv.Itoa(i), description, quick, width, tools.ReadOnly()))
	}
	if *large {
		fill := func(context.Context, struct{}) (string, error) { return largeText(), nil }
		config.Tools = append(config.Tools, tools.New("large", description, fill, width))
	}
	if *redis != "" {
		config.Cache = must(cache.NewRedis(*redis, zerolog.Nop()))
	}
	w := must(worker.New(must(broker.Connect(ctx, *url)), config))
	go func() { <-w.Started(); ready("") }()
	check(w.Run(ctx))
}

// fleet is toolpool as a system, with the pool that its caller uses.
type fleet struct {
	system
	pool *pool.Pool
}

func (b *bench) startToolpool(workerArgs ...string) fleet {
	return b.startToolpoolOn(b.startBroker(), workerArgs...)
}

// startBrokerAt starts a broker with an empty pool of the given format.
func (b *bench) startBrokerAt(format int) process {
	ctx, server := context.Background(), b.startBroker()
	conn := must(broker.Connect(ctx, server.url))
	defer conn.Close()
	must(pool.Open(ctx, conn, pool.Config{})).Close()
	const subject = "toolpool.default.settings"
	js := must(jetstream.New(conn))
	var settings map[string]json.RawMessage
	check(json.Unmarshal(must(must(js.Stream(ctx, "TOOLPOOL_default_CONFIG")).GetLastMsgForSubject(ctx, subject)).Data, &settings))
	settings["v"] = json.RawMessage(strconv.Itoa(format))
	must(js.Publish(ctx, subject, must(json.Marshal(settings))))
	return server
}

func (b *bench) startToolpoolOn(server process, workerArgs ...string) fleet {
	return connectTo(server, b.start("toolpool", append(workerArgs, "-nats", server.url)...))
}

// connectTo opens the caller's pool on a server that has its worker.
func connectTo(server, worker process) fleet {
	f := fleet{system: system{server: server, worker: worker}}
	conn := must(broker.Connect(context.Background(), server.url))
	f.pool = must(pool.Open(context.Background(), conn, pool.Config{}))
	f.disconnect = func() { f.pool.Close(); conn.Close() }
	return f
}

func toolCall(tool string, n int) protocol.ToolCall {
	return protocol.ToolCall{ID: "call_" + strconv.Itoa(n), Name: tool, Args: jobJSON(n)}
}

// one makes single calls to a tool.
func (f fleet) one(tool string) caller {
	return func(n int) {
		verify(n, must(f.pool.Call(context.Background(), toolCall(tool, n), pool.Options{})).Content)
	}
}

func (f fleet) hit(int) {
	result := must(f.pool.Call(context.Background(), toolCall("cached", 0), pool.Options{}))
	if verify(0, result.Content); !result.Cached {
		panic("a repeated call was no cache hit")
	}
}

// stream makes count calls as one batch, to the named tools in turn.
func (f fleet) stream(count, window int, names ...string) {
	requests := func(yield func(pool.Request, error) bool) {
		for n := 0; n < count && yield(pool.Request{ToolCall: toolCall(names[n%len(names)], n)}, nil); n++ {
		}
	}
	n := 0
	for result, err := range f.pool.Stream(context.Background(), requests, pool.Options{Window: window}) {
		verify(n, must(result, err).Content)
		n++
	}
	if n != count {
		panic("a batch lost results")
	}
}
