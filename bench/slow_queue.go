package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// slowQueue is a system that serves the slow tool, and the tries that its workers have reported.
type slowQueue struct {
	server  process
	workers []process
	// submit stores one batch, with a call for each of the scopes, and waits for no result.
	submit     func(j slowJob, scopes ...string)
	disconnect func()
	js         jetstream.JetStream // nil for asynq

	mu    sync.Mutex
	tries []try
}

// contender is a way to start a slowQueue.
type contender struct {
	name  string
	start func() *slowQueue
}

// contenders has today's format first.
func (b *bench) contenders() []contender {
	return []contender{b.slowToolpool(2, 0), b.slowToolpool(1, 0), {"asynq", b.startSlowAsynq}}
}

// together gives each contender a fresh system, all at once: their workers sleep, so they leave each other the cores.
func together[T any](contenders []contender, take func(*slowQueue) T) []T {
	taken := make([]T, len(contenders))
	var group sync.WaitGroup
	for i, c := range contenders {
		q := c.start()
		group.Go(func() {
			defer q.stop()
			taken[i] = take(q)
		})
	}
	group.Wait()
	return taken
}

// slowToolpool has one worker or, under a fleet_concurrency, two.
func (b *bench) slowToolpool(format, fleetConcurrency int) contender {
	name, workers := fmt.Sprint("format ", format), 1
	if fleetConcurrency > 0 {
		name, workers = name+" under fleet_concurrency", 2
	}
	return contender{name, func() *slowQueue {
		ctx, q := context.Background(), &slowQueue{server: b.startBrokerAt(format)}
		for range workers {
			q.add(b.start("slow-toolpool", q.server.url, strconv.Itoa(fleetConcurrency)))
		}
		conn := must(broker.Connect(ctx, q.server.url))
		p := must(pool.Open(ctx, conn, pool.Config{}))
		q.js, q.disconnect = must(jetstream.New(conn)), func() { p.Close(); conn.Close() }
		q.submit = func(j slowJob, scopes ...string) {
			call := protocol.ToolCall{Name: "slow", Args: must(json.Marshal(j))}
			requests := func(yield func(pool.Request, error) bool) {
				for i := 0; i < len(scopes) && yield(pool.Request{ToolCall: call, Scope: scopes[i]}, nil); i++ {
				}
			}
			for result, err := range p.Stream(ctx, requests, pool.Options{Detach: true}) {
				if must(result, err).Error != nil && !j.Refused {
					panic(result.Content)
				}
			}
		}
		if format > 1 {
			await("a worker to be the scheduler", func() bool { return q.scheduler() >= 0 })
		}
		return q
	}}
}

func (b *bench) startSlowAsynq() *slowQueue {
	q := &slowQueue{server: b.startRedis()}
	q.add(b.start("slow-asynq", q.server.url))
	client := redisClient(q.server.url)
	queue := asynq.NewClientFromRedisClient(client)
	q.disconnect = func() { check(client.Close()) }
	q.submit = func(j slowJob, scopes ...string) {
		for range scopes {
			must(queue.Enqueue(asynq.NewTask("slow", must(json.Marshal(j)))))
		}
	}
	return q
}

func (q *slowQueue) add(worker process) {
	q.workers = append(q.workers, worker)
	go func() {
		var t try
		for lines := json.NewDecoder(worker.output); lines.Decode(&t) == nil; {
			q.mu.Lock()
			q.tries = append(q.tries, t)
			q.mu.Unlock()
		}
	}()
}

// stop does not let the workers drain.
func (q *slowQueue) stop() {
	q.disconnect()
	for _, worker := range q.workers {
		worker.kill()
	}
	q.server.stop()
}

func (p process) kill() {
	check(p.Process.Kill())
	_ = p.Wait()
}

// scheduler returns the index of the worker that has the scheduler's lease, or -1.
func (q *slowQueue) scheduler() int {
	ctx := context.Background()
	msg, err := must(q.js.Stream(ctx, "TOOLPOOL_default_WORKERS")).GetLastMsgForSubject(ctx, "toolpool.default.driver.~scheduler")
	if err != nil {
		return -1
	}
	var lease struct{ Holder string }
	check(json.Unmarshal(msg.Data, &lease))
	return slices.IndexFunc(q.workers, func(p process) bool { return p.url == lease.Holder })
}

// awaitSetAside waits until the tool's ready lane is nearly empty, and the scheduler has released a call made after that.
func (q *slowQueue) awaitSetAside() {
	await("the backlog to be set aside", func() bool {
		return must(q.js.Consumer(context.Background(), "TOOLPOOL_default_CALLS", "slow")).CachedInfo().NumPending <= slowSlots
	})
	label := protocol.NewID()
	q.submit(slowJob{Label: label}, label)
	q.awaitStart(label)
}

// awaitStart returns when a label's first try began.
func (q *slowQueue) awaitStart(label string) (start time.Time) {
	await("a call to start", func() bool {
		q.mu.Lock()
		defer q.mu.Unlock()
		if i := slices.IndexFunc(q.tries, func(t try) bool { return t.Label == label }); i >= 0 {
			start = q.tries[i].From
		}
		return !start.IsZero()
	})
	return start
}

// slotsUsed returns the mean number of slots that each label's tries had while work ran.
func (q *slowQueue) slotsUsed(work func()) map[string]float64 {
	from := time.Now()
	work()
	span := time.Since(from)
	time.Sleep(2 * slowCall) // for the last tries to be reported
	q.mu.Lock()
	defer q.mu.Unlock()
	used := map[string]float64{}
	for _, t := range q.tries {
		within := min(t.Until.Sub(from), span) - max(t.From.Sub(from), 0)
		used[t.Label] += max(within.Seconds(), 0) / span.Seconds()
	}
	return used
}
