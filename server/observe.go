package server

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/telemetry"
)

var (
	tracer             = otel.Tracer("till")
	requestDuration, _ = otel.Meter("till").Float64Histogram("till.http.duration", metric.WithUnit("s"),
		metric.WithDescription("Time taken to answer requests."),
		metric.WithExplicitBucketBoundaries(.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30))
)

// observe gives each request an ID and a span, and counts its answer.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began, route := time.Now(), routeOf(c)
		request := telemetry.Request{ID: strconv.FormatUint(rand.Uint64(), 36)}
		if id := c.Param("id"); strings.Contains(route, "/orders/") && paypal.ValidID(id) {
			request.OrderID = id
		}
		c.Response().Header().Set(echo.HeaderXRequestID, request.ID)
		ctx := propagation.TraceContext{}.Extract(c.Request().Context(), propagation.HeaderCarrier(c.Request().Header))
		ctx, span := tracer.Start(telemetry.WithRequest(ctx, request), route, trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		c.SetRequest(c.Request().WithContext(ctx))
		if err := next(c); err != nil {
			c.Error(err)
		}
		s.recordAnswer(ctx, request, route, c.Response().Status, time.Since(began))
		return nil
	}
}

func (s *Server) recordAnswer(ctx context.Context, request telemetry.Request, route string, status int, took time.Duration) {
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(attribute.Int("http.response.status_code", status),
			attribute.String("till.request_id", request.ID), attribute.String("till.order_id", request.OrderID))
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, "")
		}
	}
	if requestDuration.Enabled(ctx) {
		requestDuration.Record(ctx, took.Seconds(), metric.WithAttributes(attribute.String("route", route), attribute.Int("status", status)))
	}
	s.Log.LogAttrs(ctx, slog.LevelDebug, "answered", slog.String("route", route), slog.Int("status", status), slog.Float64("seconds", took.Seconds()))
}

var usualMethods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}

// routeOf uses none of the caller's own text, which could name a user or make labels without end.
func routeOf(c echo.Context) string {
	if c.Path() == "" || !slices.Contains(usualMethods, c.Request().Method) {
		return "other"
	}
	return c.Request().Method + " " + c.Path()
}
