package orchestrator_test

import (
	"context"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestSessionsAreListedAndEndedByName(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t)
	tabs := tools.NewSessions(tools.SessionConfig{Kind: "browser", Key: "{{tab}}"}, func(context.Context, tools.Session) (int, error) { return 0, nil }, nil)
	fleet.Serve(pooltest.NewProbe("click", func(ctx context.Context) error {
		_, err := tabs.State(ctx)
		return err
	}, tabs.Option()).Tool)
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	for _, scope := range []string{"acme", "zed"} {
		f.run(0, "call", "click", `{"tab": "home"}`, "--scope", scope, "--id", scope)
	}
	f.run(0, "show", "acme.0.0").prints("Session     home")
	eventually(t, "both are listed", func() bool { return strings.Count(f.run(0, "sessions").stdout.String(), "browser") == 2 })
	f.run(2, "sessions", "end", "away").says("no live session")
	f.run(2, "sessions", "end", "home").says("--scope")
	f.run(0, "sessions", "end", "home", "--scope", "acme")
	f.run(1, "call", "click", `{"tab": "home"}`, "--scope", "acme").prints("has lost its session")
	f.run(0, "call", "click", `{"tab": "home"}`, "--scope", "zed")
}

func TestAPlainCallRunsTheDetachedOneThatHoldsItsKey(t *testing.T) {
	t.Parallel()
	f := newFolder(t, `
tools:
  refund: {description: Refund., serial: "order {{n}}", command: [echo, "{{n}}"]}
  ship: {description: Ship., serial: "order {{n}}", command: [echo, "{{n}}"]}`)
	f.run(0, "call", "refund", `{"n": 7}`, "--id", "first", "--detach")
	f.run(0, "call", "ship", `{"n": 7.0}`)
	f.run(0, "show", "first.0.0", "--json").prints(`"status":"ok"`)
}
