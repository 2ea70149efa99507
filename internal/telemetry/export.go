package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// flushTime is what a shutdown has left after draining requests.
const flushTime = time.Second

// Exporter sends metrics and traces where the environment asks, which by default is nowhere.
type Exporter struct {
	log     *slog.Logger
	closers []func(context.Context) error
}

// Export serves Prometheus at prometheusAddr, if it is given, and obeys the standard OTLP variables.
func Export(ctx context.Context, prometheusAddr, version string, log *slog.Logger) (*Exporter, error) {
	e := &Exporter{log: log}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("telemetry failed", "error", err) }))
	service, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "till"), attribute.String("service.version", version), attribute.String("service.instance.id", rand.Text()),
	), resource.WithFromEnv())
	if err == nil {
		err = e.exportMetrics(ctx, service, prometheusAddr)
	}
	if err == nil {
		err = e.exportTraces(ctx, service)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Close sends what is left, briefly.
func (e *Exporter) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	var closing sync.WaitGroup
	for _, closer := range e.closers {
		closing.Go(func() {
			if err := closer(ctx); err != nil {
				otel.Handle(err)
			}
		})
	}
	closing.Wait()
}

func (e *Exporter) exportMetrics(ctx context.Context, service *resource.Resource, prometheusAddr string) error {
	var readers []metric.Option
	if wanted, err := wantsOTLP("METRICS"); err != nil {
		return err
	} else if wanted {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return err
		}
		readers = append(readers, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	if prometheusAddr != "" {
		reader, err := e.servePrometheus(ctx, prometheusAddr)
		if err != nil {
			return fmt.Errorf("TILL_METRICS_ADDR: %w", err)
		}
		readers = append(readers, metric.WithReader(reader))
	}
	if len(readers) > 0 {
		provider := metric.NewMeterProvider(append(readers, metric.WithResource(service))...)
		otel.SetMeterProvider(provider)
		e.closers = append(e.closers, provider.Shutdown)
	}
	return nil
}

func (e *Exporter) servePrometheus(ctx context.Context, addr string) (metric.Reader, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.Handler())
	web := &http.Server{Handler: routes, ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second}
	go func() { _ = web.Serve(listener) }()
	e.closers = append(e.closers, web.Shutdown)
	e.log.InfoContext(ctx, "serving metrics", "addr", listener.Addr().String())
	return prometheus.New(prometheus.WithoutScopeInfo())
}

func (e *Exporter) exportTraces(ctx context.Context, service *resource.Resource) error {
	if wanted, err := wantsOTLP("TRACES"); !wanted {
		return err
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	otel.SetTracerProvider(provider)
	e.closers = append(e.closers, provider.Shutdown)
	return nil
}

// wantsOTLP reads the standard variables that Go's exporters leave to the program.
func wantsOTLP(signal string) (bool, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	if setting("ENDPOINT") == "" || os.Getenv("OTEL_"+signal+"_EXPORTER") == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false, nil
	}
	if protocol := setting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" {
		return false, fmt.Errorf("the OTLP protocol is set to %q, but Till speaks only http/protobuf", protocol)
	}
	return true, nil
}
