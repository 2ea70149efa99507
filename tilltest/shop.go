// Package tilltest gives a Go test a Till of its own, on loopback, with a local PayPal, Firebase
// Auth and Firestore. Till's tests use it, and so can the tests of an app that uses Till.
//
//	func TestMain(m *testing.M) { tilltest.Main(m) }
//
//	func TestPurchase(t *testing.T) {
//		shop := tilltest.NewShop(t, tilltest.Config)
//		shop.Buyer("ana").Buy("starter")
//		shop.WantBalance("ana", 100)
//	}
package tilltest

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/till/till/app"
	"github.com/till/till/emulator"
	"github.com/till/till/emulator/authemu"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
)

// Config is a small till.yaml. It ends inside the referral block, so that a test can add to that too.
const Config = `
packs:
  - {id: starter, name: Starter, credits: 100, prices: {USD: "9.99", EUR: "9.49", JPY: "1500"}}
  - {id: pro, name: Pro, credits: 1000, prices: {USD: "79.00"}}
return_urls: ["https://app.example.com/", "myapp://checkout"]
referral:
  buyer_discount_percent: 10
  buyer_bonus_credits: 10
  referrer_flat_credits: 20
`

var (
	// started is set by the first shop, so that tests without one start nothing.
	started       *emulator.Firebase
	startFirebase = sync.OnceValues(func() (firebase *emulator.Firebase, err error) {
		if started, err = emulator.StartFirebase(context.Background(), "demo-till"); err == nil {
			fmt.Fprintln(os.Stderr, "tilltest:", started.Firestore.Describe())
		}
		return started, err
	})
)

// Main runs the tests and then stops the emulators that they shared. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	if started != nil {
		started.Close()
	}
}

// Shop is one demo- project with its own PayPal, whose clock Till follows. Its embedded Instance is
// the first server. Nothing runs on a timer, and PayPal sends no webhooks until Subscribe.
type Shop struct {
	*Instance
	T        testing.TB
	Project  string
	PayPal   *paypalemu.Server
	Firebase *emulator.Firebase
	Users    authemu.Client
	// Env and YAML are what further instances start with. Env also suits the till command.
	Env  map[string]string
	YAML string

	tokens sync.Map
}

// Instance is one server.
type Instance struct {
	URL string
	App *app.App
	// Tap counts, delays and breaks this instance's Firestore calls.
	Tap *firestoreemu.Tap
	// Stop ends the instance as a crash would: whatever it has not stored is lost.
	Stop func()
}

// NewShop starts a shop with the given till.yaml, and stops it when the test ends.
func NewShop(t testing.TB, yaml string) *Shop {
	t.Helper()
	firebase, err := startFirebase()
	if err != nil {
		t.Fatal(err)
	}
	paypal, err := paypalemu.Start(paypalemu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	project := "demo-" + strings.ToLower(rand.Text()[:16])
	t.Cleanup(func() {
		paypal.Close()
		_ = firebase.Firestore.Clear(context.Background(), project, "till")
	})
	shop := &Shop{T: t, Project: project, PayPal: paypal, Firebase: firebase, Users: firebase.Users(project), Env: firebase.Env(project, paypal), YAML: yaml}
	shop.Instance = shop.AddInstance()
	return shop
}

// AddInstance starts another server on the same database.
func (s *Shop) AddInstance() *Instance {
	s.T.Helper()
	settings, err := app.ReadSettings(func(name string) string { return s.Env[name] })
	s.Must(err)
	config, err := app.ParseConfig([]byte(s.YAML))
	s.Must(err)
	web := httptest.NewUnstartedServer(nil)
	instance := &Instance{URL: "http://" + web.Listener.Addr().String(), Tap: &firestoreemu.Tap{}}
	config.PublicURL = instance.URL
	log := slog.New(slog.NewTextHandler(s.T.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	instance.App, err = app.Open(context.Background(), settings, config, app.Options{Log: log, Now: s.PayPal.Now, Dial: instance.Tap.DialOptions()})
	s.Must(err)
	web.Config = server.NewHTTP(instance.App.Handler(), log)
	web.Start()
	instance.Stop = sync.OnceFunc(func() {
		_ = instance.App.Close()
		_ = web.Listener.Close()
		web.CloseClientConnections()
	})
	s.T.Cleanup(func() {
		instance.Stop()
		web.Close()
	})
	return instance
}

// Subscribe points PayPal's webhooks at the first server.
func (s *Shop) Subscribe() { s.PayPal.SetWebhookURL(s.URL + "/v1/webhooks/paypal") }

// Must ends the test on an error.
func (s *Shop) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}
