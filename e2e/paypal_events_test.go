package e2e_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/tilltest"
)

func postPayPalEvent(shop *tilltest.Shop, body []byte, header http.Header) (status int) {
	shop.T.Helper()
	request, err := http.NewRequestWithContext(shop.T.Context(), http.MethodPost, shop.URL+"/v1/webhooks/paypal", bytes.NewReader(body))
	shop.Must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	shop.Must(err)
	_ = response.Body.Close()
	return response.StatusCode
}

// eventStory is an order's life at PayPal, of which Till hears only through webhooks.
type eventStory struct {
	outcome paypalemu.Outcome
	steps   []func(p *paypalemu.Server, id string) error
	status  string
	balance int
	// kept is the money that stays with the merchant.
	kept int64
}

func eventStories() map[string]eventStory {
	type (
		server = paypalemu.Server
		steps  = []func(*server, string) error
	)
	capture := (*server).BrowserCapture
	reverse := func(p *server, id string) error { _, err := p.Reverse(id, "5.00"); return err }
	refund := func(p *server, id string) error { _, err := p.Refund(id, "5.00"); return err }
	pendRefund := func(p *server, id string) error { p.PendNextRefund(); return refund(p, id) }
	clearRefund := func(p *server, id string) error { return p.CompleteRefund(p.Payment(id).Refunds[0].ID) }
	failRefund := func(p *server, id string) error { return p.FailRefund(p.Payment(id).Refunds[0].ID) }
	dispute := func(p *server, id string) error { _, err := p.OpenDispute(id, "5.00"); return err }
	escalate := func(p *server, id string) error { return p.EscalateDispute(p.Payment(id).Disputes[0].ID) }
	lose := func(p *server, id string) error { return p.ResolveDispute(p.Payment(id).Disputes[0].ID, true) }
	win := func(p *server, id string) error { return p.ResolveDispute(p.Payment(id).Disputes[0].ID, false) }
	return map[string]eventStory{
		"approved":          {"", nil, "paid", 100, 999},
		"approval reversed": {"", steps{(*server).ReverseApproval}, "created", 0, 0},
		"captured":          {"", steps{capture}, "paid", 100, 999},
		"declined":          {paypalemu.DeclinesCapture, steps{capture}, "failed", 0, 0},
		"pending":           {paypalemu.Pends, steps{capture}, "pending", 0, 0},
		"cleared":           {paypalemu.Pends, steps{capture, (*server).CompletePending}, "paid", 100, 999},
		"denied":            {paypalemu.Pends, steps{capture, (*server).DenyPending}, "failed", 0, 0},
		"refunded":          {"", steps{capture, refund}, "partially_refunded", 50, 499},
		"refund cleared":    {"", steps{capture, pendRefund, clearRefund}, "partially_refunded", 50, 499},
		"refund failed":     {"", steps{capture, pendRefund, failRefund}, "paid", 100, 999},
		"reversed":          {"", steps{capture, reverse}, "partially_refunded", 50, 499},
		"dispute won":       {"", steps{capture, dispute, escalate, win}, "paid", 100, 999},
		"dispute lost":      {"", steps{capture, dispute, escalate, lose}, "partially_refunded", 50, 499},
		"charged back":      {"", steps{capture, dispute, lose, reverse}, "partially_refunded", 50, 499},
	}
}

func TestEveryEventTypeTwiceReorderedAndUnderNewIDs(t *testing.T) {
	shop := storyShop(t)
	seen := map[string]bool{}
	deliver := func(how paypalemu.Delivery) {
		for _, event := range shop.PayPal.HeldWebhooks() {
			seen[event.EventType] = true
		}
		deliverEvents(shop, how)
	}
	for round, how := range []paypalemu.Delivery{{Repeat: 2}, unrulyDelivery(1), unrulyDelivery(2)} {
		shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{SparseWebhooks: round == 2, DeclinedEvent: round == 2}))
		for name, story := range eventStories() {
			buyer := fmt.Sprint(name, round)
			id := approvedAs(shop, buyer, story.outcome)
			for _, step := range story.steps {
				if shop.Must(step(shop.PayPal, id)); !how.Shuffle {
					deliver(how)
				}
			}
			deliver(how)

			shop.WantStatus(id, story.status)
			shop.WantBalance(buyer, story.balance)
			if payment := shop.PayPal.Payment(id); payment.Captured-payment.Returned() != story.kept {
				t.Errorf("%s: PayPal has %+v, want %d kept", buyer, payment, story.kept)
			}
		}
	}
	shop.Sweep()
	wantQueueEmpty(shop)
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, paypal.EventTypes) {
		t.Errorf("the stories sent %v, want all of %v", got, paypal.EventTypes)
	}
}

func TestOtherShopsEventsAreLeftAlone(t *testing.T) {
	shop, neighbour := storyShop(t), tilltest.NewShop(t, tilltest.Config)
	// The neighbour is another Till, with a database of its own, on the same PayPal account.
	neighbour.PayPal, neighbour.Env["PAYPAL_BASE_URL"] = shop.PayPal, shop.PayPal.URL
	neighbour.Instance = neighbour.AddInstance()
	for name, story := range eventStories() {
		id := approvedAs(neighbour, name, story.outcome)
		for _, step := range story.steps {
			shop.Must(step(shop.PayPal, id))
		}
	}
	_, err := shop.PayPal.ForeignPayment("9.99", "USD", "", "")
	shop.Must(err)

	deliverEvents(shop, paypalemu.Delivery{})

	wantQueueEmpty(shop)
	shop.WantBalance("captured", 0)
	if calls := shop.PayPal.CallsTo(paypalemu.OpCapture) + shop.PayPal.CallsTo(paypalemu.OpRefund); calls != 0 {
		t.Errorf("Till made %d calls that move other shops' money", calls)
	}
}

func TestEventsThatPayPalDidNotSignChangeNothing(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Approved("starter")
	event := shop.PayPal.HeldWebhooks()[0]
	var fetched atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer elsewhere.Close()
	offList := event.Header.Clone()
	offList.Set("Paypal-Cert-Url", elsewhere.URL+"/v1/notifications/certs/CERT-1")
	before := shop.Tap.Counts()

	for name, status := range map[string]int{
		"unsigned":            postPayPalEvent(shop, event.Body, http.Header{}),
		"altered":             postPayPalEvent(shop, bytes.Replace(event.Body, []byte("9.99"), []byte("0.01"), 1), event.Header),
		"wrongly addressed":   postPayPalEvent(shop, event.Body, shop.PayPal.SignWebhook(event.Body, "OTHERWEBHOOK00001")),
		"certified elsewhere": postPayPalEvent(shop, event.Body, offList),
	} {
		if status != http.StatusUnauthorized {
			t.Errorf("an event that is %s was answered %d, want 401", name, status)
		}
	}
	if calls := shop.Tap.Counts().Sub(before).Calls; calls != 0 || fetched.Load() != 0 {
		t.Errorf("they caused %d calls to Firestore and %d to an address off the list", calls, fetched.Load())
	}
	shop.WantBalance("ana", 0)
	shop.WantCharges(id, 0)

	postPayPalEvent(shop, event.Body, event.Header)
	shop.WantBalance("ana", 100)
	shop.WantCharges(id, 1)
}

func TestSignedEventIsOnlyAHint(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Order("starter")
	body := fmt.Appendf(nil, `{"id": "WH-1", "event_type": "PAYMENT.CAPTURE.COMPLETED", "resource": {"id": "CAPTURE1", "status": "COMPLETED",
		"amount": {"currency_code": "USD", "value": "9.99"}, "supplementary_data": {"related_ids": {"order_id": %q}}}}`, id)

	if status := postPayPalEvent(shop, body, shop.PayPal.SignWebhook(body, paypalemu.WebhookID)); status != http.StatusOK {
		t.Errorf("the event was answered %d", status)
	}
	shop.WantBalance("ana", 0)
	shop.WantCharges(id, 0)
}

func TestEventThatArrivesBeforeTheOrderIsStoredIsKept(t *testing.T) {
	shop := storyShop(t)
	shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
		if op == paypalemu.OpCreate && done {
			shop.Must(shop.PayPal.Approve(shop.PayPal.Payments()[0].OrderID, paypalemu.Approval{}))
			deliverEvents(shop, paypalemu.Delivery{})
		}
	})
	id := shop.Buyer("ana").Order("starter")

	if swept := sweepAfter(shop, 31*time.Second); swept.Orders != 0 || swept.Tasks != 1 {
		t.Errorf("the sweep did %+v, want only the event", swept)
	}
	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)
}
