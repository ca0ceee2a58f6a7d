package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func agentOn(f *pooltest.Fleet, config agent.Config) *agent.Agent {
	a, err := agent.New(f.Pool, config)
	f.Must(err)
	return a
}

func TestRunsFillTheBudgetUntilTheyExpire(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{MaxBytes: 2 << 20})
	a := agentOn(f, agent.Config{Model: says(strings.Repeat("x", 150<<10))})
	var err error
	pooltest.Eventually(t, "a run is refused", func() bool {
		_, err = a.Run(f.Ctx, "Go.", agent.Options{})
		return err != nil
	})
	if !errors.Is(err, pool.ErrFull) || !strings.Contains(err.Error(), "agents' runs take") {
		t.Fatalf("got %v, want an error that names the runs", err)
	}
	if info, _ := f.Info(f.Ctx); info.RunBytes < 1<<20 || info.Bytes < info.RunBytes {
		t.Errorf("the pool's size is %+v", info)
	}
	f.Must(f.Configure(f.Ctx, protocol.Settings{RunRetention: time.Second}))
	pooltest.Eventually(t, "the runs have expired", func() bool {
		info, err := f.Info(f.Ctx)
		return err == nil && info.RunBytes == 0
	})
}

func TestOnlyFinishedRunsOfIdleThreadsExpire(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("refund", nil, tools.Approval()).Tool)
	answers, pauses := agentOn(f, agent.Config{Model: says("Done.")}), agentOn(f, agent.Config{Model: asks(call("refund", 1))})
	run := func(a *agent.Agent, id, thread string) error {
		_, err := a.Run(f.Ctx, "Go.", agent.Options{Run: id, Thread: thread})
		return err
	}
	f.Must(errors.Join(run(pauses, "paused", ""), run(answers, "early", "busy"), run(pauses, "open", "busy")))
	f.Must(errors.Join(run(answers, "first", "idle"), run(answers, "second", "idle"), run(answers, "alone", "")))
	f.Must(f.Configure(f.Ctx, protocol.Settings{RunRetention: time.Second}))
	stored := func() (ids []string) {
		for head, err := range f.Store().Runs.Oldest(f.Ctx) {
			f.Must(err)
			ids = append(ids, head.ID)
		}
		return ids
	}
	pooltest.Eventually(t, "the finished runs have expired", func() bool { return len(stored()) <= 3 })
	equal(t, stored(), []string{"paused", "early", "open"})

	contains(t, fmt.Sprint(run(answers, "alone", "")), "is taken")
	f.Must(f.Delete(f.Ctx, "alone"))
	f.Must(run(answers, "alone", "idle"))
}
