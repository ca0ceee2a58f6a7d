package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Worker counts what a worker does.
type Worker struct {
	calls, retries, hits *prometheus.CounterVec
	queued, ran          *prometheus.HistogramVec
}

// Worker adds the metrics of the worker that info describes.
func (r *Registry) Worker(info func() protocol.WorkerInfo) *Worker {
	seconds := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600}
		histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"tool"})
		r.ours.MustRegister(histogram)
		return histogram
	}
	r.atScrape(func(gauge gaugeFunc) {
		worker := info()
		for tool, slots := range worker.Tools {
			if worker.Slots > 0 {
				slots.Total = min(slots.Total, worker.Slots)
			}
			gauge("slots", "Calls that the worker can run at once.", float64(slots.Total), tool)
			gauge("slots_busy", "Slots in use.", float64(slots.Busy), tool)
			gauge("slots_stuck", "Slots held by a try that ignores cancellation.", float64(slots.Stuck), tool)
		}
	})
	return &Worker{
		calls:   r.counter("calls_total", "Results that the worker has stored.", "tool", "outcome"),
		retries: r.counter("retries_total", "Tries after a call's first.", "tool"),
		hits:    r.counter("cache_hits_total", "Calls answered from the cache.", "tool"),
		queued:  seconds("call_queue_seconds", "How long calls waited for a worker."),
		ran:     seconds("call_run_seconds", "How long calls took on the worker, waits between tries included."),
	}
}

// Expect starts a tool's counters at zero, as a rate would miss a series' first count.
func (w *Worker) Expect(tool string) {
	w.calls.WithLabelValues(tool, string(protocol.StatusOK))
	for _, kind := range protocol.Kinds() {
		w.calls.WithLabelValues(tool, string(kind))
	}
	w.retries.WithLabelValues(tool)
	w.hits.WithLabelValues(tool)
}

// Count counts a stored result.
func (w *Worker) Count(result protocol.Result) {
	tool := result.Name
	w.calls.WithLabelValues(tool, outcome(result)).Inc()
	w.queued.WithLabelValues(tool).Observe(result.QueuedMS / 1000)
	w.ran.WithLabelValues(tool).Observe(result.RanMS / 1000)
	if result.Attempts > 1 {
		w.retries.WithLabelValues(tool).Add(float64(result.Attempts - 1))
	}
	if result.Cached {
		w.hits.WithLabelValues(tool).Inc()
	}
}

// outcome takes a kind that a tool has invented for failed.
func outcome(result protocol.Result) string {
	switch {
	case result.Error == nil:
		return string(protocol.StatusOK)
	case slices.Contains(protocol.Kinds(), result.Error.Kind):
		return string(result.Error.Kind)
	}
	return string(protocol.KindFailed)
}
