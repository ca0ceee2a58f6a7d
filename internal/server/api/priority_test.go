package api_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestCallsAndReplaysTakeAPriority(t *testing.T) {
	s, _, _ := serveEcho(t, tools.ReadOnly(), tools.Serial("one"), tools.ScopeConcurrency(2), tools.ScopeRate(1000, 1e9))
	s.do("POST /v1/calls", `{"calls": [{"name": "echo"}], "id": "a", "priority": "high"}`).want(200)
	s.do("GET /v1/calls/a.0.0", "").want(200, "priority", "high", "serial", "one")
	s.do("POST /v1/calls?id=b&priority=low", `{"name": "echo"}`).want(200)
	s.do("GET /v1/calls/b.0.0", "").want(200, "priority", "low")
	s.do("POST /v1/calls?priority=urgent", `{"name": "echo"}`).refused(400, "not one of high, normal and low")
	s.do("POST /v1/calls", `{"name": "echo", "args": {}, "priority": "low"}`).refused(400, "query parameter")

	for _, body := range []string{`{"priority": "low"}`, `{"priority": "low", "id": "again"}`} {
		key := s.do("POST /v1/calls/a.0.0/replay", body).want(200, "priority", "low").get("key")
		s.do("GET /v1/calls/"+key, "").want(200, "priority", "low")
	}
	s.do("POST /v1/calls/a.0.0/replay", `{}`).want(200, "priority", "")
	s.do("GET /v1/tools", "").want(200, "tools.0.serial", "one")
}
