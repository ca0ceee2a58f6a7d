package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestGaugesCountWhatIsHeldOrUnresolved(t *testing.T) {
	f := pooltest.NewFleet(t)
	cutShort := func(context.Context) error { return protocol.Errorf(protocol.KindOutcomeUnknown, "cut short") }
	f.Serve(pooltest.NewProbe("pay", cutShort, tools.Approval()).Tool)
	want := func(registry *metrics.Registry, held, unresolved int) {
		t.Helper()
		pooltest.Eventually(t, fmt.Sprint(held, " are held, and ", unresolved, " unresolved"), func() bool {
			page := httptest.NewRecorder()
			registry.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
			has := func(name string, n int) bool {
				return strings.Contains(page.Body.String(), fmt.Sprintf("toolpool_%s{pool=\"default\",tool=\"pay\"} %d\n", name, n))
			}
			return has("calls_held", held) && has("calls_unresolved", unresolved)
		})
	}
	first, restarted := metrics.New("default"), metrics.New("default")
	first.Pool(f.Pool)
	restarted.Pool(f.Pool)
	want(first, 0, 0)
	_, err := f.CallAll(f.Ctx, pooltest.Calls("pay", 3), pool.Options{Run: "r"})
	f.Must(err)
	want(first, 3, 0)
	f.Must(f.Approve(f.Ctx, "r.0.0", pool.Approval{}))
	f.Must(f.Approve(f.Ctx, "r.0.1", pool.Approval{}))
	want(first, 1, 2)
	f.Must(f.Resolve(f.Ctx, "r.0.0", pool.Resolution{}))
	want(first, 1, 1)
	want(restarted, 1, 1)
	f.Must(f.Reject(f.Ctx, "r.0.2", pool.Rejection{}))
	f.Must(f.Delete(f.Ctx, "r"))
	want(first, 0, 0)
}
