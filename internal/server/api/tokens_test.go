package api_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestANamedTokenAndItsCookieHoldUntilRevoked(t *testing.T) {
	fleet := pooltest.NewFleet(t)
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
