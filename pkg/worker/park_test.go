package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func callBack(t *testing.T, f *pooltest.Fleet, token string, answer pool.Answer, want protocol.CallbackOutcome) {
	t.Helper()
	if got, err := f.Callback(f.Ctx, token, answer); got != want {
		t.Fatalf("the callback %+v is %q (%v), want %s", answer, got, err, want)
	}
}

func awaitParked(t *testing.T, f *pooltest.Fleet, parked, backlog int) {
	t.Helper()
	pooltest.Eventually(t, fmt.Sprint(parked, " calls are parked"), func() bool {
		infos, err := f.Tools(f.Ctx)
		f.Must(err)
		return infos[0].Parked == parked && infos[0].Backlog == backlog && infos[0].Running == 0
	})
}

func TestAParkedCallHoldsItsKeyButNoSlotAndNeedsNoWorker(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{WorkerWait: 300 * time.Millisecond})
	job := pooltest.NewParker("job", nil, tools.Concurrency(1), tools.FleetConcurrency(1), tools.ScopeConcurrency(1), tools.Serial("{{n}}"))
	w := f.Serve(job.Tool)
	first := f.Background(pool.Options{Run: "a"}, pooltest.Calls("job", 2)...)
	tokens := []string{<-job.Tokens, <-job.Tokens}
	behind := f.Queue(pool.Options{Run: "b"}, pooltest.Calls("job", 1)...)
	awaitParked(t, f, 2, 1)
	f.Must(w.Stop())
	pooltest.Want(t, behind()[0], "unavailable", "no worker")
	for i, token := range tokens {
		callBack(t, f, token, pool.Answer{Content: fmt.Sprint("done ", i)}, protocol.CallbackAccepted)
	}
	for i, r := range first() {
		pooltest.Want(t, r, "ok", fmt.Sprint("done ", i))
	}
}

func TestACallbackMayComeBeforeItsTryReturns(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := pooltest.NewParker("job", func(ctx context.Context) error {
		_, err := f.Callback(ctx, tools.CallbackToken(ctx), pool.Answer{Content: "quick"})
		return err
	})
	f.Serve(job.Tool)
	result := f.Do("job", `{}`)
	pooltest.Want(t, result, "ok", "quick")
	f.AwaitIdle()
	if events := f.Events(result.Key); len(events) != 2 {
		t.Errorf("the events are %+v, want started and finished", events)
	}
}

func TestAParkedSideEffectThatIsEndedHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job, lookup := pooltest.NewParker("job", nil), pooltest.NewParker("lookup", nil, tools.ReadOnly())
	f.Serve(job.Tool, lookup.Tool)
	overdue := f.Queue(pool.Options{Run: "due", Deadline: 2 * time.Second}, pooltest.ToolCall("job", `{}`), pooltest.ToolCall("lookup", `{}`))
	f.AwaitState("due.0.0", protocol.StateParked)
	<-job.Tokens

	f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("job", `{}`))
	f.AwaitState("r.0.0", protocol.StateParked)
	cancelled, err := f.Cancel(f.Ctx, "r.0.0")
	f.Must(err)
	pooltest.Want(t, cancelled, "outcome_unknown")
	token := <-job.Tokens
	callBack(t, f, token, pool.Answer{Content: "it was done"}, protocol.CallbackLate)
	callBack(t, f, token, pool.Answer{Content: "again"}, protocol.CallbackRepeated)
	if events := f.Events("r.0.0"); len(events) != 4 || events[3].Type != protocol.EventLate || events[3].Result.Content != "it was done" {
		t.Errorf("the events are %+v, want one note", events)
	}

	awaitParked(t, f, 0, 0) // though nobody waits for them
	results := overdue()
	pooltest.Want(t, results[0], "outcome_unknown", "no callback")
	pooltest.Want(t, results[1], "timeout", "no callback")
}

func TestAnEarlierTrysTokenHoldsButHidesNoSideEffect(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := pooltest.NewParker("job", func(ctx context.Context) error {
		if tools.CallFrom(ctx).Attempt == 1 {
			return tools.NoEffect(errors.New("cannot reach " + tools.CallbackToken(ctx)))
		}
		return nil
	}, tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond}), tools.Approval())
	f.Serve(job.Tool)
	for _, run := range []string{"failure", "success"} {
		key := f.Do("job", `{}`, pool.Options{Run: run}).Key
		f.Must(f.Approve(f.Ctx, key, pool.Approval{}))
		f.AwaitState(key, protocol.StateParked)
		earlier, later := <-job.Tokens, <-job.Tokens
		if run == "failure" {
			callBack(t, f, earlier, pool.Answer{Error: protocol.KindFailed}, protocol.CallbackLate)
			callBack(t, f, later, pool.Answer{Content: run}, protocol.CallbackAccepted)
		} else {
			callBack(t, f, earlier, pool.Answer{Content: run}, protocol.CallbackAccepted)
			callBack(t, f, later, pool.Answer{Content: "twice"}, protocol.CallbackLate)
		}
		pooltest.Want(t, f.Do("job", `{}`, pool.Options{Run: run}), "ok", run)
	}
}

func TestALostWorkersTokenStillEndsTheCall(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := pooltest.NewParker("job", func(ctx context.Context) error {
		if tools.CallFrom(ctx).Attempt == 1 {
			<-ctx.Done()
		}
		return ctx.Err()
	}, tools.Idempotent(), tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond}))
	lost := f.Serve(job.Tool)
	wait := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("job", `{}`))
	token := <-job.Tokens
	lost.Kill()
	f.Serve(job.Tool)
	f.AwaitState("r.0.0", protocol.StateParked)
	callBack(t, f, token, pool.Answer{Error: protocol.KindNotFound, Content: "no such scene"}, protocol.CallbackAccepted)
	pooltest.Want(t, wait()[0], "not_found", "no such scene", "2 tries")
}

func TestACallbackTokenIsStoredNowhere(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	job := pooltest.NewParker("job", func(ctx context.Context) error {
		token := tools.CallbackToken(ctx)
		tools.Report(ctx, protocol.Progress{Message: token})
		if err := tools.Checkpoint(ctx, token); err != nil {
			return err
		}
		_ = tools.Checkpoint(ctx, token)
		switch call := tools.CallFrom(ctx); {
		case call.Key == "r.0.1":
			panic(token)
		case call.Attempt == 1:
			return tools.NoEffect(errors.New(token))
		}
		return nil
	}, tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond}), tools.Concurrency(1))
	f.Serve(job.Tool)
	wait := f.Queue(pool.Options{Run: "r"}, pooltest.Calls("job", 2)...)
	f.AwaitState("r.0.0", protocol.StateParked)
	token := <-job.Tokens
	callBack(t, f, token, pool.Answer{Content: "notified " + token}, protocol.CallbackAccepted)
	pooltest.Want(t, wait()[0], "ok", "notified [hidden]")

	events, err := f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_EVENTS")
	f.Must(err)
	for seq := range events.CachedInfo().State.LastSeq {
		if msg, err := events.GetMsg(f.Ctx, seq+1); !errors.Is(err, jetstream.ErrMsgNotFound) && strings.Contains(string(msg.Data), token[:4]) {
			t.Errorf("a token is in %s", msg.Data)
		}
	}
}

func TestAtFormatOneACallbackIsRefused(t *testing.T) {
	t.Parallel()
	f := formatOneFleet(t)
	err := must(worker.New(f.Broker.Connect(t), worker.Config{Tools: []*tools.Tool{pooltest.NewParker("job", nil).Tool}})).Run(f.Ctx)
	if !errors.Is(err, store.ErrFormat) {
		t.Errorf("got %v", err)
	}
}
