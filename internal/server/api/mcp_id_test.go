package api_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func callUnder(id, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","arguments":%s,"_meta":{"toolpool/id":%s}}}`, args, id)
}

func TestMCPCallUnderAnIDRunsOnce(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.NewProbe("work", nil, tools.Approval())
	fleet.Serve(work.Tool)
	s, mail := serve(t, fleet, api.Config{}), callUnder(`"mail 1.*/é"`, `{}`)

	ctx, timeOut := context.WithCancel(s.ctx)
	defer timeOut()
	request := s.request(ctx, "POST /mcp", mail, inSession("mine")...)
	go func() {
		if response, err := s.client.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	key := s.await("GET /v1/calls", "calls.0.state", "held").get("calls.0.key")
	s.do("POST /mcp", cancelWork, inSession("mine")...).want(202)
	timeOut()
	awaitNoMCPRequest(t)
	s.do("POST /v1/calls/"+key+"/approve", "").want(200)

	for _, c := range []struct{ body, want string }{
		{mail, key}, {mail, key},
		{callUnder(`"mail 1.*/é"`, `{"to":"bo"}`), "other arguments"},
		{callUnder(`7`, `{}`), "must be text"},
	} {
		if got := s.do("POST /mcp", c.body, inSession("another")...).body; !strings.Contains(got, c.want) {
			t.Errorf("%s lacks %q", got, c.want)
		}
	}
	work.WantRuns(t, 1)
}

func TestMCPIDsOfTwoScopesAreApart(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, api.Config{})
	for _, scope := range []string{"acme", "zeta", "acme"} {
		s.do("POST /mcp", callUnder(`"1"`, `{}`), append(inSession(""), "Toolpool-Scope", scope)...).want(200)
	}
	work.WantRuns(t, 2)
}
