package api_test

import (
	"bufio"
	"context"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

var asLines = []string{"Accept", "application/x-ndjson"}

// lines returns a streamed answer as one JSON array.
func (s *server) lines(body string) answer {
	s.t.Helper()
	a := s.do("POST /v1/calls", body, asLines...).want(200)
	for line := range strings.Lines(a.body) {
		described().check(s.t, "#/components/schemas/Line", line)
	}
	a.body = "[" + strings.ReplaceAll(strings.TrimSpace(a.body), "\n", ",") + "]"
	return a
}

func TestBatchesOfOneRequestAreIndependent(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, api.Config{})
	s.do("POST /v1/calls", `{"id": "old", "calls": [{"name": "work"}]}`).want(200)
	s.lines(`{"batches": [
		{"id": "old", "scope": "other", "calls": [{"name": "work"}, {"name": "work"}]},
		{"id": "new", "scope": "acme", "thread": "a chat", "calls": [{"name": "work"}]},
		{"deadline": "soon", "calls": [{"name": "work"}]},
		{"id": "old", "calls": [{"name": "work"}]},
		7
	]}`).want(200, "#(batch==0).status", "409", "#(batch==1)#.result.key", `["new.0.0"]`, "#(batch==2).status", "400",
		"#(batch==3)#.result.key", `["old.0.0"]`, "#(batch==4).status", "400")
	work.WantRuns(t, 2)
	s.do("GET /v1/calls/new.0.0", "").want(200, "scope", "acme", "thread", "a chat")

	s.do("POST /v1/calls", `{"id": "old", "scope": "other", "calls": [{"name": "work"}]}`, asLines...).refused(409, "another scope")
	s.do("POST /v1/calls", `{"batches": []}`).refused(400, "Accept")
	s.do("POST /v1/calls", `{"first": 1, "calls": []}`, asLines...).refused(400, `"id"`)
	s.do("POST /v1/calls", `{"batches": [`+strings.Repeat(`{"calls": []},`, 4096)+`{}]}`, asLines...).refused(413, "4096")
}

func TestAResultIsStreamedBeforeASlowerOne(t *testing.T) {
	fleet, release := pooltest.NewFleet(t), make(chan struct{})
	defer close(release)
	slow := pooltest.NewProbe("slow", func(context.Context) error { <-release; return nil })
	fleet.Serve(slow.Tool, pooltest.NewProbe("work", nil).Tool)
	s := serve(t, fleet, api.Config{})
	response := s.open(s.request(s.ctx, "POST /v1/calls", `{"calls": [{"name": "slow"}, {"name": "work"}]}`, asLines...))
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if gjson.Get(lines.Text(), "index").Int() == 1 {
			return
		}
	}
	t.Error("the quick call had no line")
}

func TestALaterPartOfACancelledBatchDoesNotRun(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, api.Config{})
	s.lines(`{"id": "long", "calls": [{"name": "work"}]}`)
	s.lines(`{"id": "long", "first": 1, "calls": [{"name": "work"}]}`).want(200, "#(index==1).result.key", "long.0.1")
	s.do("POST /v1/runs/long/cancel", "").want(200)
	s.lines(`{"id": "long", "first": 2, "calls": [{"name": "work"}]}`).want(200, "#(index==2).result.error.kind", "cancelled")
	work.WantRuns(t, 2)
}
