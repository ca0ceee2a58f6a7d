package main

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/hibiken/asynq"
)

// asynqServers share the slots: each server dequeues one task at a time, which would be the limit.
const asynqServers = 4

// runAsynqWorker pushes each result to the caller. Unlike the other systems it keeps no history.
func runAsynqWorker(ctx context.Context, args []string, ready func(string)) {
	client := redisClient(args[0])
	handle := asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		var j job
		check(json.Unmarshal(task.Payload(), &j))
		id, _ := asynq.GetTaskID(ctx)
		return client.Publish(ctx, "results", id+" "+j.answer()).Err()
	})
	for range asynqServers {
		config := asynq.Config{Concurrency: inFlight / asynqServers, TaskCheckInterval: time.Millisecond, LogLevel: asynq.ErrorLevel}
		check(asynq.NewServerFromRedisClient(client, config).Start(handle))
	}
	ready("")
	<-ctx.Done()
}

func (b *bench) startAsynq() system {
	redis := b.startRedis()
	worker := b.start("asynq", redis.url)
	client := redisClient(redis.url)
	results := client.Subscribe(context.Background(), "results")
	must(results.Receive(context.Background()))
	var w waiters
	go func() {
		for {
			msg, err := results.ReceiveMessage(context.Background())
			if err != nil {
				return
			}
			id, result, _ := strings.Cut(msg.Payload, " ")
			w.deliver(id, result)
		}
	}()
	queue := asynq.NewClientFromRedisClient(client)
	return system{server: redis, worker: worker, disconnect: func() { check(results.Close()) }, call: func(n int) {
		id, result := w.add()
		must(queue.Enqueue(asynq.NewTask("job", jobJSON(n)), asynq.TaskID(id)))
		verify(n, <-result)
	}}
}
