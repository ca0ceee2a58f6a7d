package api_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// guardedRoutes has a request to each route of openapi.yaml, for what the scope acme has. {key} is a held call, and {id} its run.
var guardedRoutes = map[string]struct {
	// path defaults to the pattern's.
	path, body string
	// needs are the rights, and open says that it needs no token.
	needs string
	open  bool
	// own is the status for a token that may, and other for one of another scope with every right.
	own, other int
}{
	"GET /healthz":               {open: true, own: 200, other: 200},
	"GET /readyz":                {open: true, own: 200, other: 200},
	"POST /v1/callbacks/{token}": {open: true, own: 404, other: 404},

	"GET /sign-in":        {own: 303, other: 303},
	"GET /{$}":            {path: "/", own: 200, other: 200},
	"GET /console/{file}": {path: "/console/main.js", own: 200, other: 200},
	"GET /openapi.yaml":   {own: 200, other: 200},
	"GET /v1/me":          {own: 200, other: 200},
	"GET /v1/tools":       {own: 200, other: 200},
	"GET /v1/pool":        {needs: "read", own: 200, other: 200},
	"GET /v1/workers":     {needs: "read", own: 200, other: 403},
	"GET /metrics":        {needs: "admin", own: 200, other: 403},

	"POST /v1/calls":                {body: `{"scope": "acme", "calls": [{"name": "work"}]}`, needs: "call", own: 200, other: 403},
	"GET /v1/calls":                 {path: "/v1/calls?scope=acme", needs: "read", own: 200, other: 403},
	"GET /v1/calls/{key}":           {needs: "read", own: 200, other: 404},
	"POST /v1/calls/{key}/cancel":   {needs: "call read", own: 200, other: 404},
	"POST /v1/calls/{key}/replay":   {needs: "call read", own: 409, other: 404},
	"POST /v1/calls/{key}/approve":  {needs: "approve read", own: 200, other: 404},
	"POST /v1/calls/{key}/reject":   {needs: "approve read", own: 200, other: 404},
	"POST /v1/calls/{key}/complete": {body: `{"content": "x"}`, needs: "approve read", own: 409, other: 404},
	"POST /v1/calls/{key}/resolve":  {body: `{"happened": true}`, needs: "approve read", own: 409, other: 404},

	"POST /v1/runs":             {body: `{"prompt": "Hi", "scope": "acme"}`, needs: "call read", own: 202, other: 403},
	"GET /v1/runs":              {path: "/v1/runs?scope=acme", needs: "read", own: 200, other: 403},
	"GET /v1/runs/{id}":         {needs: "read", own: 200, other: 404},
	"GET /v1/runs/{id}/events":  {needs: "read", own: 200, other: 404},
	"POST /v1/runs/{id}/cancel": {needs: "call read", own: 200, other: 404},
	"POST /v1/runs/{id}/fork":   {body: `{"turn": 0}`, needs: "call read", own: 202, other: 404},
	"DELETE /v1/runs/{id}":      {needs: "admin", own: 409, other: 404},
	"POST /v1/runs/{id}/resume": {needs: "call read", own: 202, other: 404},

	"POST /mcp": {body: listMCPTools, needs: "call", own: 200, other: 403},
}

const listMCPTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func TestEveryRouteChecksItsToken(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, steadyLease), pooltest.NewProbe("work", nil, tools.Approval())
	fleet.Serve(work.Tool)
	s := serve(t, fleet, withAgent(t))
	all := protocol.Rights()
	acme, other := issue(fleet, protocol.Token{Scope: "acme"}), issue(fleet, protocol.Token{Scope: "zeta", Can: all})
	expired := issue(fleet, protocol.Token{Can: all, Expires: time.Now()})
	revoked := issue(fleet, protocol.Token{Name: "revoked", Can: all})
	fleet.Must(fleet.RevokeToken(fleet.Ctx, "revoked"))

	for pattern := range described().operations {
		t.Run(pattern, func(t *testing.T) {
			route, listed := guardedRoutes[pattern]
			if !listed {
				t.Fatal("openapi.yaml has this route: add it to guardedRoutes")
			}
			s := s.in(t)
			method, path, _ := strings.Cut(pattern, " ")
			path = cmp.Or(route.path, path)
			// status takes a run that acme's token made, and one that the server's own made for acme.
			status := func(as []string, run string) int {
				path := strings.NewReplacer("{id}", run, "{key}", run+".0.0").Replace(path)
				response := s.open(s.request(s.ctx, method+" "+path, route.body, slices.Concat(mcpHeaders, []string{"Toolpool-Scope", "acme"}, as)...))
				defer response.Body.Close()
				return response.StatusCode
			}
			runs := []string{"unused"}
			if strings.Contains(path, "{id}") || strings.Contains(path, "{key}") {
				body := `{"prompt": "Hi", "scope": "acme", "id": "` + protocol.NewID() + `"}`
				runs = []string{s.do("POST /v1/runs", body, acme...).want(202).get("run"), s.do("POST /v1/runs", strings.Replace(body, `"id": "`, `"id": "b`, 1)).want(202).get("run")}
				for _, run := range runs {
					s.await("GET /v1/calls/"+run+".0.0", "state", "held")
				}
			}
			for _, run := range runs {
				want := func(who string, as []string, want int) {
					t.Helper()
					if got := status(as, run); got != want {
						t.Errorf("%s gets %d, want %d", who, got, want)
					}
				}
				for who, as := range map[string][]string{"no token": {"Authorization", ""}, "an expired token": expired, "a revoked token": revoked, "a wrong token": bearer("tp_wrong")} {
					want(who, as, map[bool]int{true: route.own, false: 401}[route.open])
				}
				want("another scope's token", other, route.other)
				var needs []protocol.Right
				for _, name := range strings.Fields(route.needs) {
					right := protocol.Right(name)
					needs = append(needs, right)
					rest := slices.DeleteFunc(protocol.Rights(), func(r protocol.Right) bool {
						return r == right || right == protocol.RightRead && r == protocol.RightApprove
					})
					want("a token without "+name, issue(fleet, protocol.Token{Can: rest}), 403)
				}
				may := protocol.Token{Scope: "acme", Can: needs}
				if pattern == "GET /metrics" || pattern == "GET /v1/workers" {
					may.Scope = ""
				} else if needs == nil {
					may.Can = []protocol.Right{protocol.RightAdmin}
				}
				want("a token with just the rights", issue(fleet, may), route.own)
			}
		})
	}
	if len(guardedRoutes) != len(api.Patterns()) {
		t.Errorf("the table has %d routes, and the server %d", len(guardedRoutes), len(api.Patterns()))
	}
}

func TestADecisionRecordsItsTokenAndAnEditNeedsTheRightToCall(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, steadyLease), pooltest.NewProbe("work", nil, tools.Approval())
	fleet.Serve(work.Tool, pooltest.NewParker("render", nil).Tool)
	s := serve(t, fleet, api.Config{})
	app := issue(fleet, protocol.Token{Scope: "acme"})
	desk := issue(fleet, protocol.Token{Name: "desk", Scope: "acme", Can: []protocol.Right{"read", "approve"}})
	const batch = `{"id": "b", "wait": false, "calls": [{"name": "work"}, {"name": "work"}, {"name": "render"}]}`
	id := s.do("POST /v1/calls", batch, app...).want(200).get("id")

	s.do("POST /v1/calls/b.0.0/approve", `{"args": {"to": "me"}}`, desk...).refused(403, `"call"`)
	s.do("POST /v1/calls/b.0.0/approve", `{"by": "ada"}`, desk...).want(200, "events.0.by", "ada", "events.0.by_token", "desk")
	s.do("POST /v1/calls/b.0.1/reject", "", desk...).want(200, "events.0.by_token", "desk")
	s.await("GET /v1/calls/"+id+".0.2", "state", "parked")
	s.do("POST /v1/calls/b.0.2/complete", `{"content": "x"}`, desk...).want(200, "events.#(type==finished).by_token", "desk")

	s.await("GET /v1/calls/"+id+".0.0", "status", "ok")
	for _, body := range []string{`{"allow_writes": true}`, `{"allow_writes": true, "id": "again"}`} {
		s.do("POST /v1/calls/b.0.0/replay", body, app...).want(200, "state", "held")
	}
	s.do("GET /v1/calls/again.0.0", "", app...).want(200, "replay_of", id+".0.0")
	work.WantRuns(t, 1)
}

func TestToolPatternsHoldEverywhere(t *testing.T) {
	fleet, work, look := pooltest.NewFleet(t, steadyLease), pooltest.NewProbe("work", nil, tools.Approval()), pooltest.NewProbe("look", nil)
	fleet.Serve(work.Tool, look.Tool)
	s := serve(t, fleet, withAgent(t))
	narrow := issue(fleet, protocol.Token{Scope: "acme", Can: protocol.Rights(), Tools: []string{"l*"}})
	overMCP := slices.Concat(mcpHeaders, narrow)

	s.do("GET /v1/tools", "", narrow...).want(200, "tools.#.name", `["look"]`)
	s.do("GET /v1/tools?format=anthropic", "", narrow...).want(200, "tools.#.name", `["look"]`)
	s.do("POST /mcp", listMCPTools, overMCP...).has("look").lacks("work")
	s.do("POST /mcp", callWork, overMCP...).has("may not use")
	s.do("POST /v1/calls", `[{"name": "lok"}]`, narrow...).want(200, "results.0.error.message", "the tools are look")
	s.do("GET /v1/calls?tool=lost", "", narrow...).want(404).lacks("work")
	for _, accept := range []string{"", "application/x-ndjson"} {
		s.do("POST /v1/calls", `[{"name": "look"}, {"name": "work"}]`, append(narrow, "Accept", accept)...).refused(403, "may not use")
	}
	s.do("POST /v1/calls?id=b&scope=acme", `[{"name": "work"}]`).want(200)
	for step, body := range map[string]string{"approve": "", "reject": "", "replay": "", "complete": `{"content": ""}`, "resolve": `{"happened": true}`} {
		s.do("POST /v1/calls/b.0.0/"+step, body, narrow...).refused(403, "may not use")
	}
	s.do("POST /v1/runs", `{"id": "wide", "scope": "acme", "prompt": "Hi"}`).want(202)
	s.do("POST /v1/runs/wide/resume", "", narrow...).refused(403, "may use tools")
	work.WantRuns(t, 0)
	look.WantRuns(t, 0)
}

func TestARunKeepsToItsTokensToolsOnAnotherServer(t *testing.T) {
	fleet, work, look := pooltest.NewFleet(t, shortLease), pooltest.NewProbe("work", nil), pooltest.Blocker("look")
	fleet.Serve(work.Tool, look.Tool)
	first := serve(t, fleet, withScript(t, `turns: [{calls: [{name: look}, {name: work}]}, {calls: [{id: w, name: work}]}, {say: "{{result w}}"}]`))
	id := first.do("POST /v1/runs", `{"prompt": "Hi"}`, issue(fleet, protocol.Token{Tools: []string{"look"}})...).want(202).get("run")
	look.AwaitRuns(t, 1)
	first.stop()
	look.Release()
	serve(t, fleet, api.Config{}).await("GET /v1/runs/"+id, "status", "ok").has("may not use it")
	work.WantRuns(t, 0)
}
