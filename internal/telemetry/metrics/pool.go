package metrics

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// scrapeTimeout is half of Prometheus's own.
const scrapeTimeout = 5 * time.Second

// Pool adds the gauges of a whole pool. They are left out while its broker does not answer.
func (r *Registry) Pool(p *pool.Pool) {
	stored := dispatch.Of(p).Store()
	r.Readiness(stored.Ready)
	r.openCalls(stored)
	r.atScrape(func(gauge gaugeFunc) {
		if !stored.Connected() {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		tools, _ := p.Tools(ctx)
		for _, tool := range tools {
			gauge("backlog", "Calls that no worker has taken.", float64(tool.Backlog), tool.Name)
			gauge("backlog_oldest_seconds", "How long the first of them has waited.", tool.OldestWaitMS/1000, tool.Name)
			for _, why := range protocol.Reasons() {
				gauge("backlog_by_reason", "The backlog, by what it waits for.", float64(tool.WaitsFor[why]), tool.Name, string(why))
			}
			gauge("backlog_for_workers", "Calls of the backlog that more workers would help.", float64(backlogForWorkers(tool)), tool.Name)
			gauge("slots_wanted", "Those, and the running calls. An autoscaler should follow it.", float64(slotsWanted(tool)), tool.Name)
			gauge("parked", "Calls that await a callback.", float64(tool.Parked), tool.Name)
			gauge("tool_workers", "Live workers that serve the tool.", float64(tool.Workers), tool.Name)
		}
		if extent, err := stored.Retention.Extent(ctx); err == nil {
			budget := stored.Settings().MaxBytes
			gauge("pool_bytes", "What calls and results take.", float64(extent.Bytes))
			gauge("pool_max_bytes", "The pool's size budget.", float64(budget))
			gauge("pool_pressure", "How full the pool is. At 1 it refuses new calls.", janitor.Pressure(extent, budget))
		}
	})
}
