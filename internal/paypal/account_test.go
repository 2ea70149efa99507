package paypal_test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
)

// account is a client and the emulator behind it. The emulator's clock moves only when told to.
type account struct {
	*paypal.Client
	t   *testing.T
	emu *paypalemu.Server
}

func newAccount(t *testing.T, quirks paypalemu.Quirks) *account {
	t.Helper()
	now := time.Now().Truncate(time.Second)
	emu, err := paypalemu.Start(paypalemu.Options{Quirks: quirks, Now: func() time.Time { return now }})
	check(t, err)
	t.Cleanup(emu.Close)
	emu.HoldWebhooks()
	return &account{Client: newClient(t, configFor(emu.URL)), t: t, emu: emu}
}

func configFor(baseURL string) paypal.Config {
	return paypal.Config{BaseURL: baseURL, ClientID: paypalemu.ClientID, Secret: paypalemu.ClientSecret, WebhookID: paypalemu.WebhookID}
}

func newClient(t *testing.T, config paypal.Config) *paypal.Client {
	t.Helper()
	client, err := paypal.New(config)
	check(t, err)
	return client
}

// serve starts a loopback server and returns its address.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// newOrder comes to 18.00 dollars.
func newOrder() paypal.NewOrder {
	return paypal.NewOrder{
		RequestID: rand.Text(), InvoiceID: "till-" + rand.Text(), CustomID: "ana", ItemName: "Credits <A & B>", SKU: "starter",
		Currency: "USD", UnitPrice: 999, Quantity: 2, Discount: 198,
	}
}

func (a *account) created() paypal.Order {
	a.t.Helper()
	order, err := a.CreateOrder(a.t.Context(), newOrder())
	check(a.t, err)
	return order
}

func (a *account) approved(outcome paypalemu.Outcome) paypal.Order {
	a.t.Helper()
	order := a.created()
	check(a.t, a.emu.Approve(order.ID, paypalemu.Approval{Outcome: outcome}))
	return order
}

func (a *account) captured(outcome paypalemu.Outcome) paypal.Order {
	a.t.Helper()
	order, err := a.CaptureOrder(a.t.Context(), a.approved(outcome).ID, rand.Text())
	check(a.t, err)
	return order
}

func (a *account) paid() paypal.Order {
	a.t.Helper()
	return a.captured(paypalemu.Completes)
}

func (a *account) lostDispute(orderID, amount string) string {
	a.t.Helper()
	id, err := a.emu.OpenDispute(orderID, amount)
	check(a.t, err)
	check(a.t, a.emu.ResolveDispute(id, true))
	return id
}
