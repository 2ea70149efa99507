package main

import (
	"context"
	"log/slog"
	"net"
	"os"
	"runtime/debug"

	"github.com/till/till/app"
	"github.com/till/till/internal/telemetry"
)

// softMemoryLimit makes the collector work harder before Cloud Run's default of 512 MiB is reached.
const softMemoryLimit = 400 << 20

// gcPercent is half Go's default. Connections and their stacks make up most of a busy instance, and
// the default would let as much garbage again pile up beside them.
const gcPercent = 50

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context) error {
	settings, err := app.ReadSettings(os.Getenv)
	if err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log := telemetry.NewLogger(os.Stderr, settings.Project, settings.LogLevel)
	slog.SetDefault(log)
	exporter, err := telemetry.Export(ctx, settings.MetricsAddr, version(), log)
	if err != nil {
		return err
	}
	defer exporter.Close()
	till, err := open(ctx, app.Options{Log: log})
	if err != nil {
		return err
	}
	defer func() { _ = till.Close() }()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Addr)
	if err != nil {
		return err
	}
	log.InfoContext(ctx, "listening", "addr", listener.Addr().String(), "paypal_env", settings.PayPalEnv, "version", version())
	return till.Serve(ctx, listener, till.Handler())
}
