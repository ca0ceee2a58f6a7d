package agent_test

import (
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/command"
)

func TestAToolThatNamesItsThreadGetsItAndIsCachedByRun(t *testing.T) {
	spec := protocol.ToolSpec{Name: "where", Description: "Names its thread.", Effect: protocol.ReadOnly, Cache: time.Hour}
	f := pooltest.NewFleet(t)
	f.Serve(command.New(spec, command.Program{Command: []string{"printf", "{{call.thread}}"}}),
		pooltest.NewProbe("ordered", nil, tools.ReadOnly(), tools.Cache(time.Hour), tools.Serial("{{call.thread}}")).Tool)

	a := agentOn(f, agent.Config{Model: asks(pooltest.ToolCall("where", "{}"), pooltest.ToolCall("ordered", "{}"))})
	_, err := a.Run(t.Context(), "go", agent.Options{Run: "r", Thread: "chat"})
	f.Must(err)
	where, err := f.Life(t.Context(), "r.0.0")
	f.Must(err)
	ordered, err := f.Life(t.Context(), "r.0.1")
	f.Must(err)
	equal(t, []string{where.Content, ordered.Serial}, []string{"chat", "chat"})

	equal(t, f.Do("where", "{}", pool.Options{Run: "batch"}).Content, "batch")
	equal(t, f.Do("ordered", "{}").Cached, false)
}
