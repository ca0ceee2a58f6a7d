package agent_test

import (
	"errors"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestSearchPicksRunsByScopeMetaThreadAndStatus(t *testing.T) {
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool, pooltest.NewProbe("gated", nil, tools.Approval()).Tool)
	ann := map[string]string{"user": "ann"}
	start := func(tool string, opts agent.Options) {
		_, err := agentOn(f, agent.Config{Model: asks(pooltest.ToolCall(tool, "{}"))}).Run(t.Context(), "go", opts)
		f.Must(err)
	}
	start("echo", agent.Options{Run: "a", Scope: "acme", Meta: ann, Thread: "chat"})
	start("gated", agent.Options{Run: "b", Scope: "acme"})
	start("echo", agent.Options{Run: "c", Scope: "zeta", Meta: ann})
	found := func(filter agent.Filter) (ids string) {
		for info, err := range agent.Search(t.Context(), f.Pool, filter) {
			f.Must(err)
			ids += info.Run
		}
		return ids
	}
	equal(t, found(agent.Filter{}), "cba")
	equal(t, found(agent.Filter{Scope: "acme"}), "ba")
	equal(t, found(agent.Filter{Meta: ann}), "ca")
	equal(t, found(agent.Filter{Thread: "chat"}), "a")
	equal(t, found(agent.Filter{Scope: "acme", Status: protocol.RunPaused}), "b")

	var refusal error
	for _, err := range agent.Search(t.Context(), f.Pool, agent.Filter{Status: "done"}) {
		refusal = err
	}
	equal(t, errors.Is(refusal, pool.ErrInvalid), true)
}
