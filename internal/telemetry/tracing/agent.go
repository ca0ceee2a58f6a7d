package tracing

import (
	"context"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Run begins the span of an agent's run, as far as this process drives it.
func Run(ctx context.Context, pool, run, conversation string) (context.Context, Span) {
	return start(ctx, "invoke_agent", pool, trace.SpanKindInternal, func() []attribute.KeyValue {
		return []attribute.KeyValue{
			attribute.String("gen_ai.operation.name", "invoke_agent"),
			attribute.String("gen_ai.agent.name", pool),
			attribute.String("gen_ai.conversation.id", conversation),
			attribute.String("toolpool.run", run),
		}
	})
}

// Turn begins the span of one turn's calls.
func Turn(ctx context.Context, number int) (context.Context, Span) {
	return start(ctx, "turn", strconv.Itoa(number), trace.SpanKindInternal, func() []attribute.KeyValue { return nil })
}

// Chat begins the span of a request to a model, named as "provider:name".
func Chat(ctx context.Context, model string) (context.Context, Span) {
	provider, name, _ := strings.Cut(model, ":")
	return start(ctx, "chat", name, trace.SpanKindClient, func() []attribute.KeyValue {
		return []attribute.KeyValue{
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.provider.name", provider),
			attribute.String("gen_ai.request.model", name),
		}
	})
}

// EndChat ends the span of a request to a model.
func (s Span) EndChat(tokens protocol.Tokens, err error) {
	if s.recording != nil {
		s.recording.SetAttributes(
			attribute.Int("gen_ai.usage.input_tokens", tokens.Input),
			attribute.Int("gen_ai.usage.cache_read.input_tokens", tokens.CachedInput),
			attribute.Int("gen_ai.usage.cache_creation.input_tokens", tokens.CacheWrite),
			attribute.Int("gen_ai.usage.output_tokens", tokens.Output))
	}
	s.EndWith(err)
}

// EndWith ends a span whose errors have no kinds.
func (s Span) EndWith(err error) {
	if err != nil {
		s.End("_OTHER")
		return
	}
	s.End("")
}
