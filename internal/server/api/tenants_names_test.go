package api_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// As in a rolling deploy, where a retry may come from a replica that still has the server's token.
func TestAClientThatMovesBackToTheServersTokenRepeatsNothing(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, steadyLease), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, withAgent(t))
	acme := issue(fleet, protocol.Token{Scope: "acme"})
	for i, as := range [][]string{acme, nil, acme} {
		s.do("POST /v1/calls?id=b&scope=acme", `[{"name": "work"}]`, as...).want(200)
		s.do("POST /v1/calls?id=c", `[{"name": "work", "args": {}, "scope": "acme"}]`, as...).want(200)
		s.do("POST /mcp", callUnder(`"m"`, `{}`), slices.Concat(mcpHeaders, as, []string{"Toolpool-Scope", "acme"})...).has("mcp-id-")
		id := s.do("POST /v1/runs", `{"prompt": "Hi", "scope": "acme", "thread": "chat"}`, as...).want(202).get("run")
		s.await("GET /v1/runs/"+id, "status", "ok").want(200, "messages.#", fmt.Sprint(5*i+5))
	}
	work.WantRuns(t, 3+6)
	s.do("POST /v1/calls?id=b&scope=zeta", `[{"name": "work"}]`).want(200, "id", "b")
}

func TestAnOperatorsBareNamesDoNotReplaceATenants(t *testing.T) {
	fleet := pooltest.NewFleet(t, steadyLease)
	fleet.Serve(pooltest.NewProbe("work", nil).Tool)
	config := withAgent(t)
	s, acme := serve(t, fleet, config), issue(fleet, protocol.Token{Scope: "acme"})
	batch := s.do("POST /v1/calls?id=b", `[{"name": "work"}]`, acme...).want(200).get("id")
	first := s.do("POST /v1/runs", `{"prompt": "Hi", "thread": "chat"}`, acme...).want(202)
	s.await("GET /v1/runs/"+first.get("run"), "status", "ok")

	fleet.Do("work", `{"n": 9}`, pool.Options{Run: "b", Scope: "acme"})
	setup, _, err := config.Agent.Build()
	fleet.Must(err)
	must(must(agent.New(fleet.Pool, setup)).Run(fleet.Ctx, "Test", agent.Options{Scope: "acme", Thread: "chat"}))

	s.do("POST /v1/calls?id=b", `[{"name": "work"}]`, acme...).want(200, "id", batch)
	s.do("POST /v1/runs", `{"prompt": "And?", "thread": "chat"}`, acme...).want(202, "thread", first.get("thread"))
}

func TestAnOperatorFindsAThreadByTheNameThatItsTenantGave(t *testing.T) {
	fleet := pooltest.NewFleet(t, steadyLease)
	fleet.Serve(pooltest.NewProbe("work", nil, tools.ReadOnly()).Tool)
	s := serve(t, fleet, withAgent(t))
	var stored string
	for _, scope := range []string{"zeta", "acme"} {
		as := issue(fleet, protocol.Token{Scope: scope})
		run := s.do("POST /v1/runs", `{"prompt": "Hi", "thread": "chat"}`, as...).want(202)
		s.await("GET /v1/runs/"+run.get("run"), "status", "ok")
		stored = run.get("thread")
		s.do("POST /v1/calls?thread=other", `[{"name": "work"}]`, as...).want(200)
		s.do("POST /v1/calls?thread=chat", `[{"name": "work"}]`, as...).want(200)
	}
	for _, thread := range []string{"chat", stored} {
		s.do("GET /v1/calls?scope=acme&thread="+thread, "").want(200, "calls.#.scope", `["acme","acme","acme"]`)
		s.do("GET /v1/runs?scope=acme&thread="+thread, "").want(200, "runs.#.scope", `["acme"]`)
	}
	s.do("GET /v1/runs?thread=chat", "").want(200, "runs.#", "2")
	s.do("GET /v1/runs?scope=zeta&thread="+stored, "").want(200, "runs.#", "0")
	replay := fleet.Replay(fleet.Ctx, pool.Filter{Scope: "acme", Thread: "chat"}, pool.ReplayOptions{})
	if replayed := must(seqs.Collect(nil, replay)); len(replayed) != 3 {
		t.Errorf("%d calls were replayed, want 3", len(replayed))
	}
}

func TestAThreadKeepsItsSerialKeyUnderEitherToken(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, steadyLease), pooltest.Blocker("work", tools.Serial("{{call.thread}}"), tools.Concurrency(8))
	fleet.Serve(work.Tool)
	s, acme := serve(t, fleet, api.Config{}), issue(fleet, protocol.Token{Scope: "acme"})
	for i, thread := range []string{"chat", "a_b", strings.Repeat("x", 64)} {
		route := "POST /v1/calls?wait=false&scope=acme&thread=" + thread
		s.do(route, `[{"name": "work"}]`).want(200)
		work.AwaitRuns(t, i+1)
		key := s.do(route, `[{"name": "work"}]`, acme...).want(200).get("results.0.key")
		s.await("GET /v1/calls/"+key, "waits_for", "serial")
	}
	work.Release()
	work.AwaitRuns(t, 6)
}

func TestARunNamesOnlyItsTokensToolsOnAnyServer(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, shortLease), pooltest.Blocker("work")
	fleet.Serve(work.Tool, pooltest.NewProbe("payroll", nil).Tool)
	config := withScript(t, `
turns:
  - calls: [{id: a, name: work}, {id: b, name: wrok}]
  - say: "{{result b}}"`)
	first := serve(t, fleet, config)
	acme := issue(fleet, protocol.Token{Scope: "acme", Tools: []string{"w*"}})
	id := first.do("POST /v1/runs", `{"prompt": "Hi"}`, acme...).want(202).get("run")
	first.await("GET /v1/calls?scope=acme", "calls.#", "2").has("the tools are work").lacks("payroll")
	first.stop()

	second := serve(t, fleet, config)
	work.Release()
	second.await("GET /v1/runs/"+id, "status", "ok").has("the tools are work").lacks("payroll")
}

func TestANewIDThatIsSentWithBothTokensAtOnceRunsOnce(t *testing.T) {
	fleet, work := pooltest.NewFleet(t, steadyLease), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	servers := []*server{serve(t, fleet, api.Config{}), serve(t, fleet, api.Config{})}
	tokens := [][]string{nil, issue(fleet, protocol.Token{Scope: "acme"})}
	const batches = 40
	for n := range batches {
		var sending sync.WaitGroup
		var answers [2]answer
		for i, s := range servers {
			sending.Go(func() {
				answers[i] = s.do(fmt.Sprint("POST /v1/calls?scope=acme&id=b", n), `[{"name": "work"}]`, tokens[i]...)
			})
		}
		sending.Wait()
		answers[0].want(200, "id", answers[1].want(200).get("id"))
	}
	work.WantRuns(t, batches)
}

func TestAnErrorNamesWhatAScopedTokenGave(t *testing.T) {
	fleet := pooltest.NewFleet(t, steadyLease)
	fleet.Serve(pooltest.NewProbe("work", nil).Tool)
	s, acme := serve(t, fleet, withAgent(t)), issue(fleet, protocol.Token{Scope: "acme"})
	const id = "an_order_with_a_rather_long_id"
	stored := s.do("POST /v1/calls?id="+id, `[{"name": "work"}]`, acme...).want(200).get("id")
	const other = `[{"name": "work", "args": {"n": 2}}]`
	s.do("POST /v1/calls?id="+id, other, acme...).refused(409, "call "+id+".0.0 is already stored")
	s.do("POST /v1/calls?id="+stored, other, acme...).refused(409, "call "+stored+".0.0 is already stored")
	s.do("POST /v1/calls?id="+id, other, append([]string{"Accept", "application/x-ndjson"}, acme...)...).has("call " + id + ".0.0 is already stored")
	s.do("POST /v1/runs", `{"prompt": "Hi", "id": "`+id+`"}`, acme...).refused(409, "the id "+id+" is taken")
	s.do("GET /v1/calls/"+id+".0.7", "", acme...).want(404).lacks(stored)
	s.do("GET /v1/runs/"+id, "", acme...).want(404).lacks(stored)
}
