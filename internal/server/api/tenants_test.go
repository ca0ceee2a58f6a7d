package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// marking answers, or fails, with the scope of its call.
func marking(name string, opts ...tools.Option) *tools.Tool {
	return tools.Raw(protocol.ToolSpec{Name: name, Description: "A tool."}, func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		mark := "data of " + tools.CallFrom(ctx).Scope
		if strings.Contains(string(args), "2") {
			return protocol.Result{}, protocol.Errorf(protocol.KindFailed, "%s", mark)
		}
		return protocol.Result{Content: mark}, nil
	}, opts...)
}

// tenant is one of two that use the same ids, thread names and arguments.
type tenant struct {
	scope string
	as    []string
	// batches has the calls that it has sent under each id, and ids what the server has called its batches and runs.
	batches map[string]string
	ids     []string
}

func TestTwoTenantsWithTheSameNamesNeverMeet(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { mixTenants(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func mixTenants(t *testing.T, random *rand.Rand) {
	fleet := pooltest.NewFleet(t, steadyLease)
	fleet.Start(worker.Config{Cache: cache.NewMemory(0), Tools: []*tools.Tool{
		marking("work", tools.ReadOnly(), tools.Cache(time.Hour)), marking("pay", tools.Approval()),
	}})
	s := serve(t, fleet, withAgent(t))
	var tenants []*tenant
	for _, scope := range []string{"ACME", "ZETA"} {
		tenants = append(tenants, &tenant{scope: scope, as: issue(fleet, protocol.Token{Scope: scope, Can: protocol.Rights()}), batches: map[string]string{}})
	}
	// ACME was there before it had a token.
	tenants[0].batches["b0"] = `[{"name": "work", "args": {"n": 1}}]`
	s.do("POST /v1/calls?id=b0&scope=ACME", tenants[0].batches["b0"]).want(200)
	s.do("POST /v1/runs", `{"id": "r0", "thread": "t0", "scope": "ACME", "prompt": "ACME asks"}`).want(202)
	s.await("GET /v1/runs/r0", "status", "ok")
	started := map[string]bool{"ACME r0": true}

	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		turn := random.IntN(2)
		me, other := tenants[turn], tenants[1-turn]
		do := func(route, body string, headers ...string) answer {
			t.Helper()
			a := s.do(route, body, slices.Concat(me.as, headers)...).lacks(other.scope)
			if a.status >= 500 {
				t.Errorf("%s: %s", route, a.body)
			}
			return a
		}
		batch, run, thread, args := pick("b0", "b1", "b2"), pick("r0", "r1", "r2", "r3"), pick("t0", "t1"), pick(`{"n": 1}`, `{"n": 2}`)
		found := map[bool]int{true: 200, false: 404}
		switch random.IntN(8) {
		case 0, 1:
			calls := fmt.Sprintf(`[{"name": %q, "args": %s}]`, pick("work", "pay"), args)
			a := do("POST /v1/calls?id="+batch+"&thread="+thread, calls, "Accept", pick("", "application/x-ndjson"))
			if sent := me.batches[batch]; sent != "" && sent != calls {
				a.want(409)
				continue
			}
			me.batches[batch] = calls
			stored := do("GET /v1/calls/"+batch+".0.0", "").want(200, "scope", me.scope).get("key")
			a.want(200).has(stored)
			if id := protocol.Key(stored).Run(); id != batch {
				me.ids = append(me.ids, id)
			}
		case 2:
			a := do("POST /v1/runs", fmt.Sprintf(`{"id": %q, "thread": %q, "prompt": "%s asks"}`, run, thread, me.scope))
			if started[me.scope+" "+run] {
				a.want(409)
				continue
			}
			started[me.scope+" "+run], me.ids = true, append(me.ids, a.want(202).get("run"))
			do("GET /v1/runs/"+run+"/events", "").want(200).has("data of " + me.scope)
			do("GET /v1/runs?thread="+thread, "").want(200, "runs.0.run", a.get("run"))
			do("GET /v1/calls?thread="+thread, "").want(200).has(a.get("run"))
		case 3:
			do("GET /v1/runs/"+run, "").want(found[started[me.scope+" "+run]])
			do("GET /v1/calls?run="+batch, "").want(found[me.batches[batch] != ""])
			do(pick("GET /v1/calls", "GET /v1/runs", "GET /v1/tools", "GET /v1/pool"), "").want(200)
		case 4:
			a := do("POST /v1/calls/"+batch+".0.0/"+pick("approve", "reject", "cancel", "replay"), "")
			if (a.status == 404) != (me.batches[batch] == "") {
				t.Errorf("%s gives %s, and %s has sent %q", a.route, a.body, me.scope, me.batches[batch])
			}
		case 5:
			do("POST /mcp", callUnder(`"`+batch+`"`, `{"n": 1}`), mcpHeaders...).has("data of " + me.scope)
		case 6: // the other's stored ids are like any that it has never used
			if len(other.ids) == 0 {
				continue
			}
			id := pick(other.ids...)
			if me.batches[id] == "" {
				do(pick("GET /v1/runs/"+id, "GET /v1/runs/"+id+"/events", "GET /v1/runs?before="+id, "POST /v1/runs/"+id+"/cancel", "POST /v1/runs/"+id+"/resume",
					"GET /v1/calls/"+id+".0.0", "GET /v1/calls?run="+id, "GET /v1/calls?key="+id+".0.0", "GET /v1/calls?before="+id+".0.0"), "").want(404)
			}
			if random.IntN(2) == 0 {
				me.batches[id] = `[{"name": "work", "args": {"n": 3}}]`
				do("POST /v1/calls?id="+id, me.batches[id]).want(200, "results.0.content", "data of "+me.scope).lacks(id)
			}
		case 7:
			for _, id := range me.ids {
				do("GET /v1/calls/"+id+".0.0", "").want(200, "key", id+".0.0")
			}
		}
	}
	for _, me := range tenants {
		s.do("GET /v1/calls?limit=1000", "", me.as...).has(`"cache":"hit"`)
	}
}

func TestAClientThatMovesToAScopedTokenRepeatsNothing(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, steadyLease), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, withAgent(t))
	acme := issue(fleet, protocol.Token{Scope: "acme"})
	for i, as := range [][]string{nil, acme} {
		s.do("POST /v1/calls?id=b&scope=acme&thread=label&meta=user=ada", `[{"name": "work"}]`, as...).want(200, "id", "b")
		s.do("POST /mcp", callUnder(`"m"`, `{}`), slices.Concat(mcpHeaders, as, []string{"Toolpool-Scope", "acme"})...).has("mcp-id-")
		id := s.do("POST /v1/runs", `{"prompt": "Hi", "scope": "acme", "thread": "chat"}`, as...).want(202, "thread", "chat").get("run")
		s.await("GET /v1/runs/"+id, "status", "ok").want(200, "messages.#", fmt.Sprint(5*i+5))
		for _, slip := range []string{"calls?scope=", "calls?thread=", "runs?scope=", "runs?scope=zeta&scope=acme"} {
			s.do("GET /v1/"+slip, "", as...).want(400).has("not empty")
		}
		s.do("GET /v1/calls?thread=label&meta=user=ada", "", as...).want(200, "calls.#.key", `["b.0.0"]`)
		s.do("GET /v1/calls?meta=user=ada&meta=plan=pro", "", as...).want(200, "calls.#", "0")
		s.do("GET /v1/runs?meta=user=ada", "", as...).want(200, "runs.#", "0")
	}
	work.WantRuns(t, 2+4)

	s.do("POST /v1/calls?id=mixed&wait=false", `[{"name": "work", "scope": "zeta"}, {"name": "work", "scope": "acme"}]`).want(200)
	s.do("GET /v1/calls/mixed.0.0", "", acme...).want(404)
	s.do("GET /v1/calls?run=mixed", "", acme...).want(200, "calls.#.key", `["mixed.0.1"]`)
	s.do("POST /v1/runs/mixed/cancel", "", acme...).refused(403, "one by one")
	s.do("POST /v1/calls?id=mixed", `[{"name": "guess"}]`, acme...).want(409).lacks("work")
	s.do("POST /v1/calls", `[{"name": "work", "scope": "zeta"}]`, acme...).want(403)
}

func TestAScopedTokenLearnsNothingOfOthersFromCountsOrAFullPool(t *testing.T) {
	fleet := pooltest.NewFleet(t, steadyLease, protocol.Settings{MaxBytes: 1 << 20, WorkerWait: time.Hour})
	fleet.Register(pooltest.NewProbe("work", nil).Tool, pooltest.NewProbe("hoard", nil).Tool)
	s := serve(t, fleet, api.Config{})
	acme := issue(fleet, protocol.Token{Scope: "acme"})
	s.do("POST /v1/calls?wait=false", `[{"name": "work"}]`, acme...).want(200)
	fleet.Queue(pool.Options{Scope: "zeta"}, pooltest.Calls("work", 3)...)
	s.await("GET /v1/tools", "tools.1.backlog", "4")
	s.do("GET /v1/tools", "", acme...).want(200, "tools.#.backlog", "[0,1]", "tools.1.waits_for", "")
	s.do("GET /v1/tools", "", issue(fleet, protocol.Token{Can: []protocol.Right{"call"}})...).want(200, "tools.#.backlog", "[0,0]")
	s.do("GET /v1/pool", "", acme...).want(200, "@keys", `["format","name","settings"]`)

	hoard := `[{"name": "hoard", "args": {"text": "` + strings.Repeat("x", 100<<10) + `"}}]`
	pooltest.Eventually(t, "the pool is full", func() bool { return s.do("POST /v1/calls?wait=false&scope=zeta", hoard).status == 507 })
	s.do("POST /v1/calls", `[{"name": "work"}]`).want(507).has("budget")
	s.do("POST /v1/calls", `[{"name": "work"}]`, acme...).want(507, "error.message", "the pool is full: try again later, or tell its operator")
	s.do("POST /mcp", callWork, slices.Concat(mcpHeaders, acme)...).has("the pool is full").lacks("budget")
}

func TestATrimmedBareIDStaysItsTenants(t *testing.T) {
	fleet, pay := pooltest.NewFleet(t, shortLease, protocol.Settings{MaxBytes: 256 << 10}), pooltest.NewProbe("pay", nil)
	fleet.Serve(pay.Tool, pooltest.NewProbe("echo", nil).Tool)
	s := serve(t, fleet, api.Config{})
	s.do("POST /v1/calls?id=b&scope=acme", `[{"name": "pay"}]`).want(200)
	pooltest.Eventually(t, "the call is trimmed", func() bool {
		must(fleet.CallAll(fleet.Ctx, pooltest.Calls("echo", 20), pool.Options{}))
		return s.do("GET /v1/calls/b.0.0", "").status == 404
	})
	s.do("POST /v1/calls?id=b", `[{"name": "pay"}]`, issue(fleet, protocol.Token{Scope: "acme"})...).want(200).has("already run")
	pay.WantRuns(t, 1)
	s.do("POST /v1/calls?id=b", `[{"name": "pay"}]`, issue(fleet, protocol.Token{Scope: "zeta"})...).want(200, "results.0.status", "ok")
}
