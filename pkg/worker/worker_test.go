package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestMain(m *testing.M) {
	testproc.Role("long job", serveLongJob)
	// These tests mostly wait for leases, so more of them may run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

var quickRetry = tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond})

func TestABadConfigIsRefused(t *testing.T) {
	t.Parallel()
	echo := pooltest.NewProbe("echo", nil).Tool
	for want, config := range map[string]worker.Config{
		"at least one tool":        {},
		"tool 0 is nil":            {Tools: []*tools.Tool{nil}},
		"two tools are named echo": {Tools: []*tools.Tool{echo, echo}},
		"only a read-only tool":    {Tools: []*tools.Tool{echo.With(tools.Cache(time.Minute))}},
		"cannot be negative":       {Tools: []*tools.Tool{echo}, DrainTimeout: -1},
		"replaces the standard":    {Tools: []*tools.Tool{echo}, Chain: middleware.Errors(), Deny: []string{"x"}},
	} {
		if _, err := worker.New(nil, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestResultsKeepCallOrderAndFailuresSpareSiblings(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	slow := pooltest.Blocker("slow")
	f.Serve(slow.Tool,
		pooltest.NewProbe("fails", func(context.Context) error { return errors.New("out of stock") }).Tool,
		pooltest.NewProbe("panics", func(context.Context) error { panic("hunter2") }, tools.ReadOnly()).Tool,
		pooltest.NewProbe("exits", func(context.Context) error { runtime.Goexit(); return nil }).Tool,
		tools.New("silent", "Says nothing.", func(context.Context, struct{}) (string, error) { return "", nil }))
	var calls []protocol.ToolCall
	for _, name := range []string{"slow", "fails", "panics", "exits", "silent"} {
		calls = append(calls, pooltest.ToolCall(name, `{}`))
	}
	finished := 0
	results := f.Background(pool.Options{OnUpdate: func(u protocol.Update) {
		if u.Result != nil {
			if finished++; finished == len(calls)-1 {
				slow.Release()
			}
		}
	}}, calls...)()
	for i, outcome := range []string{"ok", "failed", "failed", "outcome_unknown", "ok"} {
		if pooltest.Want(t, results[i], outcome); results[i].ToolCallID != calls[i].ID || results[i].Content == "" {
			t.Errorf("result %d is %+v", i, results[i])
		}
	}
	if stored, _ := json.Marshal(results[2]); bytes.Contains(stored, []byte("hunter2")) {
		t.Errorf("the panic's value reached the caller: %s", stored)
	}
	if detail := f.Events(results[2].Key)[1].Error.Detail; !strings.Contains(detail, "hunter2") {
		t.Errorf("the history lacks the panic's value: %q", detail)
	}
	pooltest.Want(t, f.Do("slow", `{"n":9007199254740993}`), "ok", "9007199254740993")
}

func TestRetriesFollowEffectAndError(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	down := protocol.Errorf(protocol.KindUnavailable, "down")
	for name, c := range map[string]struct {
		effect  protocol.Effect
		err     error
		outcome string
		runs    int
	}{
		"read":       {protocol.ReadOnly, down, "unavailable", 3},
		"put":        {protocol.Idempotent, down, "unavailable", 3},
		"reply_lost": {protocol.SideEffects, io.ErrUnexpectedEOF, "outcome_unknown", 1},
		"no_effect":  {protocol.SideEffects, tools.NoEffect(down), "unavailable", 3},
		"refused":    {protocol.ReadOnly, errors.New("400"), "failed", 1},
		"tomorrow":   {protocol.ReadOnly, tools.RateLimited(24*time.Hour, nil), "rate_limited", 1},
	} {
		probe := pooltest.NewProbe(name, func(context.Context) error { return c.err }, quickRetry,
			tools.Configure(func(s *protocol.ToolSpec) { s.Effect = c.effect }))
		f.Serve(probe.Tool)
		pooltest.Want(t, f.Do(name, `{}`), c.outcome, fmt.Sprintf("after %d tr", c.runs))
		probe.WantRuns(t, c.runs)
	}
}

func TestAToolSeesItsCallAndOneIdempotencyKey(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	seen := make(chan tools.Call, 2)
	f.Serve(pooltest.NewProbe("pay", func(ctx context.Context) error {
		call := tools.CallFrom(ctx)
		if seen <- call; call.Attempt == 1 {
			return tools.NoEffect(errors.New("busy"))
		}
		tools.Report(ctx, protocol.Progress{Message: "halfway"})
		return nil
	}, quickRetry).Tool)
	var story []string
	result := f.Do("pay", `{}`, pool.Options{Scope: "acme", Meta: map[string]string{"user": "u1"}, OnUpdate: func(u protocol.Update) {
		if story = append(story, string(u.State)); u.Progress != nil {
			story = append(story, u.Progress.Message)
		}
	}})
	pooltest.Want(t, result, "ok")
	first, second := <-seen, <-seen
	if first.IdempotencyKey() != second.IdempotencyKey() || second.Attempt != 2 || second.Scope != "acme" || second.Meta["user"] != "u1" {
		t.Errorf("the tries saw %+v and %+v", first, second)
	}
	if story[0] != "queued" || !slices.Contains(story, "retrying") || story[len(story)-1] != "" {
		t.Errorf("the updates were %q", story)
	}
}
