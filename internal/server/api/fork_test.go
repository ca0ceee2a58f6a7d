package api_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestAForkKeepsToItsTokenAndOutlivesItsServerAndItsParent(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t, protocol.Settings{Lease: time.Second})
	work, other := pooltest.NewProbe("work", nil), pooltest.NewProbe("other", nil)
	fleet.Serve(work.Tool, other.Tool)
	acme := issue(fleet, protocol.Token{Scope: "acme", Tools: []string{"work"}})
	first := serve(t, fleet, withAgent(t))
	parent := first.do("POST /v1/runs", `{"prompt": "Hi", "id": "r"}`, acme...).want(202).get("run")
	first.await("GET /v1/runs/"+parent, "status", "ok")

	config := withScript(t, `
turns:
  - say: unused
  - calls: [{id: c, name: work, args: {n: 1}}, {id: d, name: other}]
  - say: "{{result d}}"`)
	second := serve(t, fleet, config)
	second.do("POST /v1/runs/r/fork", `{}`, acme...).refused(400, "give the turn")
	second.do("POST /v1/runs/r/fork", `{"turn": 7}`, acme...).refused(400, "choose one from 0 to 2")
	second.do("POST /v1/runs/r/fork", `{"turn": 0, "base_url": "x"}`, acme...).refused(400, "base_url")
	second.do("POST /v1/runs/r/fork", `{"turn": 0, "model": "script:mine.yaml"}`, acme...).refused(400, "is not the model or a fallback")
	second.do("POST /v1/runs/r/fork", `{"turn": 0}`, issue(fleet, protocol.Token{Scope: "acme", Tools: []string{"other"}})...).refused(403, "fork it with a token like")

	same := second.do("POST /v1/runs/r/fork", `{"turn": 0, "system": "Be strict."}`, acme...).want(202).get("run")
	second.await("GET /v1/runs/"+same, "status", "ok").want(200, "system", "Be strict.", "messages.2.result.recorded", parent+".0.0")

	body := `{"turn": 1, "id": "f", "model": "` + config.Agent.Model + `"}`
	fork := second.do("POST /v1/runs/r/fork", body, acme...).want(202, "scope", "acme", "fork.run", parent, "inherited", "4").get("run")
	if fork == "f" {
		t.Error("the fork's id is not its tenant's own")
	}
	second.do("POST /v1/runs/r/fork", body, acme...).refused(409, "is taken")
	second.follow(fork, "").until("call.key", fork+".1.0")
	second.await("GET /v1/calls/"+fork+".1.0", "state", "held")
	first.stop()
	second.stop()

	third := serve(t, fleet, api.Config{})
	third.do("DELETE /v1/runs/r", "", issue(fleet, protocol.Token{Scope: "acme", Can: []protocol.Right{protocol.RightAdmin}})...).want(200, "run", parent)
	third.do("GET /v1/runs/r", "", acme...).want(404)
	work.WantRuns(t, 2)
	third.do("POST /v1/calls/"+fork+".1.0/approve", "").want(200)
	third.await("GET /v1/runs/"+fork, "status", "ok").has("other was denied")
	for _, body := range []string{`{"allow_writes": true}`, `{"allow_writes": true, "id": "again"}`} {
		replay := third.do("POST /v1/calls/"+fork+".1.0/replay", body).want(200, "fork_of", parent).get("key")
		third.await("GET /v1/calls/"+replay, "state", "held")
	}
	work.WantRuns(t, 3)
	other.WantRuns(t, 0)
}

func TestAnAgentThatCannotBeBuiltIsAConflictOnlyIfItIsAStoredRuns(t *testing.T) {
	t.Parallel()
	config := withScript(t, "turns: [{calls: [{name: missing}]}]")
	s := serve(t, pooltest.NewFleet(t, protocol.Settings{}), config)
	s.do("POST /v1/runs", `{"prompt": "Hi", "id": "r"}`).want(202)
	s.await("GET /v1/runs/r", "status", "error")
	if err := os.Remove(strings.TrimPrefix(config.Agent.Model, "script:")); err != nil {
		t.Fatal(err)
	}
	s.do("POST /v1/runs", `{"prompt": "Hi"}`).refused(500, "cannot build the agent")
	s.do("POST /v1/runs/r/resume", "").refused(409, "cannot build the agent")
	s.do("POST /v1/runs/r/fork", `{"turn": 0}`).refused(409, "cannot build the agent")
}
