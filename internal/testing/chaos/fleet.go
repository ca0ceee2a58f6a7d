package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

const (
	workerCount = 4
	callerCount = 2
	// openBatches bounds the batches that await results.
	openBatches = 40
	// patience is how long a run may stand still before it is given up.
	patience = 2 * time.Minute
)

// fleet is the processes of a run.
type fleet struct {
	t     testing.TB
	ctx   context.Context
	abort context.CancelCauseFunc
	logs  string

	nodes            []*natsproc.Server
	redis            *redistest.Server
	workers, callers []*member
	// These are held by the fault that has the servers.
	nodesBusy, redisBusy sync.Mutex
	deploying            sync.Mutex
	// crowded says that the pool has a budget which makes it trim.
	crowded bool
	// scheduled says that the plan has calls that wait for the scheduler.
	scheduled   bool
	sessionIdle time.Duration
	// fed says that the last batch has been given.
	fed atomic.Bool

	// No fault hits the test's own connections.
	js   jetstream.JetStream
	pool *pool.Pool

	journal           *journal
	events            eventReader
	striking, reading sync.WaitGroup
}

// Run carries out a plan, and fails the test if it cannot. The processes' logs are among the test's artifacts.
func Run(t testing.TB, plan Plan) (record Record) {
	f := startFleet(t, plan)
	began := time.Now()
	f.feed(plan)
	f.striking.Wait()
	f.journal.change(func(r *Record) { r.Took = time.Since(began) })
	f.awaitEmptyQueues()
	if err := context.Cause(f.ctx); err != nil {
		t.Errorf("the run was given up: %v", err)
	}
	f.stop()
	if err := f.readAllEvents(t.Context()); err != nil {
		t.Fatalf("cannot read the events: %v", err)
	}
	f.journal.change(func(r *Record) { record = *r })
	record.SessionIdle = plan.SessionIdle
	return record
}

func startFleet(t testing.TB, plan Plan) *fleet {
	f := &fleet{t: t, logs: t.ArtifactDir(), redis: redistest.Start(t), journal: newJournal(plan.Batches)}
	f.crowded, f.scheduled = plan.Settings.MaxBytes > 0, plan.Scheduled
	f.sessionIdle = plan.SessionIdle
	f.ctx, f.abort = context.WithCancelCause(t.Context())
	if plan.Settings.Replicas > 1 {
		f.nodes = natsproc.Cluster(t).Servers
	} else {
		f.nodes = []*natsproc.Server{natsproc.Start(t)}
	}
	if err := f.openPool(); err != nil {
		t.Fatal(err)
	}
	if err := f.pool.Configure(f.ctx, plan.Settings); err != nil {
		t.Fatal(err)
	}
	f.awaitReplicas()
	if f.crowded {
		f.reading.Go(f.followEvents)
	}
	for n := range workerCount {
		f.workers = append(f.workers, f.newMember(workerRole, n))
	}
	for n := range callerCount {
		f.callers = append(f.callers, f.newMember(callerRole, n))
	}
	return f
}

func (f *fleet) openPool() error {
	var urls []string
	for _, node := range f.nodes {
		urls = append(urls, node.URL)
	}
	conn, err := broker.Connect(f.ctx, strings.Join(urls, ","))
	if err != nil {
		return err
	}
	f.t.Cleanup(conn.Close)
	if f.js, err = jetstream.New(conn); err != nil {
		return err
	}
	_, proxied := f.newLinks() // its janitor trims too
	if conn, err = broker.Connect(f.ctx, proxied); err != nil {
		return err
	}
	f.t.Cleanup(conn.Close)
	if f.pool, err = pool.Open(f.ctx, conn, pool.Config{}); err == nil {
		f.t.Cleanup(f.pool.Close)
	}
	return err
}

// feed gives the batches to the callers in turn, each with its fault, and waits for their results.
func (f *fleet) feed(plan Plan) {
	for n := range len(plan.Batches) + openBatches {
		f.fed.Store(n >= len(plan.Batches))
		if n == len(plan.Batches) {
			f.lull()
		}
		if n >= openBatches && !f.awaitBatch() {
			return
		}
		if n >= len(plan.Batches) {
			continue
		}
		batch, caller := plan.Batches[n], f.callers[n%len(f.callers)]
		if batch.Fault != nil {
			f.arm(batch, caller)
		}
		caller.give(batch.opening())
		f.sleep(plan.Pace)
	}
}

func (f *fleet) awaitBatch() bool {
	select {
	case <-f.journal.done:
	case <-time.After(patience):
		f.abort(errors.New("no batch has ended for " + patience.String()))
	case <-f.ctx.Done():
	}
	return f.ctx.Err() == nil
}

// stop ends the workers and callers, which completes the ledger, and keeps the brokers' logs.
func (f *fleet) stop() {
	for _, m := range slices.Concat(f.workers, f.callers) {
		m.process.Kill()
	}
	f.pool.Close()
	f.abort(nil)
	f.reading.Wait()
	for _, node := range f.nodes {
		logged, err := os.ReadFile(node.LogFile)
		if err := errors.Join(err, os.WriteFile(filepath.Join(f.logs, node.Name+".log"), logged, 0o600)); err != nil {
			f.t.Error(err)
		}
	}
}

func (f *fleet) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-f.ctx.Done():
	}
}

// until repeats try until it succeeds, and ends the run if that takes too long.
func (f *fleet) until(what string, try func(context.Context) error) {
	if err := retry(f.ctx, try); err != nil {
		f.abort(fmt.Errorf("waited %s until %s: %w", patience, what, err))
	}
}

// retry lets each try take longer than the last, or a broker that is merely far behind would never be heard.
func retry(ctx context.Context, try func(context.Context) error) error {
	for began := time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, 2*time.Second+time.Since(began)/2)
		err := try(limited)
		cancel()
		if err == nil || time.Since(began) > patience || sleep.For(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}
