package api_test

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// withAgent is a server whose agent calls the tool "work" twice at once, and then answers.
func withAgent(t *testing.T) api.Config {
	return withScript(t, `
turns:
  - calls: [{id: a, name: work, args: {n: 1}}, {id: b, name: work, args: {n: 2}}]
  - say: "{{prompt}} {{result b}}"`)
}

func withScript(t *testing.T, script string) api.Config {
	path := filepath.Join(t.TempDir(), "script.yaml")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return api.Config{Agent: agentsetup.Setup{}.With(agentsetup.Overrides{Model: "script:" + path})}
}

// stream reads server-sent events.
type stream struct {
	t     *testing.T
	lines *bufio.Scanner
	// ids and stored, in a word each, are of the events so far that had an id.
	ids, stored []string
}

func (s *server) follow(run, after string) *stream {
	response := s.open(s.request(s.ctx, "GET /v1/runs/"+run+"/events", "", "Last-Event-ID", after))
	return &stream{t: s.t, lines: bufio.NewScanner(response.Body)}
}

// until reads through the first event in which a field has a value.
func (s *stream) until(field, value string) gjson.Result {
	s.t.Helper()
	for s.lines.Scan() {
		if id, ok := strings.CutPrefix(s.lines.Text(), "id: "); ok {
			s.ids = append(s.ids, id)
		}
		if data, ok := strings.CutPrefix(s.lines.Text(), "data: "); ok {
			described().check(s.t, "#/components/schemas/RunEvent", data)
			event := gjson.Parse(data)
			if len(s.stored) < len(s.ids) {
				s.stored = append(s.stored, event.Get("type").Str+event.Get("message.role").Str+event.Get("message.result.tool_call_id").Str)
			}
			if event.Get(field).String() == value {
				return event
			}
		}
	}
	s.t.Fatalf("the stream ended after %v, with no event whose %s is %s: %v", s.stored, field, value, s.lines.Err())
	return gjson.Result{}
}

func TestEventsResumeAfterAnyIDOnAnyServer(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	fleet.Serve(pooltest.NewProbe("work", nil).Tool)
	first, second := serve(t, fleet, withAgent(t)), serve(t, fleet, api.Config{})
	first.do("POST /v1/runs", `{"id": "r", "prompt": "Hi\n\nid: 9", "scope": "acme", "priority": "low"}`).want(202, "run", "r", "priority", "low")
	whole := first.follow("r", "")
	if done := whole.until("type", "done"); done.Get("answer").Str != "Hi\n\nid: 9 "+`{"n":2}` {
		t.Errorf("got %s", done)
	}
	want := []string{"start", "messageuser", "messageassistant", "messagetoola", "messagetoolb", "messageassistant", "done"}
	if diff := cmp.Diff(want, whole.stored); diff != "" {
		t.Fatal(diff)
	}
	for i, id := range whole.ids[:len(want)-1] {
		rest := second.follow("r", id)
		rest.until("type", "done")
		if diff := cmp.Diff(whole.ids[i+1:], rest.ids); diff != "" {
			t.Errorf("after %s: %s", id, diff)
		}
	}
	second.do("GET /v1/runs/r/events", "", "Last-Event-ID", whole.ids[len(want)-1]).want(204)
	second.do("GET /v1/runs/r/events", "", "Last-Event-ID", "last").want(400)
	second.do("GET /v1/runs/r", "").want(200, "status", "ok", "scope", "acme", "messages.#", "5", "setup", "")
}

func TestARunWaitsForApprovalAndAnyServerTellsOfItsCalls(t *testing.T) {
	fleet, heard := pooltest.NewFleet(t), make(chan struct{})
	fleet.Serve(pooltest.NewProbe("work", func(ctx context.Context) error {
		tools.Report(ctx, protocol.Progress{Message: "halfway"})
		select {
		case <-heard:
		case <-ctx.Done():
		}
		return nil
	}, tools.Approval()).Tool)
	first, second := serve(t, fleet, withAgent(t)), serve(t, fleet, api.Config{})
	first.do("POST /v1/runs", `{"id": "r", "prompt": "Hi"}`).want(202, "status", "running")
	events := second.follow("r", "")
	key := events.until("call.state", "held").Get("call.key").Str
	other := events.until("call.state", "held").Get("call.key").Str
	second.do("POST /v1/calls/"+key+"/approve", "").want(200)
	events.until("call.progress.message", "halfway")
	close(heard)
	events.until("call.result.status", "ok")
	second.do("POST /v1/calls/"+other+"/reject", "").want(200)
	events.until("status", "ok")
}

func TestARunOutlivesItsServer(t *testing.T) {
	for _, end := range []string{"stopped", "cut off"} {
		t.Run(end, func(t *testing.T) {
			fleet, work := pooltest.NewFleet(t), pooltest.Blocker("work")
			fleet.Serve(work.Tool)
			config := withAgent(t)
			config.Pool = pooltest.Open(t, fleet.Broker)
			first, second := serve(t, fleet, config), serve(t, fleet, api.Config{})
			first.do("POST /v1/runs", `{"id": "r", "prompt": "Hi"}`).want(202)
			events := second.follow("r", "")
			work.AwaitRuns(t, 2)
			if end == "cut off" {
				config.Pool.Close()
			}
			first.stop()
			work.Release()
			events.until("status", "ok")
			second.do("GET /v1/runs/r", "").want(200, "usage.model_calls", "2")
			work.WantRuns(t, 2)
		})
	}
}

func TestOnlyAServersRunIsTakenOverButAnyCanBeResumed(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.Blocker("work")
	fleet.Serve(work.Tool)
	config := withAgent(t)
	first := serve(t, fleet, config)
	first.do("POST /v1/runs", `{"id": "served", "prompt": "Hi"}`).want(202)
	work.AwaitRuns(t, 2)
	first.stop()

	// The server meets this newer run first.
	agentConfig, setup, err := config.Agent.Build()
	fleet.Must(err)
	ctx, interrupt := context.WithCancel(fleet.Ctx)
	defer interrupt()
	_, err = must(agent.New(fleet.Pool, agentConfig)).Run(ctx, "Hi", agent.Options{Run: "own", Setup: setup, OnEvent: func(e agent.Event) {
		if e.Type == agent.EventMessage {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	work.Release()

	s := serve(t, fleet, api.Config{})
	s.await("GET /v1/runs/served", "status", "ok")
	s.follow("own", "").until("status", "interrupted")
	s.do("GET /v1/runs?status=interrupted", "").want(200, "runs.#.run", `["own"]`)
	s.do("POST /v1/runs/own/resume", "").want(202)
	s.await("GET /v1/runs/own", "status", "ok")
	s.do("POST /v1/runs/own/resume", "").want(202, "status", "ok")
	s.do("GET /v1/runs?limit=1", "").want(200, "runs.#.run", `["own"]`, "before", "own")
	s.do("GET /v1/runs?limit=1&before=own", "").want(200, "runs.#.run", `["served"]`, "before", "")
	work.WantRuns(t, 4)
}

func TestCancelARun(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.Blocker("work", tools.ReadOnly())
	fleet.Serve(work.Tool)
	s := serve(t, fleet, withAgent(t))
	id := s.do("POST /v1/runs", `{"prompt": "Hi"}`).want(202).get("run")
	events := s.follow(id, "")
	work.AwaitRuns(t, 2)
	s.do("POST /v1/runs/"+id+"/cancel", "").want(200)
	if done := events.until("status", "cancelled"); done.Get("usage.tool_calls").Int() != 2 {
		t.Errorf("the run ended with %s, want 2 tool calls", done)
	}
	s.do("GET /v1/runs", "").want(200, "runs.0.usage.tool_calls", "2", "runs.0.usage.tool_errors", "2")
	s.do("GET /v1/calls?run="+id, "").want(200, "calls.#.error.kind", `["cancelled","cancelled"]`)
}

func TestAClientCannotShapeTheAgent(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	s := serve(t, fleet, withAgent(t))
	for _, field := range []string{"model", "base_url", "setup", "config", "system"} {
		s.do("POST /v1/runs", `{"prompt": "Hi", "`+field+`": "x"}`).refused(400, field)
		s.do("POST /v1/runs?"+field+"=x", `{"prompt": "Hi"}`).refused(400, field)
	}
	s.do("POST /v1/runs", "").refused(400, "prompt is empty")
	s.do("GET /v1/runs", "").want(200, "runs", "[]")
	s.do("POST /v1/runs", `{"prompt": "Hi", "id": "r"}`).want(202)
	s.do("POST /v1/runs", `{"prompt": "Hi", "id": "r"}`).refused(409, "taken")
	serve(t, fleet, api.Config{}).do("POST /v1/runs", `{"prompt": "Hi"}`).refused(501, "--model")
}
