package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

const jobKey = protocol.Key("job.0.0")

var asJob = pool.Options{Run: "job"}

// endlessJob gives checkpoints as fast as it can. Its second try ends at once, and answers with the one that it got.
func endlessJob(reached *atomic.Int64, opts ...tools.Option) *tools.Tool {
	return tools.New("job", "Never ends.", func(ctx context.Context, _ struct{}) (step int64, err error) {
		if tools.CallFrom(ctx).Attempt > 1 {
			return step, tools.LastCheckpoint(ctx, &step)
		}
		for err == nil {
			step++
			if err = tools.Checkpoint(ctx, step); err == nil {
				reached.Store(step)
				err = sleep.For(ctx, time.Millisecond)
			}
		}
		return 0, err
	}, append(opts, quickRetry)...)
}

func eventTypes(events []protocol.Event) string {
	var types []string
	for _, e := range events {
		types = append(types, string(e.Type))
	}
	return strings.Join(types, " ")
}

func storedEvents(f *pooltest.Fleet) uint64 {
	return must(f.Store().Retention.Extent(f.Ctx)).End.Events
}

func awaitStoredEvents(t *testing.T, f *pooltest.Fleet, n uint64) {
	t.Helper()
	pooltest.Eventually(t, "checkpoints are stored", func() bool { return storedEvents(f) >= n })
}

func TestTheNewestCheckpointReachesTheNextTry(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(tools.New("job", "Fails once.", func(ctx context.Context, _ struct{}) (string, error) {
		if call := tools.CallFrom(ctx); call.Attempt > 1 || call.Checkpoint != nil {
			return string(call.Checkpoint), nil
		}
		for step := range 1000 {
			tools.Report(ctx, protocol.Progress{Done: float64(step), Total: 1000})
			_ = tools.Checkpoint(ctx, step)
		}
		if tools.Checkpoint(ctx, strings.Repeat("x", tools.MaxCheckpointBytes)) == nil {
			t.Error("a checkpoint over the limit was taken")
		}
		return "", protocol.Errorf(protocol.KindUnavailable, "down")
	}, tools.Idempotent(), quickRetry))
	pooltest.Want(t, f.Do("job", `{}`, asJob), "ok", "999")
	life := must(f.Life(f.Ctx, jobKey))
	if got := eventTypes(life.Events); got != "started checkpoint failed started finished" || life.Progress.Done != 999 || storedEvents(f) > 100 {
		t.Errorf("got %s and %+v, from %d events", got, life.Progress, storedEvents(f))
	}
	pooltest.Want(t, f.Do("job", `{}`, pool.Options{Scope: "other"}), "ok")
}

func TestADrainKeepsTheNewestCheckpoint(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var reached atomic.Int64
	job := endlessJob(&reached, tools.Idempotent())
	first := f.Start(worker.Config{Tools: []*tools.Tool{job}, DrainTimeout: time.Millisecond})
	results := f.Background(asJob, pooltest.ToolCall("job", `{}`))
	awaitStoredEvents(t, f, 3)
	f.Must(first.Stop())
	f.Serve(job)
	if got := results()[0].Content; got != fmt.Sprint(reached.Load()) {
		t.Errorf("the next try got %s, want %d", got, reached.Load())
	}
}

func TestACheckpointMakesNoSideEffectRepeatable(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := endlessJob(new(atomic.Int64))
	first := f.Serve(job)
	results := f.Background(asJob, pooltest.ToolCall("job", `{}`))
	awaitStoredEvents(t, f, 2)
	f.Serve(job)
	first.Kill()
	pooltest.WantAll(t, results(), "outcome_unknown")
}

func TestAFarWriterWinsAgainstCheckpoints(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(endlessJob(new(atomic.Int64), tools.Idempotent()))
	conn, proxy := f.Proxied()
	far := must(pool.Open(f.Ctx, conn, pool.Config{}))
	defer far.Close()
	results := f.Background(asJob, pooltest.ToolCall("job", `{}`))
	awaitStoredEvents(t, f, 2)
	proxy.Slow(60 * time.Millisecond)
	ctx, cancel := context.WithTimeout(f.Ctx, 25*time.Second)
	defer cancel()
	_, err := far.Cancel(ctx, jobKey)
	f.Must(err)
	pooltest.WantAll(t, results(), "cancelled")
}

func TestALostCheckpointStopsItsTry(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	ended := make(chan struct{})
	job := pooltest.NewProbe("job", func(ctx context.Context) error {
		<-ended
		_ = tools.Checkpoint(ctx, 1)
		<-ctx.Done()
		return ctx.Err()
	}, tools.Timeout(10*time.Minute))
	f.Serve(job.Tool)
	f.Queue(asJob, pooltest.ToolCall("job", `{}`))
	job.AwaitRuns(t, 1)
	c := must(f.Store().Calls.Get(f.Ctx, jobKey))
	must(f.Store().Events.Append(f.Ctx, c, must(f.Store().Events.Last(f.Ctx, c)), store.Forgotten(c).Event)) // which tells no worker
	close(ended)
	pooltest.Eventually(t, "the try is stopped", func() bool { return job.Stopped() == 1 })
}

func TestALongLogIsNeitherReadNorCarriedWhole(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := endlessJob(new(atomic.Int64), tools.Idempotent())
	f.Register(job)
	results := f.Queue(asJob, pooltest.ToolCall("job", `{}`))
	events, c, last := f.Store().Events, must(f.Store().Calls.Get(f.Ctx, jobKey)), &store.Event{}
	e := protocol.Event{Type: protocol.EventStarted, Try: 1, Worker: "dead", Effect: protocol.Idempotent}
	for step := range 400 {
		last = must(events.Append(f.Ctx, c, last, e))
		e.Type, e.Checkpoint = protocol.EventCheckpoint, fmt.Append(nil, step+1)
		if step == 200 { // as a trim does, which leaves some of the events that it has carried
			f.Must(events.Carry(f.Ctx, c))
			f.Must(f.Store().Retention.RemoveEvents(f.Ctx, 100, time.Time{}))
		}
	}
	conn := f.Broker.Connect(t)
	reader := must(pool.Open(f.Ctx, conn, pool.Config{}))
	defer reader.Close()
	before := conn.Stats().OutMsgs
	life := must(reader.Life(f.Ctx, jobKey))
	if got, reads := eventTypes(life.Events), conn.Stats().OutMsgs-before; got != "started checkpoint" || reads > 90 {
		t.Errorf("got %s, after %d reads", got, reads)
	}
	f.Must(events.Carry(f.Ctx, c))
	if carried := must(events.Last(f.Ctx, c)); len(carried.Log) != 2 {
		t.Errorf("%d events were carried", len(carried.Log))
	}
	f.Serve(job)
	pooltest.Want(t, results()[0], "ok", "399")
	if got := eventTypes(f.Events(jobKey)); got != "started checkpoint failed started finished" {
		t.Errorf("got %s", got)
	}
}

func TestAJobsCheckpointsAreTrimmedWhileItRuns(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var reached atomic.Int64
	job := endlessJob(&reached, tools.Idempotent())
	first := f.Start(worker.Config{Tools: []*tools.Tool{job}, DrainTimeout: time.Millisecond})
	results := f.Background(asJob, pooltest.ToolCall("job", `{}`))
	awaitStoredEvents(t, f, 2)
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "its first events are trimmed", func() bool { return must(f.Store().Retention.Extent(f.Ctx)).FirstEvent > 15 })
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: time.Hour}))
	if got := eventTypes(f.Events(jobKey)); got != "started checkpoint" {
		t.Errorf("got %s", got)
	}
	f.Must(first.Stop())
	f.Serve(job)
	if got := results()[0].Content; got != fmt.Sprint(reached.Load()) {
		t.Errorf("the next try got %s, want %d", got, reached.Load())
	}
}

func TestWhoeverLooksLaterSeesTheLastProgress(t *testing.T) {
	t.Parallel()
	f, seen := pooltest.NewFleet(t), make(chan struct{}, 1)
	f.Serve(pooltest.NewProbe("job", func(ctx context.Context) error {
		tools.Report(ctx, protocol.Progress{Done: math.NaN()})
		tools.Report(ctx, protocol.Progress{Message: "shading", Done: 3, Total: 10})
		select {
		case <-seen:
		case <-ctx.Done():
		}
		return ctx.Err()
	}).Tool)
	f.Queue(asJob, pooltest.ToolCall("job", `{}`))
	pooltest.Eventually(t, "the progress is stored", func() bool {
		life := must(f.Life(f.Ctx, jobKey))
		return life.State == protocol.StateRunning && life.Progress != nil && life.Progress.Message == "shading"
	})
	pooltest.Want(t, f.Do("job", `{}`, pool.Options{Run: "job", OnUpdate: func(u protocol.Update) {
		if u.Progress != nil && u.Progress.Done == 3 {
			seen <- struct{}{}
		}
	}}), "ok")
}

func TestQuickToolsProgressCostsNoEvents(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("quick", func(ctx context.Context) error {
		tools.Report(ctx, protocol.Progress{Message: "working"})
		return nil
	}).Tool)
	pooltest.WantAll(t, f.Background(pool.Options{}, pooltest.Calls("quick", 20)...)(), "ok")
	if n := storedEvents(f); n >= 60 {
		t.Errorf("20 calls stored %d events", n)
	}
}

func TestAtFormatOneACheckpointIsRefused(t *testing.T) {
	t.Parallel()
	f := formatOneFleet(t)
	f.Serve(pooltest.NewProbe("job", func(ctx context.Context) error {
		tools.Report(ctx, protocol.Progress{Message: "working"})
		if err := tools.Checkpoint(ctx, 1); !errors.Is(err, store.ErrFormat) {
			t.Errorf("got %v", err)
		}
		return nil
	}).Tool)
	pooltest.Want(t, f.Do("job", `{}`, asJob), "ok")
	if life := must(f.Life(f.Ctx, jobKey)); eventTypes(life.Events) != "started finished" || life.Progress != nil {
		t.Errorf("got %+v", life)
	}
}
