package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/till/till/internal/paypal"
)

const eventsPath = "/v1/webhooks/paypal"

func (d doctor) checkPayPal(ctx context.Context) {
	client, err := paypal.New(d.settings.PayPal)
	if err == nil {
		err = client.CheckCredentials(ctx)
	}
	if !d.check("PayPal credentials", err, "they are accepted", fmt.Sprintf(
		"Copy PAYPAL_CLIENT_ID and PAYPAL_CLIENT_SECRET from a %s app in PayPal's developer dashboard.", d.settings.PayPalEnv)) {
		return
	}
	// PayPal's records lag by hours, so the hour that is asked for lies a day back.
	dayAgo := time.Now().Add(-24 * time.Hour)
	_, err = client.Search(ctx, dayAgo.Add(-time.Hour), dayAgo, func(paypal.Transaction) error { return nil })
	d.check("Transaction Search", err, "reconciliation can read the account's history",
		"Turn on Transaction Search among the app's features in PayPal's developer dashboard. It can take nine hours to work.")
	_, err = client.DisputesUpdatedSince(ctx, dayAgo)
	d.check("Disputes", err, "they can be read", "Turn on disputes among the app's features in PayPal's developer dashboard.")
	d.checkSubscription(ctx, client)
}

func (d doctor) checkSubscription(ctx context.Context, client *paypal.Client) {
	wanted := "https://YOUR-SERVER" + eventsPath
	if d.config.PublicURL != "" {
		wanted = d.config.PublicURL + eventsPath
	}
	remedy := fmt.Sprintf("In PayPal's developer dashboard, give this app a webhook to %s for all events, and set PAYPAL_WEBHOOK_ID to its ID.", wanted)
	if d.settings.PayPal.WebhookID == "" {
		d.report(Finding{Warned, "PayPal webhook", "PAYPAL_WEBHOOK_ID is not set, so only reconciliation notices refunds and disputes made at PayPal", remedy})
		return
	}
	subscription, err := client.Subscription(ctx)
	if err == nil {
		err = errors.Join(d.wrongAddress(subscription, wanted), missingEvents(subscription))
	}
	d.check("PayPal webhook", err, "every event that Till needs goes to "+subscription.URL, remedy)
}

// wrongAddress can judge the host only if till.yaml gives public_url.
func (d doctor) wrongAddress(subscription paypal.Subscription, wanted string) error {
	if subscription.URL == wanted || d.config.PublicURL == "" && strings.HasSuffix(subscription.URL, eventsPath) {
		return nil
	}
	return fmt.Errorf("events go to %s, not to %s", subscription.URL, wanted)
}

func missingEvents(subscription paypal.Subscription) error {
	missing := slices.DeleteFunc(slices.Clone(paypal.EventTypes), func(needed string) bool {
		return slices.Contains(subscription.EventTypes, needed) || slices.Contains(subscription.EventTypes, "*")
	})
	if len(missing) > 0 {
		return fmt.Errorf("it is not subscribed to %s", strings.Join(missing, ", "))
	}
	return nil
}
