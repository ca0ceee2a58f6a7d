package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	openAIMessage = `{"role": "assistant", "content": null, "tool_calls": [
		{"id": "a", "type": "function", "function": {"name": "echo", "arguments": "{\"n\":9007199254740993}"}},
		{"id": "b", "type": "function", "function": {"name": "echo", "arguments": "{\"n\":2}"}}]}`
	openAIResponse    = `{"id": "chatcmpl-1", "object": "chat.completion", "choices": [{"index": 0, "message": ` + openAIMessage + `}]}`
	anthropicResponse = `{"id": "msg_1", "type": "message", "role": "assistant", "content": [{"type": "text", "text": "Looking."},
		{"type": "tool_use", "id": "a", "name": "echo", "input": {"n": 9007199254740993}},
		{"type": "tool_use", "id": "b", "name": "echo", "input": {"n": 2}}]}`
	plainCalls = `[{"id": "a", "name": "echo", "args": {"n": 9007199254740993}}, {"id": "b", "name": "echo", "args": {"n": 2}}]`
)

func serveEcho(t *testing.T, opts ...tools.Option) (*server, *pooltest.Probe, *pooltest.Fleet) {
	fleet, echo := pooltest.NewFleet(t), pooltest.NewProbe("echo", nil, opts...)
	fleet.Serve(echo.Tool)
	return serve(t, fleet, api.Config{}), echo, fleet
}

func TestEveryShapeGivesResultsInOrderAndAttachesUnderItsID(t *testing.T) {
	s, echo, _ := serveEcho(t)
	for i, body := range []string{
		openAIMessage, openAIResponse, anthropicResponse, plainCalls, "\ufeff" + plainCalls + "\r\n",
		`{"calls": ` + plainCalls + `}`, `{"calls": ` + anthropicResponse + `}`,
	} {
		id := fmt.Sprint("batch", i)
		for range 2 {
			s.do("POST /v1/calls?id="+id, body).want(200,
				"id", id, "results.#.tool_call_id", `["a","b"]`, "results.0.content", `{"n":9007199254740993}`, "results.1.content", `{"n":2}`)
		}
		echo.WantRuns(t, 2*(i+1))
	}
	s.do("POST /v1/calls", `{"id": "batch0", "calls": [{"name": "echo"}]}`).want(409)
	s.do("POST /v1/calls", `{"role": "assistant", "content": "No tools."}`).want(200, "results", "[]")
}

func TestAProvidersIDNeverNamesTheBatch(t *testing.T) {
	s, echo, _ := serveEcho(t)
	for _, body := range []string{openAIResponse, openAIResponse, anthropicResponse, anthropicResponse} {
		s.do("POST /v1/calls", body).want(200)
	}
	echo.WantRuns(t, 8)
}

func TestOptionsComeFromTheBodyOrTheQuery(t *testing.T) {
	s, echo, _ := serveEcho(t, tools.ReadOnly(), tools.Cache(1e12))
	s.do("POST /v1/calls", `{"calls": [{"name": "echo", "scope": "other"}], "id": "a", "scope": "acme", "meta": {"user": "a=b"}, "wait": null}`).want(200)
	s.do("POST /v1/calls?id=b&scope=acme&meta=user=a=b", `{"name": "echo"}`).want(200, "results.0.cached", "true")
	s.do("GET /v1/calls/b.0.0", "").want(200, "scope", "acme", "meta.user", "a=b")
	s.do("POST /v1/calls?scope=acme&meta=user=a=b&no_cache=true", `{"name": "echo"}`).want(200, "results.0.cached", "false")
	echo.WantRuns(t, 2)
}

func TestDetachAndDeadline(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	fleet.Register(pooltest.NewProbe("idle", nil, tools.OnDemand()).Tool)
	s := serve(t, fleet, api.Config{})
	s.do("POST /v1/calls", `{"calls": [{"name": "idle"}], "wait": false, "id": "d"}`).want(200, "results.0.status", "pending")
	s.do("POST /v1/calls/d.0.0/cancel", "").want(200, "error.kind", "cancelled")
	s.do("POST /v1/calls", `{"calls": [{"name": "idle"}, {"name": "none"}], "deadline": "50ms"}`).want(200, "results.#.error.kind", `["timeout","unknown_tool"]`)
}

func TestABadRequestRunsNothing(t *testing.T) {
	s, echo, _ := serveEcho(t)
	const call = `{"name": "echo"}`
	for _, c := range []struct{ route, body, advice string }{
		{"POST /v1/calls", "", "empty"},
		{"POST /v1/calls", "[" + call + ",\n{", "line 2"},
		{"POST /v1/calls", "\xff", "UTF-8"},
		{"POST /v1/calls", `{"calls": [` + call + `], "scop": "a"}`, `"scop"`},
		{"POST /v1/calls", `{"calls": [` + call + `], "wait": "no"}`, "boolean"},
		{"POST /v1/calls", `{"calls": [` + call + `], "id": "a.b"}`, "letters"},
		{"POST /v1/calls", `{"calls": [` + call + `], "deadline": "soon"}`, "30s"},
		{"POST /v1/calls", `{"calls": [` + call + `]} ` + call, "more follows"},
		{"POST /v1/calls", `{"role": "assistant", "tool_calls": [` + call + `], "scope": "a"}`, "query parameter"},
		{"POST /v1/calls", `{"name": "echo", "args": {}, "wait": false}`, "query parameter"},
		{"POST /v1/calls", strings.Repeat("[", 1e6), "line 1"},
		{"POST /v1/calls?meta=user", call, "KEY=VALUE"},
		{"POST /v1/calls?wait=maybe", call, "true nor false"},
		{"GET /v1/calls?status=fine", "", "fine"},
		{"GET /v1/calls?limit=0", "", "1 to 1000"},
		{"GET /v1/calls?since=today", "", "15m"},
		{"GET /v1/calls/a.*.0", "", "key"},
		{"POST /v1/calls/>/cancel", "", "key"},
		{"POST /v1/calls/*/approve", "", "key"},
		{"POST /v1/calls/a.0.0/approve", `{"arguments": {}}`, "by, args"},
		{"POST /v1/runs/*/cancel", "", "letters"},
		{"GET /v1/runs/*/events", "", "letters"},
		{"GET /v1/tools?format=gemini", "", "anthropic"},
	} {
		s.do(c.route, c.body).refused(400, c.advice)
	}
	s.do("POST /v1/calls", strings.Repeat(call, 4097)).refused(413, "4096")
	for _, route := range []string{"GET /v1/calls/a.0.0", "POST /v1/calls/a.0.0/replay", "POST /v1/runs/a/cancel", "POST /v1/runs/a/resume", "GET /v1/runs/a"} {
		s.do(route, "").want(404)
	}
	s.do("GET /v1/calls", "").want(200, "calls", "[]")
	echo.WantRuns(t, 0)
}

func TestHeldCallsComeBackPendingUntilSomeoneDecides(t *testing.T) {
	s, echo, _ := serveEcho(t, tools.Approval())
	s.do("POST /v1/calls?id=h", plainCalls).want(200, "results.#.state", `["held","held"]`)
	s.do("GET /v1/calls?state=held", "").want(200, "calls.#", "2")
	s.do("POST /v1/calls/h.0.0/approve", `{"by": "ada", "args": {"n": 9007199254740995}}`).want(200, "events.0.by", "ada")
	s.do("POST /v1/calls/h.0.1/reject", `{"reason": "too much"}`).want(200, "error.kind", "denied")
	s.do("POST /v1/calls/h.0.1/approve", "").want(409)
	s.do("POST /v1/calls?id=h", plainCalls).want(200, "results.0.content", `{"n":9007199254740995}`, "results.1.status", "error")
	s.do("POST /v1/calls/h.0.0/replay", "").refused(409, "allow_writes")
	s.do("POST /v1/calls/h.0.0/replay", `{"allow_writes": true}`).want(200, "state", "held", "replay_of", "h.0.0")
	echo.WantRuns(t, 1)
}

func TestCallsGoOnWhenTheClientLeaves(t *testing.T) {
	fleet, wait := pooltest.NewFleet(t), pooltest.Blocker("wait")
	fleet.Serve(wait.Tool)
	s := serve(t, fleet, api.Config{})
	body := string(must(json.Marshal(pooltest.Calls("wait", 100))))
	ctx, leave := context.WithCancel(s.ctx)
	left := make(chan error)
	go func() {
		_, err := s.client.Do(s.request(ctx, "POST /v1/calls?id=b", body))
		left <- err
	}()
	wait.AwaitRuns(t, 1)
	leave()
	<-left
	wait.Release()
	wait.AwaitRuns(t, 100)
	s.await("GET /v1/calls?status=ok&limit=100", "calls.#", "100")
}

func TestHistoryComesInPages(t *testing.T) {
	s, _, fleet := serveEcho(t, tools.ReadOnly())
	fleet.Background(pool.Options{Run: "b"}, pooltest.Calls("echo", 5)...)()
	s.do("GET /v1/calls?limit=2&tool=echo&since=1h&kind=", "").want(200, "calls.#.key", `["b.0.3","b.0.4"]`, "before", "b.0.3")
	s.do("GET /v1/calls?limit=3&before=b.0.3&order=newest", "").want(200, "calls.#.key", `["b.0.2","b.0.1","b.0.0"]`, "before", "")
	s.do("GET /v1/calls?key=b.0.1&key=b.0.4", "").want(200, "calls.#.key", `["b.0.1","b.0.4"]`)
	s.do("GET /v1/calls?until=2001-01-01T00:00:00+01:00", "").want(200, "calls", "[]")
	s.do("POST /v1/calls/b.0.1/replay", "").want(200, "status", "ok", "replay_of", "b.0.1")
}

func TestToolsAndWorkers(t *testing.T) {
	s, _, fleet := serveEcho(t)
	fleet.Register(pooltest.NewProbe("unserved", nil).Tool)
	s.await("GET /v1/tools", "tools.#.workers", "[1,0]")
	s.do("GET /v1/tools?format=openai", "").want(200, "tools.#.function.name", `["echo"]`, "tools.0.function.parameters.properties", "{}")
	s.do("GET /v1/tools?format=anthropic", "").want(200, "tools.#.name", `["echo"]`, "tools.0.input_schema.type", "object")
	s.do("GET /v1/workers", "").want(200, "workers.0.tools.echo.total", "64")
	s.do("GET /v1/pool", "").want(200, "name", "default")
}
