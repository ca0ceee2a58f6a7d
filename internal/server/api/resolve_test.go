package api_test

import (
	"context"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestAnUnknownOutcomeIsResolved(t *testing.T) {
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("pay", func(context.Context) error { return protocol.Errorf(protocol.KindOutcomeUnknown, "cut short") }).Tool)
	s := serve(t, f, api.Config{})
	s.do("POST /v1/calls?id=a", `{"name": "pay"}`).want(200)
	s.do("GET /v1/calls?unresolved=true", "").want(200, "calls.#", "1")
	s.do("POST /v1/calls/a.0.0/resolve", `{"note": "seen"}`).refused(400, "say whether")
	s.do("POST /v1/calls/b.0.0/resolve", `{"happened": true}`).refused(404, "b.0.0")
	s.do("POST /v1/calls/a.0.0/resolve", `{"happened": true, "note": "seen", "by": "ada"}`).
		want(200, "happened", "true", "error.kind", "outcome_unknown", `events.#(type=="resolved").by`, "ada")
	s.do("GET /v1/calls?unresolved=true", "").want(200, "calls.#", "0")
	s.do("POST /v1/calls/a.0.0/replay", `{"allow_writes": true}`).refused(409, "known to have taken effect")
}
