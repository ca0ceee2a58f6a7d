package api_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestAReplayKeepsItsOriginalsThread(t *testing.T) {
	s, _, _ := serveEcho(t, tools.ReadOnly())
	s.do("POST /v1/calls", `{"calls": [{"name": "echo"}], "id": "a", "thread": "chat"}`).want(200)
	for _, body := range []string{`{}`, `{"id": "again"}`} {
		key := s.do("POST /v1/calls/a.0.0/replay", body).want(200, "thread", "chat").get("key")
		s.do("GET /v1/calls/"+key, "").want(200, "thread", "chat")
	}
}
