package dispatch_test

import (
	"encoding/json"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAResumedTurnNeverRunsACallAgain(t *testing.T) {
	f := pooltest.NewFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	made := time.Now()
	f.Do("pay", `{"stored":1}`, pool.Options{Run: "r"})
	resume := func() protocol.Result {
		session, err := dispatch.Of(f.Pool).Begin(dispatch.Turn{Run: "r", Resumed: made})
		f.Must(err)
		defer session.End()
		ticket, err := session.Submit(f.Ctx, protocol.Call{Key: "r.0.0", Name: "pay", Args: json.RawMessage(`{"other":1}`)})
		f.Must(err)
		f.Must(ticket.Await(f.Ctx))
		result, err := ticket.Result(f.Ctx)
		f.Must(err)
		return result
	}
	pooltest.Want(t, resume(), "ok", "stored")
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: pooltest.Lease}))
	pooltest.Eventually(t, "the call is trimmed", func() bool { return resume().Error != nil })
	pooltest.Want(t, resume(), "outcome_unknown", "no longer has its history")
	pay.WantRuns(t, 1)
}
