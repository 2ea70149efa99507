package main

import (
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/till/till/app"
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context) error {
	till, err := open(ctx, app.Options{Log: slog.New(slog.NewJSONHandler(os.Stderr, nil))})
	if err != nil {
		return err
	}
	defer func() { _ = till.Close() }()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", till.Settings.Addr)
	if err != nil {
		return err
	}
	till.Log.InfoContext(ctx, "listening", "addr", listener.Addr().String(), "paypal_env", till.Settings.PayPalEnv)
	return till.Serve(ctx, listener, till.Handler())
}
