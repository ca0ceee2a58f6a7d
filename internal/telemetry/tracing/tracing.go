// Package tracing makes toolpool's spans, after OpenTelemetry's GenAI and messaging conventions.
// They go to the global tracer provider, and cost nothing while there is none.
//
// A span holds an error's kind and never its text, which may quote arguments.
package tracing

import (
	"context"
	"net/http"
	"reflect"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

var tracer = otel.Tracer("github.com/toolpool-dev/toolpool")

// Span is a span that has begun. The zero Span records nothing.
type Span struct{ recording trace.Span }

// off reports whether the global provider is still OpenTelemetry's stand-in, which allocates spans
// and records none. The API has no way to ask, so this goes by its package.
func off() bool {
	provider := reflect.TypeOf(otel.GetTracerProvider())
	return provider.Kind() == reflect.Pointer && provider.Elem().PkgPath() == "go.opentelemetry.io/otel/internal/global"
}

// start makes the attributes only if they will be kept.
func start(ctx context.Context, operation, subject string, kind trace.SpanKind, describe func() []attribute.KeyValue) (context.Context, Span) {
	if off() {
		return ctx, Span{}
	}
	inner, span := tracer.Start(ctx, operation+" "+subject, trace.WithSpanKind(kind))
	if !span.IsRecording() {
		if span.SpanContext().IsValid() { // the decision not to sample must travel too
			ctx = inner
		}
		return ctx, Span{}
	}
	span.SetAttributes(describe()...)
	return inner, Span{span}
}

// End ends the span, as failed if errorType is not empty.
func (s Span) End(errorType string) {
	if s.recording == nil {
		return
	}
	if errorType != "" {
		s.recording.SetAttributes(attribute.String("error.type", errorType))
		s.recording.SetStatus(codes.Error, "")
	}
	s.recording.End()
}

// Context returns traceparent and tracestate, or nil outside a trace. Baggage is left behind,
// since calls are stored.
func Context(ctx context.Context) map[string]string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	fields := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, fields)
	return fields
}

// Continue returns ctx within the trace that fields name, if they name one.
func Continue(ctx context.Context, fields map[string]string) context.Context {
	if len(fields) == 0 {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(fields))
}

// ContinueRequest returns r within the trace that its headers name, if they name one.
func ContinueRequest(r *http.Request) *http.Request {
	return r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
}
