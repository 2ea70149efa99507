// Package telemetry writes logs that Cloud Logging understands, and exports the metrics and traces
// that the other packages record to OpenTelemetry's global providers.
package telemetry

import (
	"context"
	"io"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
)

// Request is what each line logged for a request says about it.
type Request struct{ ID, OrderID string }

type requestKey struct{}

// WithRequest marks the lines that are logged with the context.
func WithRequest(ctx context.Context, request Request) context.Context {
	return context.WithValue(ctx, requestKey{}, request)
}

// NewLogger writes one JSON object a line. Traces are named within the Google Cloud project.
func NewLogger(out io.Writer, project string, level slog.Level) *slog.Logger {
	return slog.New(cloudHandler{slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: cloudNames}), project})
}

func cloudNames(_ []string, attr slog.Attr) slog.Attr {
	level, isLevel := attr.Value.Any().(slog.Level)
	switch {
	case attr.Key == slog.MessageKey:
		attr.Key = "message"
	case isLevel && level == slog.LevelWarn:
		return slog.String("severity", "WARNING")
	case isLevel:
		return slog.String("severity", level.String())
	}
	return attr
}

type cloudHandler struct {
	slog.Handler
	project string
}

func (h cloudHandler) Handle(ctx context.Context, record slog.Record) error {
	if request, found := ctx.Value(requestKey{}).(Request); found {
		record.AddAttrs(slog.String("request_id", request.ID))
		if request.OrderID != "" && !hasAttr(record, "order_id") {
			record.AddAttrs(slog.String("order_id", request.OrderID))
		}
	}
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record.AddAttrs(
			slog.String("logging.googleapis.com/trace", "projects/"+h.project+"/traces/"+span.TraceID().String()),
			slog.String("logging.googleapis.com/spanId", span.SpanID().String()),
			slog.Bool("logging.googleapis.com/trace_sampled", span.IsSampled()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h cloudHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return cloudHandler{h.Handler.WithAttrs(attrs), h.project}
}

func (h cloudHandler) WithGroup(name string) slog.Handler {
	return cloudHandler{h.Handler.WithGroup(name), h.project}
}

func hasAttr(record slog.Record, key string) bool {
	for attr := range record.Attrs {
		if attr.Key == key {
			return true
		}
	}
	return false
}
