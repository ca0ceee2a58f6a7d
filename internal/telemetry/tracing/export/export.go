// Package export sends a program's spans where the standard OTEL_ variables say.
package export

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// flushTimeout is how long a program that is ending waits for its collector.
const flushTimeout = 5 * time.Second

// Start sets the global tracer provider, if the variables ask for traces. stop sends what is left.
func Start(ctx context.Context, service, version string, log zerolog.Logger) (stop func(), err error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	process, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES takes NAME=VALUE pairs, with commas between: %w", err)
	}
	warn := func(err error) { log.Warn().Err(err).Msg("cannot send traces") }
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(process))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	otel.SetTracerProvider(provider)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
		}
	}, nil
}

// newExporter returns nil if traces are off.
func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	kind := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	switch {
	case kind == "none", strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), kind == "" && setting("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: use otlp or none", kind)
	}
	switch protocol := strings.ToLower(setting("PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: use http/protobuf or grpc", protocol)
	}
}

func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}
