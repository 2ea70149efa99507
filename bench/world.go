package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/till/till/app"
	"github.com/till/till/emulator"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/emulator/paypalemu"
)

const shopConfig = `
packs:
  - {id: starter, name: Starter, credits: 100, prices: {USD: "9.99"}}
referral:
  buyer_discount_percent: 10
  buyer_bonus_credits: 10
  referrer_flat_credits: 20
  referrer_tiers: [{from: 0, percent: 5}, {from: 10000, percent: 10}]
`

// world is one run's own project and PayPal.
type world struct {
	firebase *emulator.Firebase
	paypal   *paypalemu.Server
	project  string
	settings app.Settings
	// tap is on every measured instance. office has none: it prepares the run and checks the books.
	tap     *firestoreemu.Tap
	office  *app.App
	cleanup []func()
}

func newWorld(ctx context.Context, firebase *emulator.Firebase) *world {
	paypal, err := paypalemu.Start(paypalemu.Options{})
	must(err)
	w := &world{firebase: firebase, paypal: paypal, project: "demo-" + strings.ToLower(rand.Text()[:16]), tap: &firestoreemu.Tap{}}
	env := firebase.Env(w.project, paypal)
	w.settings, err = app.ReadSettings(func(name string) string { return env[name] })
	must(err)
	w.office = w.open(ctx, w.settings, app.Options{})
	return w
}

func (w *world) open(ctx context.Context, settings app.Settings, opts app.Options) *app.App {
	config, err := app.ParseConfig([]byte(shopConfig))
	must(err)
	opts.Log, opts.Now = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})), w.paypal.Now
	till, err := app.Open(ctx, settings, config, opts)
	must(err)
	w.cleanup = append(w.cleanup, func() { _ = till.Close() })
	return till
}

// instance is a measured Till. With a transport, PayPal's answers come from that.
func (w *world) instance(ctx context.Context, transport http.RoundTripper) *app.App {
	settings := w.settings
	settings.PayPal.Transport = transport
	return w.open(ctx, settings, app.Options{Dial: w.tap.DialOptions()})
}

func (w *world) serve(handler http.Handler) string {
	web := httptest.NewServer(handler)
	w.cleanup = append(w.cleanup, web.Close)
	return web.URL
}

func (w *world) close(ctx context.Context) {
	for _, each := range w.cleanup {
		each()
	}
	w.paypal.Close()
	must(w.firebase.Firestore.Clear(ctx, w.project, "till"))
}
