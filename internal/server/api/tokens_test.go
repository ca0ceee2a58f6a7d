package api_test

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// steadyLease keeps a busy machine from looking like a broker that is away.
var steadyLease = protocol.Settings{Lease: 10 * time.Second}

// shortLease is for the tests that wait for one to pass.
var shortLease = protocol.Settings{Lease: 2 * time.Second}

func bearer(text string) []string { return []string{"Authorization", "Bearer " + text} }

// issue makes a token, and returns the header that carries it.
func issue(fleet *pooltest.Fleet, token protocol.Token) []string {
	token.Name = cmp.Or(token.Name, protocol.NewID())
	return bearer(must(fleet.CreateToken(fleet.Ctx, token)))
}

func TestANamedTokenAndItsCookieHoldUntilRevoked(t *testing.T) {
	fleet := pooltest.NewFleet(t, shortLease)
	s := serve(t, fleet, api.Config{})
	s.do("GET /v1/me", "").want(200, "@keys", `["can"]`, "can.#", "4")
	text := must(fleet.CreateToken(fleet.Ctx, protocol.Token{Name: "log", Scope: "acme", Tools: []string{"e*"}}))
	cookie := s.do("GET /sign-in?token="+text, "", "Authorization", "").want(303).header.Get("Set-Cookie")
	ways := [][]string{{"Authorization", "Bearer " + text}, {"Authorization", "", "Cookie", cookie}}
	for _, headers := range ways {
		s.do("GET /v1/me", "", headers...).want(200, "name", "log", "scope", "acme", "can", `["call","read"]`, "tools", `["e*"]`)
	}
	s.do("GET /v1/runs", "").want(200, "runs.#", "0")
	fleet.Must(fleet.RevokeToken(fleet.Ctx, "log"))
	must(fleet.CreateToken(fleet.Ctx, protocol.Token{Name: "log"}))
	for _, headers := range ways {
		pooltest.Eventually(t, "it is refused", func() bool { return s.do("GET /v1/me", "", headers...).status == 401 })
	}
}

func TestOpenRequestsEndWithTheirTokenAndTheirCallsGoOn(t *testing.T) {
	for end, status := range map[string]int{"revoked": 401, "expired": 401, "broker away": 503} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			fleet, work := pooltest.NewFleet(t, shortLease), pooltest.Blocker("work", tools.Concurrency(8))
			fleet.Serve(work.Tool)
			conn, link := fleet.Proxied()
			config := withAgent(t)
			config.Pool = must(pool.Open(fleet.Ctx, conn, pool.Config{}))
			t.Cleanup(config.Pool.Close)
			s, token := serve(t, fleet, config), protocol.Token{Name: "app", Scope: "acme"}
			if end == "expired" {
				token.Expires = time.Now().Add(3 * time.Second)
			}
			app := issue(fleet, token)
			s.do("POST /v1/runs", `{"id": "r", "prompt": "Hi"}`, app...).want(202)
			events := s.open(s.request(s.ctx, "GET /v1/runs/r/events", "", app...))
			var open sync.WaitGroup
			open.Go(func() { s.do("POST /v1/calls", `[{"name": "work"}]`, app...).has(`{"error":{"kind":"`).has("token") })
			open.Go(func() {
				s.do("POST /v1/calls", `[{"name": "work"}]`, append(app, "Accept", "application/x-ndjson")...).has(fmt.Sprint(`"status":`, status))
			})
			open.Go(func() { s.do("POST /mcp", callWork, append(inSession("mine"), app...)...).lacks(`"result"`) })
			work.AwaitRuns(t, 5)

			switch end {
			case "revoked":
				fleet.Must(fleet.RevokeToken(fleet.Ctx, "app"))
			case "broker away":
				link.Freeze()
			}
			open.Wait()
			must(io.ReadAll(events.Body))
			s.do("GET /v1/me", "", app...).want(status)
			s.do("GET /v1/me", "").want(200)
			link.Heal()
			work.Release()
			s.await("GET /v1/calls", "calls.#(status==ok)#|#", "5")
			if end == "broker away" {
				pooltest.Eventually(t, "the token works again", func() bool { return s.do("GET /v1/me", "", app...).status == 200 })
			}
		})
	}
}

func TestWrongTokensShareTheirRequestsToTheBroker(t *testing.T) {
	fleet := pooltest.NewFleet(t, protocol.Settings{Lease: time.Hour})
	s := serve(t, fleet, api.Config{})
	spy := fleet.Broker.Connect(t)
	asked := must(spy.SubscribeSync("$JS.API.STREAM.*.TOOLPOOL_default_RUNS"))
	fleet.Must(spy.Flush())
	const tries = 400
	var trying sync.WaitGroup
	for i := range tries {
		trying.Go(func() { s.do("GET /v1/me", "", bearer(fmt.Sprint("tp_", i))...).has("wrong") })
	}
	trying.Wait()
	fleet.Must(spy.Flush())
	if requests, _, _ := asked.Pending(); requests == 0 || requests > tries/4 {
		t.Errorf("%d wrong tokens took %d requests", tries, requests)
	}
}
