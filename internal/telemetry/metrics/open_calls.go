package metrics

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// unresolvableFor is how long an unknown outcome counts in a pool of format 1, where nobody can resolve it.
const unresolvableFor = 15 * time.Minute

// openCalls adds the gauges of the calls that need a person.
func (r *Registry) openCalls(stored *store.Store) {
	watch := &history.Watch{Reader: history.Reader{Store: stored}}
	r.atScrape(func(gauge gaugeFunc) {
		if !stored.Connected() {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		catalog, err := stored.Config.Recent(ctx)
		if err != nil {
			return
		}
		calls, _ := watch.Calls(ctx, scrapeTimeout/2) // an alert is better served by a count that lags than by none
		held, unresolved, oldest := map[string]float64{}, map[string]float64{}, map[string]time.Duration{}
		for _, call := range calls {
			switch age := stored.Now().Sub(call.Since); {
			case call.Held:
				held[call.Tool]++
				oldest[call.Tool] = max(oldest[call.Tool], age)
			case catalog.Format >= 2 || age < unresolvableFor:
				unresolved[call.Tool]++
			}
		}
		for tool := range catalog.Tools {
			gauge("calls_unresolved", "Calls that ended as outcome_unknown, of which nobody knows yet whether they happened.", unresolved[tool], tool)
			gauge("calls_held", "Calls that await approval.", held[tool], tool)
			gauge("held_oldest_seconds", "How long the first of them has waited.", oldest[tool].Seconds(), tool)
		}
	})
}
