// Command till is the checkout backend for credit packs: its server, its local playground and its tools.
package main

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/till/till/app"
)

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Dev       devCommand       `cmd:"" help:"Run everything on this machine, with emulators and sample data."`
	Serve     serveCommand     `cmd:"" help:"Run the production server."`
	Doctor    doctorCommand    `cmd:"" help:"Check a deployment, and say how to mend what is wrong."`
	Coupons   couponsCommand   `cmd:"" help:"Generate, import and export coupons."`
	Users     usersCommand     `cmd:"" help:"Import customers."`
	Orders    ordersCommand    `cmd:"" help:"Export orders."`
	Reconcile reconcileCommand `cmd:"" help:"Compare PayPal, the orders and the books. Exits with 0 if they agree, 1 if not, 2 if it could not finish."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	line := kong.Parse(&commands{}, kong.Name("till"), kong.Vars{"version": "till " + version()}, kong.BindTo(ctx, (*context.Context)(nil)),
		kong.KindMapper(reflect.Int, wholeNumber), kong.KindMapper(reflect.Int64, wholeNumber),
		kong.Description("Till sells credit packs through PayPal, with coupons and referral rewards."))
	err := line.Run()
	stop()
	line.FatalIfErrorf(err)
}

// open wires Till from the environment and till.yaml, as every command but dev does.
func open(ctx context.Context, opts app.Options) (*app.App, error) {
	settings, err := app.ReadSettings(os.Getenv)
	if err != nil {
		return nil, err
	}
	config, err := app.LoadConfig(settings.ConfigPath)
	if err != nil {
		return nil, err
	}
	return app.Open(ctx, settings, config, opts)
}
