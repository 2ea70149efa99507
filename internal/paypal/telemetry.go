package paypal

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/till/till/internal/paypal"

type telemetry struct {
	tracer   trace.Tracer
	duration metric.Float64Histogram
}

func newTelemetry() (telemetry, error) {
	duration, err := otel.Meter(scope).Float64Histogram("till.paypal.duration",
		metric.WithUnit("s"),
		metric.WithDescription("Time taken by calls to PayPal."),
		metric.WithExplicitBucketBoundaries(.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10))
	return telemetry{otel.Tracer(scope), duration}, err
}

// start opens a span. Finishing records the HTTP status, or "error" when no usable reply came.
func (t telemetry) start(ctx context.Context, operation string) (_ context.Context, finish func(status int, debugID string, err error)) {
	began := time.Now()
	ctx, span := t.tracer.Start(ctx, "paypal."+operation, trace.WithSpanKind(trace.SpanKindClient))
	return ctx, func(status int, debugID string, err error) {
		if err != nil {
			status = asError(err).Status
			span.SetStatus(codes.Error, err.Error())
		}
		var code string
		if status != 0 {
			code = strconv.Itoa(status)
		}
		outcome := attribute.String("status", cmp.Or(code, "error"))
		t.duration.Record(ctx, time.Since(began).Seconds(), metric.WithAttributes(attribute.String("operation", operation), outcome))
		span.SetAttributes(outcome, attribute.String("paypal.debug_id", debugID))
		span.End()
	}
}
