package api_test

import (
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestCallbacksAndComplete(t *testing.T) {
	fleet := pooltest.NewFleet(t, protocol.Settings{MaxBodyBytes: 1 << 10})
	job := pooltest.NewParker("job", nil, tools.Output(`{"type": "object", "required": ["url"]}`))
	fleet.Serve(job.Tool)
	s := serve(t, fleet, api.Config{})
	park := func(run string) (route string) {
		fleet.Queue(pool.Options{Run: run}, pooltest.ToolCall("job", `{}`))
		s.await("GET /v1/calls/"+run+".0.0", "state", "parked")
		return "POST /v1/callbacks/" + <-job.Tokens
	}
	send := func(route, body string) answer { return s.do(route, body, "Authorization", "") }

	a, b := park("a"), park("b")
	s.await("GET /v1/tools", "tools.0.parked", "2")
	s.do("GET /v1/calls?state=parked", "").want(200, "calls.#", "2")
	for _, wrong := range []string{strings.Replace(a, "a.0.0", "b.0.0", 1), strings.Replace(a, "a.0.0", "c.0.0", 1), "POST /v1/callbacks/x"} {
		send(wrong, "{}").refused(404, "no call has this callback token")
	}
	send(a, strings.Repeat("x", 5000)).refused(413, "1024 bytes")
	send(a+"?error=oops", "").refused(400, "not one of")
	s.do(a, `{"url": "u"}`, "Authorization", "Bearer the-sender's-own").want(200, "outcome", "accepted")
	send(a+"?error=failed", "").want(200, "outcome", "repeated")
	s.do("GET /v1/calls/a.0.0", "").want(200, "status", "ok", "value.url", "u", "events.#", "3")

	s.do("POST /v1/calls/b.0.0/complete", `{}`).refused(400, "either")
	s.do("POST /v1/calls/b.0.0/complete", `{"content": "{}"}`).refused(400, "still parked")
	s.do("POST /v1/calls/b.0.0/complete", `{"error": "lost", "by": "ada"}`).want(200, "error.kind", "failed", "events.2.by", "ada")
	s.do("POST /v1/calls/b.0.0/complete", `{"error": "lost"}`).refused(409, "not parked")
	send(b, `{"url": "u"}`).want(202, "outcome", "late")

	for run, c := range map[string][2]string{"c": {"", "bad_output"}, "d": {"?error=denied", "denied"}, "e": {"?error=timeout", "outcome_unknown"}} {
		send(park(run)+c[0], "text").want(200)
		s.do("GET /v1/calls/"+run+".0.0", "").want(200, "error.kind", c[1])
	}
}

func TestASuccessAfterAFailureIsNotedOnceAndNeverReplayed(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	job := pooltest.NewParker("job", nil, tools.Output(`{"type": "object"}`))
	fleet.Serve(job.Tool)
	s := serve(t, fleet, api.Config{})
	for _, run := range []string{"completed", "timeout", "misfit"} {
		fleet.Queue(pool.Options{Run: run}, pooltest.ToolCall("job", `{}`))
		call, path := "/v1/calls/"+run+".0.0", "/v1/callbacks/"+<-job.Tokens
		s.await("GET "+call, "state", "parked")
		s.do("GET "+path, "", "Authorization", "").refused(405, "takes POST")
		s.do("POST "+path+"?error=", "{}").refused(400, "error is empty")
		switch run {
		case "completed":
			s.do("POST "+call+"/complete", `{"error": "webhook lost"}`).want(200)
		case "timeout":
			s.do("POST "+path+"?error=timeout", "").want(200, "outcome", "accepted")
			s.do("POST "+path+"?error=timeout", "").want(200, "outcome", "repeated")
		case "misfit":
			s.do("POST "+path, "text").want(200, "outcome", "accepted", `[message].#(%"*does not fit*")#|#`, "1")
			s.do("POST "+path, "text").want(200, "outcome", "repeated")
		}
		s.do("POST "+path, "{}").want(202, "outcome", "late")
		s.do("POST "+path, "{}").want(200, "outcome", "repeated")
		s.do("GET "+call, "").want(200, "status", "error", "happened", "true", "events.#", "4")
		byKey := pool.Filter{Keys: []protocol.Key{protocol.Key(run + ".0.0")}}
		for r, err := range fleet.Replay(fleet.Ctx, byKey, pool.ReplayOptions{AllowWrites: true, DryRun: true}) {
			if r.Skipped != pool.SkipHappened {
				t.Errorf("%s is skipped as %q (%v)", run, r.Skipped, err)
			}
		}
	}
}
