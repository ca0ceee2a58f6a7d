// Package metrics is a program's Prometheus metrics. Every label's values come from the config or
// from a fixed list, so that no model or client can make a new series.
package metrics

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// Registry holds one program's metrics, and serves them.
type Registry struct {
	http.Handler
	ours prometheus.Registerer // adds the prefix and the pool's label
}

// New returns a registry with the Go runtime's metrics.
func New(pool string) *Registry {
	all := prometheus.NewRegistry()
	all.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Registry{
		// While the broker is away the pool's gauges are missing, and the rest matter most.
		Handler: promhttp.HandlerFor(all, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
		ours:    prometheus.WrapRegistererWithPrefix("toolpool_", prometheus.WrapRegistererWith(prometheus.Labels{"pool": pool}, all)),
	}
}

// Readiness reports what /readyz says.
func (r *Registry) Readiness(ready func() error) {
	r.atScrape(func(gauge gaugeFunc) {
		err := ready()
		gauge("ready", "1 while the process can take calls.", map[bool]float64{true: 1}[err == nil])
		gauge("broker_full", "1 while the broker refuses writes for lack of room.", map[bool]float64{true: 1}[errors.Is(err, store.ErrFull)])
	})
}

func (r *Registry) counter(name, help string, labels ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	r.ours.MustRegister(counter)
	return counter
}

// gaugeFunc reports a value, with the labels tool and reason if their values are given.
type gaugeFunc func(name, help string, value float64, labels ...string)

// gauges is a collector that reads its values when it is scraped.
type gauges func(gaugeFunc)

func (r *Registry) atScrape(read gauges) { r.ours.MustRegister(read) }

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (read gauges) Collect(out chan<- prometheus.Metric) {
	read(func(name, help string, value float64, labels ...string) {
		desc := prometheus.NewDesc(name, help, []string{"tool", "reason"}[:len(labels)], nil)
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	})
}
