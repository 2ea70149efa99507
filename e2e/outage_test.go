package e2e_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

// mostCallsInOutage is what makes an answer prompt: a request gives up after a few quick tries.
const mostCallsInOutage = 10

func TestPayPalOutageDelaysButLosesNothing(t *testing.T) {
	shop := storyShop(t)
	refunded, reversed := shop.Buyer("cho").Buy("starter"), shop.Buyer("dan").Buy("starter")
	deliverEvents(shop, paypalemu.Delivery{})
	plain, limited := shop.Buyer("ana").Approved("starter"), shop.Buyer("bea").Approved("starter", "TEN")
	_, err := shop.PayPal.Reverse(reversed, "")
	shop.Must(err)

	shop.PayPal.SetDown(true)
	before := shop.PayPal.Calls()
	shop.Buyer("ana").Post("/v1/orders", tilltest.Basket("starter")).Want(http.StatusServiceUnavailable).WantCode("paypal_unavailable")
	shop.Buyer("ana").Capture(plain).Want(http.StatusAccepted)
	shop.Buyer("bea").Capture(limited).Want(http.StatusServiceUnavailable)
	shop.Admin().Key("k").Post(refundPath(refunded), nil).Want(http.StatusAccepted)
	if calls := shop.PayPal.Calls() - before; calls > mostCallsInOutage {
		t.Errorf("four requests made %d calls to PayPal", calls)
	}
	deliverEvents(shop, paypalemu.Delivery{})
	shop.PayPal.Advance(10 * time.Minute)
	shop.Admin().Post("/v1/admin/sweep", nil).Want(http.StatusServiceUnavailable)

	shop.PayPal.SetDown(false)
	sweepAfter(shop, 15*time.Minute)

	wantQueueEmpty(shop)
	for name, balance := range map[string]int{"ana": 100, "bea": 100, "cho": 0, "dan": 0} {
		shop.WantBalance(name, balance)
	}
	wantAtPayPal(shop, refunded, starterPrice, starterPrice)
	wantChargesInAll(shop, 4)
}

func TestFirestoreOutageDelaysButLosesNothing(t *testing.T) {
	shop := storyShop(t)
	ana, bea := shop.Buyer("ana"), shop.Buyer("bea")
	charged, waiting := ana.Approved("starter"), bea.Approved("starter")
	shop.PayPal.Intercept(func(paypalemu.Op, string, bool) { shop.Tap.SetDown(true) })

	for _, step := range []struct {
		status  int
		request func() tilltest.Reply
	}{
		{http.StatusAccepted, func() tilltest.Reply { return ana.Capture(charged) }},
		{http.StatusServiceUnavailable, func() tilltest.Reply { return bea.Capture(waiting) }},
		{http.StatusServiceUnavailable, func() tilltest.Reply { return bea.Post("/v1/orders", tilltest.Basket("starter")) }},
		{http.StatusServiceUnavailable, func() tilltest.Reply { return shop.Admin().Key("k").Post(refundPath(charged), nil) }},
	} {
		before := shop.Tap.Counts()
		step.request().Want(step.status)
		if calls := shop.Tap.Counts().Sub(before).Calls; calls > mostCallsInOutage {
			t.Errorf("a request made %d calls to Firestore", calls)
		}
	}
	if err := shop.PayPal.FlushWebhooks(paypalemu.Delivery{}); !errors.Is(err, paypalemu.ErrUndelivered) {
		t.Errorf("events that could not be stored gave %v, want them refused", err)
	}
	shop.WantCharges(waiting, 0)

	shop.PayPal.Intercept(nil)
	shop.Tap.SetDown(false)
	deliverEvents(shop, paypalemu.Delivery{})

	shop.WantBalance("ana", 100)
	shop.WantBalance("bea", 100)
	wantAtPayPal(shop, charged, starterPrice, 0)
	wantAtPayPal(shop, waiting, starterPrice, 0)
}

func TestBuyerWaitsForAHungPayPalOnlyOnce(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	ana := shop.Buyer("ana")
	id := ana.Approved("starter")
	shop.PayPal.FailNext(paypalemu.OpCapture, paypalemu.Hang)
	ana.Capture(id).Want(http.StatusAccepted)
	if looks := shop.PayPal.CallsTo(paypalemu.OpGetOrder); looks != 0 {
		t.Errorf("Till asked PayPal %d more times before it answered", looks)
	}
	shop.Sweep()
	shop.WantBalance("ana", 100)
	shop.WantCharges(id, 1)
}
