package worker_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// serveLongJob is a worker process on the broker at args[0]. Its job notes in the file args[1] each step that it begins.
func serveLongJob(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ledger := must(os.OpenFile(args[1], os.O_APPEND|os.O_WRONLY, 0))
	job := tools.New("job", "Takes 100 steps.", func(ctx context.Context, _ struct{}) (done int, err error) {
		for err = tools.LastCheckpoint(ctx, &done); err == nil && done < 100; {
			fmt.Fprintln(ledger, tools.CallFrom(ctx).Attempt, done)
			if err = sleep.For(ctx, 100*time.Millisecond); err == nil {
				done++
				err = tools.Checkpoint(ctx, done)
			}
		}
		return done, err
	}, tools.Idempotent(), tools.Timeout(time.Minute), tools.Retry(protocol.RetryPolicy{Attempts: 3, Delay: time.Millisecond}))
	config := worker.Config{Tools: []*tools.Tool{job}, DrainTimeout: 50 * time.Millisecond}
	return must(worker.New(must(broker.Connect(ctx, args[0])), config)).Run(ctx)
}

func TestAJobLivesThroughTwoKillsAndTwoDeploys(t *testing.T) {
	t.Parallel()
	f, ledger := pooltest.NewFleet(t), filepath.Join(t.TempDir(), "ledger")
	f.Must(os.WriteFile(ledger, nil, 0o600))
	steps := func() []string { return strings.Split(strings.TrimSpace(string(must(os.ReadFile(ledger)))), "\n") }
	start := func() *testproc.Process { return testproc.Start(t, testproc.Command("long job", f.Server.URL, ledger)) }
	running := start()
	pooltest.Eventually(t, "the tool is known", func() bool { return len(must(f.Specs(f.Ctx))) == 1 })
	results := f.Background(asJob, pooltest.ToolCall("job", `{}`))
	for i, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGTERM} {
		pooltest.Eventually(t, "the job gets further", func() bool { return len(steps()) >= 15*(i+1) })
		running.Signal(signal)
		<-running.Exited()
		running = start()
	}
	if result := results()[0]; result.Content != "100" || result.Attempts != 5 {
		t.Errorf("got %q after %d tries", result.Content, result.Attempts)
	}
	lastTry, lastStep := 1, -1
	for _, line := range steps() {
		var try, step int
		must(fmt.Sscan(line, &try, &step))
		if step != lastStep+1 && (step != lastStep || try == lastTry) {
			t.Errorf("try %d took step %d, after try %d took step %d", try, step, lastTry, lastStep)
		}
		lastTry, lastStep = try, step
	}
}
