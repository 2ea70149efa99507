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
	"path/filepath"

	"github.com/till/till/app"
	"github.com/till/till/emulator"
	"github.com/till/till/emulator/paypalemu"
)

//go:embed sample.yaml
var sampleConfig []byte

type devCommand struct {
	Addr    string `default:"127.0.0.1:8080" help:"Where to listen. It must be on this machine."`
	Config  string `type:"existingfile" placeholder:"FILE" help:"Your own till.yaml, instead of the sample packs."`
	Project string `placeholder:"demo-ID" help:"The project that your app signs in to. Default: that of the Firebase Emulator Suite, or demo-till."`
	Fresh   bool   `help:"Empty Till's database first, in a Firestore emulator that is already running."`
}

// devShop is a Till with the emulators that it stands on.
type devShop struct {
	*app.App
	url      string
	env      map[string]string
	firebase *emulator.Firebase
	paypal   *paypalemu.Server
}

func (c devCommand) Run(ctx context.Context) error {
	listener, err := listenOnLoopback(ctx, c.Addr)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	// The other commands read their configuration from a file, so the sample needs one too.
	scratch, err := os.MkdirTemp("", "till-dev")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if c.Config == "" {
		c.Config = filepath.Join(scratch, "till.yaml")
		if err := os.WriteFile(c.Config, sampleConfig, 0o600); err != nil {
			return err
		}
	}
	config, err := app.LoadConfig(c.Config)
	if err != nil {
		return err
	}
	return c.serve(ctx, listener, config)
}

func (c devCommand) serve(ctx context.Context, listener net.Listener, config app.Config) (err error) {
	fmt.Fprintln(os.Stderr, "Starting the emulators...")
	shop := devShop{url: "http://" + listener.Addr().String()}
	if shop.firebase, err = emulator.StartFirebase(ctx, c.project()); err != nil {
		return err
	}
	defer shop.firebase.Close()
	if shop.paypal, err = paypalemu.Start(paypalemu.Options{}); err != nil {
		return err
	}
	defer shop.paypal.Close()
	shop.paypal.SetWebhookURL(shop.url + "/v1/webhooks/paypal")
	shop.env = shop.firebase.Env(c.project(), shop.paypal)
	shop.env["TILL_CONFIG"], shop.env["PAYPAL_ENV"] = c.Config, "sandbox"

	if shop.App, err = c.open(ctx, shop, forLocalApps(config, shop.url)); err != nil {
		return err
	}
	defer func() { _ = shop.Close() }()
	if err := shop.seed(ctx); err != nil {
		return err
	}
	if err := shop.welcome(os.Stdout); err != nil {
		return err
	}
	return shop.Serve(ctx, listener, shop.routes())
}

func (c devCommand) open(ctx context.Context, shop devShop, config app.Config) (*app.App, error) {
	settings, err := app.ReadSettings(func(name string) string { return shop.env[name] })
	if err != nil {
		return nil, err
	}
	if c.Fresh {
		if err := shop.firebase.Firestore.Clear(ctx, settings.Project, config.Database); err != nil {
			return nil, err
		}
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return app.Open(ctx, settings, config, app.Options{Log: log, Now: shop.paypal.Now})
}

// forLocalApps lets a web app on any port of this machine call Till and have its buyers sent back.
func forLocalApps(config app.Config, address string) app.Config {
	config.PublicURL = address
	own, _ := url.Parse(address)
	for _, host := range []string{"localhost", "127.0.0.1", "[::1]", own.Host} {
		for _, site := range []*url.URL{{Scheme: "http", Host: host}, {Scheme: "https", Host: host}} {
			config.ReturnURLs, config.AllowedOrigins = append(config.ReturnURLs, site), append(config.AllowedOrigins, site.String())
		}
	}
	return config
}

// project trusts GCLOUD_PROJECT only inside the Firebase Emulator Suite. Elsewhere it may name a real project.
func (c devCommand) project() string {
	var suite string
	if os.Getenv("FIREBASE_EMULATOR_HUB") != "" {
		suite = os.Getenv("GCLOUD_PROJECT")
	}
	return cmp.Or(c.Project, suite, "demo-till")
}

// listenOnLoopback keeps a server whose keys are public off the network.
func listenOnLoopback(ctx context.Context, addr string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil || !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--addr %s is not a loopback address such as 127.0.0.1:8080", addr)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --addr", err)
	}
	return listener, nil
}
