package api_test

import (
	"context"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	callWork   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","_meta":{"progressToken":1}}}`
	cancelWork = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
)

func inSession(id string) []string { return append([]string{"Mcp-Session-Id", id}, mcpHeaders...) }

func awaitNoMCPRequest(t *testing.T) {
	t.Helper()
	pooltest.Eventually(t, "no goroutine serves an MCP request", func() bool {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		return !strings.Contains(stacks.String(), ".serveMCP") && !strings.Contains(stacks.String(), "server/mcp.")
	})
}

func TestMCPFreesARequestWhoseClientHungUp(t *testing.T) {
	for _, c := range []struct{ state, session string }{{"held", "mine"}, {"held", ""}, {"queued", "mine"}, {"running", "mine"}} {
		t.Run(c.state+" "+c.session, func(t *testing.T) {
			fleet := pooltest.NewFleet(t)
			switch c.state {
			case "held":
				fleet.Serve(pooltest.NewProbe("work", nil, tools.Approval()).Tool)
			case "queued":
				fleet.Register(pooltest.NewProbe("work", nil).Tool)
			case "running":
				fleet.Serve(pooltest.NewProbe("work", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, tools.ReadOnly()).Tool)
			}
			s := serve(t, fleet, api.Config{})
			ctx, hangUp := context.WithCancel(s.ctx)
			defer hangUp()
			request := s.request(ctx, "POST /mcp", callWork, inSession(c.session)...)
			go func() {
				if response, err := s.client.Do(request); err == nil {
					<-ctx.Done()
					response.Body.Close()
				}
			}()
			s.await("GET /v1/calls", "calls.0.state", c.state)
			hangUp()
			awaitNoMCPRequest(t)
			s.do("GET /v1/calls", "").want(200, "calls.0.state", c.state)

			if c.session != "" { // the client can still cancel, through any server
				serve(t, fleet, api.Config{}).do("POST /mcp", cancelWork, inSession(c.session)...).want(202)
				s.await("GET /v1/calls", "calls.0.error.kind", "cancelled")
			}
		})
	}
}

func TestMCPRequestsAreCallsOfTheirOwn(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, api.Config{})
	batch := "[" + callWork + "," + strings.Replace(callWork, `"id":1`, `"id":2`, 1) + "]"
	for _, body := range []string{callWork, callWork, batch} {
		s.do("POST /mcp", body, inSession("mine")...).want(200)
	}
	work.WantRuns(t, 4)
}
