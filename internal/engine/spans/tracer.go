// Package spans describes each call to OpenTelemetry.
//
// A span has only what this package's methods put in it: names from the policy, ids, counts and codes. It never has a
// body, a person's name or the text of an error. A nil *Tracer and a nil *Span do nothing and allocate nothing, which
// is how spans are off. An ended span waits in a bounded queue, and is dropped if that is full, so no call waits for a
// collector.
package spans

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/internal/platform/otlp"
	weirtrace "github.com/weir/weir/internal/platform/trace"
)

// flushTime is how long a node that stops waits for the collector.
const flushTime = 3 * time.Second

// Tracer starts one node's spans.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	log      *slog.Logger
	ended    prometheus.Counter
}

// New returns nil if there is no collector. The SDK itself reads the variables for sampling, batching and the resource.
func New(collector *otlp.Settings, log *slog.Logger, metrics prometheus.Registerer) *Tracer {
	with := promauto.With(metrics)
	ended := with.NewCounter(prometheus.CounterOpts{Name: "weir_spans_total", Help: "Sampled spans that have ended."})
	sent := with.NewCounter(prometheus.CounterOpts{Name: "weir_spans_sent_total", Help: "Spans that the collector took."})
	if collector == nil {
		return nil
	}

	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("OpenTelemetry complains", "error", err) }))
	// An error leaves out only the part that it is about, and the provider reports one in the variables.
	node, _ := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", "weir")),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithFromEnv())

	exporter := &exporter{Exporter: otlptrace.NewUnstarted(otlp.NewClient(*collector)), log: log, sent: sent}
	_ = exporter.Start(context.Background()) // Starting the client does nothing.
	provider := sdk.NewTracerProvider(sdk.WithResource(node), sdk.WithBatcher(exporter))
	return &Tracer{provider: provider, tracer: provider.Tracer("weir"), log: log, ended: ended}
}

// Close sends the spans that are waiting.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		t.log.Warn("the last spans were not sent", "error", err)
	}
}

// StartCall begins the span of a gateway call. If its header joins it to a trace, that then names this span as the
// parent, for a provider that has spans too.
func (t *Tracer) StartCall(ctx context.Context, header http.Header, operation string) (context.Context, *Span) {
	ctx, span := t.start(ctx, header, operation, trace.SpanKindClient)
	if span != nil && header.Get("Traceparent") != "" {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	}
	return ctx, span
}

// StartRequest begins the span of a request to the enforcement API.
func (t *Tracer) StartRequest(ctx context.Context, header http.Header, operation string) (context.Context, *Span) {
	return t.start(ctx, header, operation, trace.SpanKindServer)
}

func (t *Tracer) start(
	ctx context.Context, header http.Header, operation string, kind trace.SpanKind,
) (context.Context, *Span) {
	if t == nil {
		return ctx, nil
	}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(header))
	ctx, started := t.tracer.Start(ctx, operation, trace.WithSpanKind(kind))

	var span *Span
	if started.IsRecording() {
		span = &Span{span: started, operation: operation, ended: t.ended}
		span.text("gen_ai.operation.name", operation)
		span.text("weir.trace_id", weirtrace.ID(ctx))
	}
	return context.WithValue(ctx, contextKey{}, span), span
}

type contextKey struct{}

// From returns the span of the context's call, or nil.
func From(ctx context.Context) *Span {
	span, _ := ctx.Value(contextKey{}).(*Span)
	return span
}

// exporter logs when sending starts and stops failing, rather than for every batch. One goroutine uses it.
type exporter struct {
	*otlptrace.Exporter
	log       *slog.Logger
	sent      prometheus.Counter
	isFailing bool
}

func (e *exporter) ExportSpans(ctx context.Context, batch []sdk.ReadOnlySpan) error {
	err := e.Exporter.ExportSpans(ctx, batch)
	switch {
	case err != nil && !e.isFailing:
		e.log.Warn("sending spans fails, so they are dropped", "error", err)
	case err == nil && e.isFailing:
		e.log.Info("sending spans works again")
	}
	e.isFailing = err != nil
	e.sent.Add(float64(otlp.Taken(len(batch), err)))
	return nil
}
