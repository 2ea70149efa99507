package app

import (
	"cmp"

	"github.com/till/till/figures"
	"github.com/till/till/server"
)

func (a *App) figures() figures.Service { return figures.Service{Store: a.Store, Zone: a.Config.Zone} }

func (a *App) console() server.Console {
	console := server.Console{Figures: a.figures(), PayPalEnv: a.Settings.PayPalEnv, APIKey: a.Config.FirebaseAPIKey, AuthEmulator: a.Settings.AuthEmulator}
	if console.AuthEmulator != "" { // An emulator takes any key.
		console.APIKey = cmp.Or(console.APIKey, a.Settings.Project)
	}
	return console
}
