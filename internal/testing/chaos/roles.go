package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

const (
	workerRole = "worker"
	callerRole = "caller"
)

// Main belongs at the top of TestMain. In a process that Run started it plays that part, and never returns.
func Main() {
	natsproc.Main()
	testproc.Role(workerRole, func(args []string) error {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		deploys, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		sessionIdle, err := time.ParseDuration(args[3])
		if err != nil {
			return err
		}
		return work(ctx, args[0], args[1], release(deploys), sessionIdle)
	})
	testproc.Role(callerRole, func(args []string) error { return call(context.Background(), args[0]) })
}

// report is a line from a worker or a caller to the test.
type report struct {
	// Ready is the name of a process that has started: for a worker, its id.
	Ready string `json:",omitempty"`
	// Ran is an execution that begins or, if it has an Until, ends.
	Ran *Execution `json:",omitempty"`
	// Saw is the result at the place of Key in its batch.
	Key protocol.Key     `json:",omitempty"`
	Saw *protocol.Result `json:",omitempty"`
	// Full says that the pool refused a call, whose batch is to be repeated.
	Full bool `json:",omitempty"`
	// Done is a batch that has all its results.
	Done string `json:",omitempty"`
}

// send is one short write to a pipe, so it is whole or absent, and outlives a SIGKILL.
func (r report) send() {
	if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		panic(err)
	}
}

func newLog() zerolog.Logger {
	return zerolog.New(os.Stderr).Level(zerolog.WarnLevel).With().Timestamp().Logger()
}

func work(ctx context.Context, natsURL, redisURL string, r release, sessionIdle time.Duration) error {
	conn, err := broker.Connect(ctx, natsURL)
	if err != nil {
		return err
	}
	redis, err := cache.NewRedis(redisURL, newLog())
	if err != nil {
		return err
	}
	var id string
	w, err := worker.New(conn, worker.Config{Cache: redis, Log: newLog(), DrainTimeout: patience, Tools: newTools(r, sessionIdle, func(e Execution) {
		e.Worker = id
		report{Ran: &e}.send()
	})})
	if err != nil {
		return err
	}
	id = w.Info().ID
	go func() {
		<-w.Started()
		report{Ready: id}.send()
	}()
	return w.Run(ctx)
}

// call makes each batch that arrives on standard input. It keeps nothing, so after a kill only the run id attaches it again.
func call(ctx context.Context, natsURL string) error {
	conn, err := broker.Connect(ctx, natsURL)
	if err != nil {
		return err
	}
	p, err := pool.Open(ctx, conn, pool.Config{Log: newLog()})
	if err != nil {
		return err
	}
	report{Ready: callerRole}.send()
	failed := make(chan error)
	go func() {
		for batches := json.NewDecoder(os.Stdin); ; {
			var batch Batch
			if err := batches.Decode(&batch); err != nil {
				failed <- err
				return
			}
			go func() {
				err := callBatch(ctx, p, batch)
				for ; errors.Is(err, pool.ErrFull); err = callBatch(ctx, p, batch) {
					report{Full: true}.send()
					time.Sleep(lease / 2)
				}
				if err != nil {
					failed <- fmt.Errorf("batch %s: %w", batch.Run, err)
				}
			}()
		}
	}()
	return <-failed
}

func callBatch(ctx context.Context, p *pool.Pool, batch Batch) error {
	requests := func(yield func(pool.Request, error) bool) {
		for _, call := range batch.Calls {
			if !yield(pool.Request{ToolCall: call}, nil) {
				return
			}
		}
	}
	index := 0
	options := pool.Options{Run: batch.Run, Scope: batch.Scope, Priority: batch.Priority, WaitForApproval: true, OnUpdate: approveHeld(ctx, p)}
	for result, err := range p.Stream(ctx, requests, options) {
		if err != nil {
			return err
		}
		report{Key: protocol.NewKey(batch.Run, 0, index), Saw: &result}.send()
		index++
	}
	if !batch.Partial {
		report{Done: batch.Run}.send()
	}
	return nil
}

// approveHeld approves each call that is held. A cancel or a repeat of its batch may come first.
func approveHeld(ctx context.Context, p *pool.Pool) func(protocol.Update) {
	return func(u protocol.Update) {
		if u.State != protocol.StateHeld {
			return
		}
		go func() {
			err := p.Approve(ctx, u.Key, pool.Approval{By: callerRole})
			if err != nil && !errors.Is(err, pool.ErrConflict) && !errors.Is(err, pool.ErrNotFound) {
				panic(err)
			}
		}()
	}
}
