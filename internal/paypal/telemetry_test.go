package paypal_test

import (
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/till/till/emulator/paypalemu"
)

func TestEveryCallIsTimedAndTraced(t *testing.T) {
	reader, spans := metric.NewManualReader(), tracetest.NewSpanRecorder()
	otel.SetMeterProvider(metric.NewMeterProvider(metric.WithReader(reader)))
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans)))
	t.Cleanup(func() {
		otel.SetMeterProvider(metricnoop.NewMeterProvider())
		otel.SetTracerProvider(tracenoop.NewTracerProvider())
	})

	a := newAccount(t, paypalemu.Quirks{})
	id := a.created().ID
	a.emu.FailNext(paypalemu.OpCapture, paypalemu.LoseReply)
	for range 2 {
		_, _ = a.CaptureOrder(t.Context(), id, "")
	}

	var collected metricdata.ResourceMetrics
	check(t, reader.Collect(t.Context(), &collected))
	duration, counts := collected.ScopeMetrics[0].Metrics[0], map[string]uint64{}
	for _, point := range duration.Data.(metricdata.Histogram[float64]).DataPoints {
		counts[point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Count
	}
	wantEqual(t, "till.paypal.duration", duration.Name)
	wantEqual(t, map[string]uint64{
		"operation=get_token,status=200": 1, "operation=create_order,status=201": 1,
		"operation=capture_order,status=error": 1, "operation=capture_order,status=422": 1,
	}, counts)
	wantEqual(t, 4, len(spans.Ended()))
}
