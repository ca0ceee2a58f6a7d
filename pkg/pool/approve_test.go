package pool_test

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func refundTool() *pooltest.Probe {
	return pooltest.NewProbe("refund", nil, tools.Approval(),
		tools.Parameters(`{"type":"object","properties":{"order":{"type":"integer"}},"required":["order"]}`))
}

func TestOnlyTheApprovedCallRunsAfterARestart(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	plain, refund := pooltest.NewProbe("plain", nil), refundTool()
	f.Serve(plain.Tool, refund.Tool)
	results := f.Queue(pool.Options{Run: "r"},
		pooltest.ToolCall("plain", `{}`), pooltest.ToolCall("refund", `{"order":"1"}`), pooltest.ToolCall("refund", `{"order":2}`))
	pooltest.Want(t, results()[0], "ok")
	pooltest.WantAll(t, results()[1:], "held")
	f.Close()
	f.Server.Restart()
	f.Pool = pooltest.Open(t, f.Broker)

	f.Must(f.Approve(f.Ctx, "r.0.1", pool.Approval{By: "ops"}))
	f.Must(f.Reject(f.Ctx, "r.0.2", pool.Rejection{Reason: "it was refunded last week"}))
	pooltest.Want(t, results()[1], "ok", `{"order":1}`)
	pooltest.Want(t, results()[2], "denied", "refunded last week")
	for _, key := range []protocol.Key{"r.0.0", "r.0.1", "r.0.2"} {
		wantError(t, f.Approve(f.Ctx, key, pool.Approval{}), pool.ErrConflict, "does not await approval")
		wantError(t, f.Reject(f.Ctx, key, pool.Rejection{}), pool.ErrConflict, "does not await approval")
	}
	if first := f.Events("r.0.1")[0]; first.Type != protocol.EventApproved || first.By != "ops" {
		t.Errorf("the history starts with %+v", first)
	}
	plain.WantRuns(t, 1)
	refund.WantRuns(t, 1)
}

func TestAnApproverChangesArgumentsAndStartsTheDeadline(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(refundTool().Tool)
	pooltest.Want(t, f.Do("refund", `{"order":"x"}`), "invalid_args", "order")
	opts, call := pool.Options{Run: "r", Deadline: 3 * time.Second, WaitForApproval: true}, pooltest.ToolCall("refund", `{"order":1}`)
	attach := f.Queue(opts, call)
	waiting := f.Background(opts, call)
	wantError(t, f.Approve(f.Ctx, "r.0.0", pool.Approval{Args: json.RawMessage(`{}`)}), pool.ErrInvalid, "still held")
	time.Sleep(opts.Deadline)
	f.Must(f.Approve(f.Ctx, "r.0.0", pool.Approval{Args: json.RawMessage(`{"order":"7"}`)}))
	pooltest.Want(t, waiting()[0], "ok", `{"order":7}`)
	pooltest.Want(t, attach()[0], "ok", `{"order":7}`)
}

func TestRacingDecisionsHaveOneWinner(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	refund := refundTool()
	f.Serve(refund.Tool)
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("refund", `{"order":0}`))
	winners := make(chan string, 8)
	var racing sync.WaitGroup
	for i := range 8 {
		racing.Go(func() {
			args := fmt.Sprintf(`{"order":%d}`, i)
			if err := f.Approve(f.Ctx, "r.0.0", pool.Approval{Args: json.RawMessage(args)}); err == nil {
				winners <- args
			}
		})
	}
	if racing.Wait(); len(winners) != 1 {
		t.Fatalf("%d approvals won", len(winners))
	}
	pooltest.Want(t, results()[0], "ok", <-winners)
	refund.WantRuns(t, 1)
}

func TestAnApprovalThatNeverComesIsDenied(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{ApprovalWait: 200 * time.Millisecond})
	refund := refundTool()
	f.Serve(refund.Tool)
	key := f.Do("refund", `{"order":1}`).Key
	pooltest.Want(t, f.Do("refund", `{"order":1}`, pool.Options{WaitForApproval: true}), "denied", "within 200ms")
	pooltest.Eventually(t, "the janitor ends the one that nobody waits for", func() bool { return len(f.Events(key)) == 1 })
	wantError(t, f.Approve(f.Ctx, key, pool.Approval{}), pool.ErrConflict, "nobody approved it")
	refund.WantRuns(t, 0)
}

func TestAHalfDoneApprovalIsCompleted(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	refund := refundTool()
	f.Serve(refund.Tool)
	results := f.Queue(pool.Options{Run: "r"}, pooltest.ToolCall("refund", `{"order":1}`))
	approval := protocol.Event{Type: protocol.EventApproved, Args: json.RawMessage(`{"order":2}`)}
	must(f.Store().Events.Append(f.Ctx, must(f.Store().Calls.Get(f.Ctx, "r.0.0")), &store.Event{}, approval))
	refund.AwaitRuns(t, 1) // with nobody waiting
	pooltest.Want(t, results()[0], "ok", `{"order":2}`)
	refund.WantRuns(t, 1)
}

func TestACallQueuedBeforeItsToolNeededApprovalIsDenied(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Register(pooltest.NewProbe("refund", nil).Tool)
	results := f.Queue(pool.Options{}, pooltest.ToolCall("refund", `{"order":1}`))
	refund := refundTool()
	f.Serve(refund.Tool)
	pooltest.Want(t, results()[0], "denied", "needs approval")
	refund.WantRuns(t, 0)
}
