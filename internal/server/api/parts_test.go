package api_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

func TestAPartThatIsNotUnderstoodIsRefused(t *testing.T) {
	fleet, work := pooltest.NewFleet(t), pooltest.NewProbe("work", nil)
	fleet.Serve(work.Tool)
	s := serve(t, fleet, api.Config{})
	const message = `{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"work","input":{}}`
	s.do("POST /v1/calls", message+`,{"type":"tool-weather"}]}`).refused(400, `"tool-weather"`)
	s.do("POST /v1/calls", message+`]}`).want(200, "results.#.[tool_call_id,status]", `[["a","ok"]]`)
	work.WantRuns(t, 1)
}
