// Package app reads Till's configuration and wires its parts together. Every command, `till dev`
// and the tests run this same wiring.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	firebase "firebase.google.com/go/v4"
	"firebase.google.com/go/v4/auth"
	"golang.org/x/sync/singleflight"
	"google.golang.org/api/option"
	"google.golang.org/grpc"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/notify"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
)

// Options are the few things that an emulated world replaces. The zero value is production.
type Options struct {
	Log *slog.Logger
	Now func() time.Time
	// Dial is added to the Firestore connection.
	Dial []grpc.DialOption
	// Firebase is passed to the Admin SDK.
	Firebase []option.ClientOption
}

// App is one instance of Till.
type App struct {
	Settings Settings
	Config   Config
	Log      *slog.Logger

	Store     *store.Store
	Auth      *auth.Client
	Checkout  *checkout.Service
	Credits   credits.Service
	Coupons   coupons.Service
	Reconcile *reconcile.Service
}

// Open connects to the database, and refuses one that is not this shop's.
func Open(ctx context.Context, settings Settings, config Config, opts Options) (*App, error) {
	db, err := openStore(ctx, settings, config, opts)
	if err != nil {
		return nil, err
	}
	a := &App{Settings: settings, Config: config, Log: cmp.Or(opts.Log, slog.Default()), Store: db}
	if err := a.wire(ctx, opts); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return a, nil
}

// Close ends the connection to the database.
func (a *App) Close() error { return a.Store.Close() }

func (a *App) wire(ctx context.Context, opts Options) error {
	settings, config := a.Settings, a.Config
	tasks := queue.New(a.Store, a.Log)
	outbox, err := notify.New(tasks, config.endpoints(), settings.WebhookSecrets)
	if err != nil {
		return err
	}
	client, err := paypal.New(settings.PayPal)
	if err != nil {
		return err
	}
	if a.Auth, err = openAuth(ctx, settings, opts); err != nil {
		return fmt.Errorf("connecting to Firebase Auth: %w", err)
	}
	identity, err := a.Store.Bind(ctx, store.Identity{
		PayPalEnv: settings.PayPalEnv, MerchantID: settings.MerchantID, Shop: store.Digest(settings.Project, config.Database)[:8],
	})
	if err != nil {
		return fmt.Errorf("opening the Firestore database %q of project %s: %w", config.Database, settings.Project, err)
	}
	a.Checkout = checkout.New(checkout.Service{
		Store: a.Store, PayPal: client, Queue: tasks, Outbox: outbox, Log: a.Log, Packs: config.Packs, Programme: config.Programme,
		MerchantID: settings.MerchantID, InvoicePrefix: "till-" + identity.Shop + "-", UserExists: userExists(a.Auth),
	})
	a.Reconcile = &reconcile.Service{
		Store: a.Store, Checkout: a.Checkout, Zone: config.Zone, Participants: config.Participants, Deadline: config.ProofDeadline,
		Grace: 5 * time.Second,
	}
	a.Credits = credits.Service{Store: a.Store}
	a.Coupons = coupons.Service{Store: a.Store, Rules: coupons.Rules{Zone: config.Zone}}
	for _, pack := range config.Packs {
		a.Coupons.Rules.Packs = append(a.Coupons.Rules.Packs, pack.ID)
	}
	return nil
}

// Handler is the instance's HTTP API.
func (a *App) Handler() *server.Server {
	return server.New(server.Config{
		Checkout: a.Checkout, Credits: a.Credits, Coupons: a.Coupons, Auth: a.Auth, Log: a.Log, Sweep: a.Sweep,
		AdminKeys: a.Settings.AdminKeys, ServiceKeys: a.Settings.ServiceKeys, SweepKeys: a.Settings.SweepKeys,
		ReturnURLs: a.Config.ReturnURLs, PublicURL: a.Config.PublicURL,
		AllowedOrigins: a.Config.origins(), Console: a.console(), Reconcile: a.Reconcile,
	})
}

func openStore(ctx context.Context, settings Settings, config Config, opts Options) (*store.Store, error) {
	return store.Open(ctx, store.Options{
		Project: settings.Project, Database: config.Database, EmulatorHost: settings.FirestoreEmulator, Now: opts.Now, Dial: opts.Dial,
	})
}

func openAuth(ctx context.Context, settings Settings, opts Options) (*auth.Client, error) {
	// The SDK keeps this context for fetching credentials, which must outlive start-up and a signal.
	ctx = context.WithoutCancel(ctx)
	project, err := firebase.NewApp(ctx, &firebase.Config{ProjectID: settings.Project}, opts.Firebase...)
	if err != nil {
		return nil, err
	}
	return project.Auth(ctx)
}

// userExists lets simultaneous buyers with one referral code share a look-up, since Firebase rations them.
func userExists(users *auth.Client) func(context.Context, string) (bool, error) {
	var lookups singleflight.Group
	return func(ctx context.Context, userID string) (bool, error) {
		exists, err, _ := lookups.Do(userID, func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			user, err := users.GetUser(ctx, userID)
			if err != nil && !auth.IsUserNotFound(err) {
				return false, fmt.Errorf("%w (%w)", server.ErrAuthUnavailable, err)
			}
			return err == nil && !user.Disabled, nil
		})
		return exists == true, err
	}
}
