package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestGaugesAskOnlyForWorkersThatWouldHelp(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	served := []*pooltest.Probe{
		pooltest.Blocker("narrow", tools.Concurrency(1)),
		pooltest.Blocker("capped", tools.Concurrency(1), tools.FleetConcurrency(1)),
		pooltest.Blocker("nearly", tools.Concurrency(1), tools.FleetConcurrency(3)),
		pooltest.Blocker("keyed", tools.Serial("one")),
	}
	for _, tool := range served {
		fleet.Serve(tool.Tool)
		defer tool.Release()
	}
	fleet.Register(pooltest.Blocker("asleep", tools.OnDemand(), tools.Serial("two")).Tool)
	for _, name := range []string{"narrow", "capped", "nearly", "keyed", "asleep"} {
		_, err := fleet.CallAll(fleet.Ctx, pooltest.Calls(name, 6), pool.Options{Detach: true})
		fleet.Must(err)
	}
	registry := metrics.New("default")
	registry.Pool(fleet.Pool)
	var page *httptest.ResponseRecorder
	defer func() {
		if t.Failed() {
			t.Log(page.Body.String()[strings.Index(page.Body.String(), "toolpool_"):])
		}
	}()
	pooltest.Eventually(t, "the gauges tell the backlogs apart", func() bool {
		page = httptest.NewRecorder()
		registry.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
		return !slices.ContainsFunc([]string{
			`backlog_by_reason{pool="default",reason="fleet_concurrency",tool="capped"} 5`,
			`backlog_by_reason{pool="default",reason="serial",tool="keyed"} 5`,
			`backlog_for_workers{pool="default",tool="narrow"} 5`,
			`backlog_for_workers{pool="default",tool="capped"} 0`,
			`backlog_for_workers{pool="default",tool="nearly"} 2`,
			`backlog_for_workers{pool="default",tool="keyed"} 0`,
			`slots_wanted{pool="default",tool="narrow"} 6`,
			`slots_wanted{pool="default",tool="capped"} 1`,
			`slots_wanted{pool="default",tool="nearly"} 3`,
			`slots_wanted{pool="default",tool="asleep"} 1`,
		}, func(line string) bool { return !strings.Contains(page.Body.String(), "toolpool_"+line+"\n") })
	})
}
