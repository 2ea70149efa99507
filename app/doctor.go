package app

import (
	"context"
	"fmt"

	"github.com/till/till/internal/notify"
)

// Grade is how a check went.
type Grade string

// A warning leaves Till able to sell.
const (
	Passed Grade = "ok"
	Warned Grade = "warn"
	Failed Grade = "FAIL"
)

// Finding is the result of one check of a deployment.
type Finding struct {
	Grade                   Grade
	Subject, Detail, Remedy string
}

type doctor struct {
	settings Settings
	config   Config
	report   func(Finding)
}

// Diagnose checks the deployment that the environment describes. It writes nothing anywhere, so an
// unused database stays free for either PayPal environment.
func Diagnose(ctx context.Context, getenv func(string) string, report func(Finding)) {
	d := doctor{report: report}
	var settingsErr, configErr error
	d.settings, settingsErr = ReadSettings(getenv)
	d.config, configErr = LoadConfig(d.settings.ConfigPath)
	d.check("Environment", settingsErr, fmt.Sprintf("project %s, PayPal %s", d.settings.Project, d.settings.PayPalEnv),
		"Set the variables as docs/configuration.md describes. The other checks wait for this one.")
	d.check("Configuration", configErr, fmt.Sprintf("%s has %d packs", d.settings.ConfigPath, len(d.config.Packs)),
		"Correct the file as docs/configuration.md describes. The other checks wait for this one.")
	if settingsErr != nil || configErr != nil {
		return
	}
	d.checkDeepLinks()
	d.checkSecrets()
	d.checkFirestore(ctx)
	d.checkAuth(ctx)
	d.checkPayPal(ctx)
}

// check reports a failure with its remedy, or else what is well.
func (d doctor) check(subject string, err error, well, remedy string) (passed bool) {
	if err != nil {
		d.report(Finding{Failed, subject, err.Error(), remedy})
	} else {
		d.report(Finding{Passed, subject, well, ""})
	}
	return err == nil
}

// checkDeepLinks warns because, behind a proxy, a request's host may be one that buyers cannot reach.
func (d doctor) checkDeepLinks() {
	for _, address := range d.config.ReturnURLs {
		if d.config.PublicURL == "" && !isWeb(address) {
			d.report(Finding{
				Warned, "Deep links", fmt.Sprintf("%s is listed without public_url, so buyers return to it through whichever host their order's request named", address),
				"Set public_url in till.yaml to the address at which buyers reach Till.",
			})
		}
	}
}

func (d doctor) checkSecrets() {
	const remedy = "Set it to the output of `openssl rand -hex 32`."
	if len(d.settings.AdminKeys)+len(d.settings.SweepKeys) == 0 {
		d.report(Finding{Warned, "Keys", "TILL_ADMIN_KEY and TILL_SWEEP_KEY are not set, so no scheduler can call the sweep", remedy})
	}
	if len(d.settings.ServiceKeys) == 0 {
		d.report(Finding{Warned, "Keys", "TILL_SERVICE_KEY is not set, so your backend cannot spend credits", remedy})
	}
	if len(d.config.endpoints())+len(d.settings.WebhookSecrets) > 0 {
		d.check("Outgoing webhooks", notify.CheckSecrets(d.config.endpoints(), d.settings.WebhookSecrets), "the secret can sign them",
			"Set it to whsec_ followed by the output of `openssl rand -base64 32`.")
	}
}

func (d doctor) checkAuth(ctx context.Context) {
	users, err := openAuth(ctx, d.settings, Options{})
	if err == nil {
		_, err = userExists(users)(ctx, "till-doctor")
	}
	d.check("Firebase Auth", err, "users can be looked up",
		"Turn on Authentication in the Firebase console, and give this account the role roles/firebaseauth.viewer.")
}
