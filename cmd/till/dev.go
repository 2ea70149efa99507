package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"

	"github.com/till/till/app"
	"github.com/till/till/emulator"
	"github.com/till/till/emulator/paypalemu"
)

//go:embed sample.yaml
var sampleConfig []byte

type devCommand struct {
	Addr   string `default:"127.0.0.1:8080" help:"Where to listen. It must be on this machine."`
	Config string `type:"existingfile" placeholder:"FILE" help:"Your own till.yaml, instead of the sample packs."`
}

func (c devCommand) Run(ctx context.Context) error {
	listener, err := listenOnLoopback(ctx, c.Addr)
	if err != nil {
		return err
	}
	base := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	config, err := c.config(base)
	if err != nil {
		return err
	}
	// Inside the Firebase Emulator Suite, its project is the one that apps sign in to.
	project := cmp.Or(os.Getenv("GCLOUD_PROJECT"), "demo-till")
	firebase, err := emulator.StartFirebase(ctx, project)
	if err != nil {
		return err
	}
	defer firebase.Close()
	paypal, err := paypalemu.Start(paypalemu.Options{})
	if err != nil {
		return err
	}
	defer paypal.Close()
	paypal.SetWebhookURL(base.String() + "/v1/webhooks/paypal")

	env := firebase.Env(project, paypal)
	settings, err := app.ReadSettings(func(name string) string { return env[name] })
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	till, err := app.Open(ctx, settings, config, app.Options{Log: log, Now: paypal.Now})
	if err != nil {
		return err
	}
	defer func() { _ = till.Close() }()
	if err := seed(ctx, till, firebase.Users(project)); err != nil {
		return err
	}
	fmt.Println("Till is at", base, firebase.Firestore.Describe())
	return till.Serve(ctx, listener, till.Handler())
}

func (c devCommand) config(base *url.URL) (config app.Config, err error) {
	if c.Config != "" {
		config, err = app.LoadConfig(c.Config)
	} else {
		config, err = app.ParseConfig(sampleConfig)
	}
	config.PublicURL, config.ReturnURLs = base.String(), append(config.ReturnURLs, base)
	return config, err
}

// listenOnLoopback keeps a server whose keys are public off the network.
func listenOnLoopback(ctx context.Context, addr string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil || !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--addr %s is not a loopback address such as 127.0.0.1:8080", addr)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
}
