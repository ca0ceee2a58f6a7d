package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Models returns what makes a model count its requests and tokens.
func (r *Registry) Models() func(model.Model) model.Model {
	calls := r.counter("model_calls_total", "Requests to models.", "model", "outcome")
	tokens := r.counter("model_tokens_total", "Tokens that models read and wrote. Input includes cached_input and cache_write.", "model", "type")
	return func(m model.Model) model.Model { return counted{m, calls, tokens} }
}

type counted struct {
	model.Model
	calls, tokens *prometheus.CounterVec
}

func (m counted) Generate(ctx context.Context, req model.Request) (protocol.Message, error) {
	message, err := m.Model.Generate(ctx, req)
	switch {
	case err == nil:
		m.calls.WithLabelValues(m.Name(), "ok").Inc()
	case ctx.Err() == nil:
		m.calls.WithLabelValues(m.Name(), "error").Inc()
	}
	used := message.Tokens
	for kind, count := range map[string]int{"input": used.Input, "cached_input": used.CachedInput, "cache_write": used.CacheWrite, "output": used.Output} {
		m.tokens.WithLabelValues(m.Name(), kind).Add(float64(max(count, 0)))
	}
	return message, err
}
