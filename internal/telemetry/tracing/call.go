package tracing

import (
	"context"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Send begins the caller's span of a call, which lasts until it has the result. The queue is the
// tool's name, or a fixed word where a model may have invented that.
func Send(ctx context.Context, queue string, call *protocol.Call) (context.Context, Span) {
	return start(ctx, "send", queue, trace.SpanKindProducer, func() []attribute.KeyValue { return message("send", queue, call) })
}

// Process begins a worker's span of one delivery.
func Process(ctx context.Context, worker string, call *protocol.Call) (context.Context, Span) {
	return start(ctx, "process", call.Name, trace.SpanKindConsumer, func() []attribute.KeyValue {
		return append(message("process", call.Name, call), attribute.String("messaging.client.id", worker))
	})
}

func message(operation, queue string, call *protocol.Call) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("messaging.system", "nats"),
		attribute.String("messaging.operation.name", operation),
		attribute.String("messaging.operation.type", operation),
		attribute.String("messaging.destination.name", queue),
		attribute.String("messaging.message.id", string(call.Key)),
	}
}

// Try begins the span of one try of a tool.
func Try(ctx context.Context, call *protocol.Call, attempt int) (context.Context, Span) {
	return start(ctx, "execute_tool", call.Name, trace.SpanKindInternal, func() []attribute.KeyValue {
		return append(content("gen_ai.tool.call.arguments", string(call.Args)),
			attribute.String("gen_ai.operation.name", "execute_tool"),
			attribute.String("gen_ai.tool.name", call.Name),
			attribute.String("gen_ai.tool.call.id", call.ID),
			attribute.Int("toolpool.attempt", attempt))
	})
}

// EndTry ends the span of a try with its answer.
func (s Span) EndTry(answer string, err *protocol.Error) {
	if s.recording != nil && err == nil {
		s.recording.SetAttributes(content("gen_ai.tool.call.result", answer)...)
	}
	s.End(kindOf(err))
}

// EndCall ends the span of a call with its result, which is nil if it has none yet.
func (s Span) EndCall(result *protocol.Result) {
	if s.recording == nil || result == nil {
		s.End("")
		return
	}
	s.recording.SetAttributes(attribute.Int("toolpool.attempts", result.Attempts), attribute.Bool("toolpool.cached", result.Cached))
	s.End(kindOf(result.Error))
}

func kindOf(err *protocol.Error) string {
	if err == nil {
		return ""
	}
	return string(err.Kind)
}

// content is the start of a body, if bodies are asked for.
func content(name, text string) []attribute.KeyValue {
	if !strings.EqualFold(os.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"), "true") {
		return nil
	}
	return []attribute.KeyValue{attribute.String(name, strings.ToValidUTF8(fmt.Sprintf("%.16384s", text), "?"))}
}
