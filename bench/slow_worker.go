package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/hibiken/asynq"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

const (
	slowSlots = 16
	slowCall  = 200 * time.Millisecond
)

// slowJob is the arguments of the slow tool.
type slowJob struct {
	Label string `json:"label"`
	// Refused makes every try end in a 429, which asks for a wait of RetryAfter if that is set.
	Refused    bool          `json:"refused"`
	RetryAfter time.Duration `json:"retry_after"`
}

// try is a line that a worker prints whenever the slow tool returns.
type try struct {
	Label       string
	From, Until time.Time
}

func (j slowJob) run() (err error) {
	from, takes := time.Now(), slowCall
	if j.Refused {
		takes, err = slowCall/10, tools.RateLimited(j.RetryAfter, nil)
	}
	time.Sleep(takes)
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(try{j.Label, from, time.Now()}))
}

// runSlowToolpoolWorker takes the broker's URL and the tool's fleet_concurrency. It says that it is ready with its id.
func runSlowToolpoolWorker(ctx context.Context, args []string, ready func(string)) {
	slow := tools.New("slow", "Take a while.", func(_ context.Context, j slowJob) (string, error) { return "done", j.run() },
		tools.ReadOnly(), tools.Concurrency(slowSlots), tools.FleetConcurrency(must(strconv.Atoi(args[1]))))
	w := must(worker.New(must(broker.Connect(ctx, args[0])), worker.Config{Tools: []*tools.Tool{slow}}))
	go func() { <-w.Started(); ready(w.Info().ID) }()
	check(w.Run(ctx))
}

// runSlowAsynqWorker has one queue, as asynq must be told of each queue beforehand. It retries by its own backoff.
func runSlowAsynqWorker(ctx context.Context, args []string, ready func(string)) {
	config := asynq.Config{Concurrency: slowSlots, TaskCheckInterval: time.Millisecond, LogLevel: asynq.ErrorLevel}
	check(asynq.NewServerFromRedisClient(redisClient(args[0]), config).Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		var j slowJob
		check(json.Unmarshal(task.Payload(), &j))
		return j.run()
	})))
	ready("")
	<-ctx.Done()
}
