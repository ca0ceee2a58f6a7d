package agent_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestARunsPriorityReachesItsCallsAndOutlastsAResume(t *testing.T) {
	r := newRig(t)
	a := r.agent(script.New(
		script.Turn{Calls: []protocol.ToolCall{call("refund", 1)}}, script.Turn{Calls: []protocol.ToolCall{call("ship", 2)}}, script.Turn{Say: "Done."}))
	_, err := a.Run(t.Context(), "go", agent.Options{Run: "r", Priority: "urgent"})
	r.is(err, pool.ErrInvalid)
	r.sound(a.Run(t.Context(), "go", agent.Options{Run: "r", Priority: protocol.PriorityLow}))
	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}))
	equal(t, []protocol.Priority{r.resume(a).Priority, r.life("r.0.0").Priority, r.life("r.1.0").Priority}, []protocol.Priority{"low", "low", "low"})
}
