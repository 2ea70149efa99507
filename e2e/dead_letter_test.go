package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
)

func TestUnconfirmedReversalIsADeadLetterUntilReplayed(t *testing.T) {
	shop := storyShop(t)
	shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{ReversalsUnreadable: true}))
	id := shop.Buyer("ana").Buy("starter")
	_, err := shop.PayPal.Reverse(id, "")
	shop.Must(err)
	behind := shop.Buyer("bea").Approved("starter")

	deliverEvents(shop, paypalemu.Delivery{Repeat: 2})

	letter := soleDeadLetter(shop, "PAYMENT.CAPTURE.REVERSED")
	if letter.OrderID != id {
		t.Errorf("the dead letter names the order %q, want %s", letter.OrderID, id)
	}
	wantReplayOutcome(shop, letter, "dead")
	shop.WantBalance("ana", 100)
	shop.WantBalance("bea", 100)
	wantAtPayPal(shop, behind, starterPrice, 0)

	shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{}))
	shop.PayPal.FailNext(paypalemu.OpGetRefund, paypalemu.RateLimit)
	wantReplayOutcome(shop, letter, "retrying")
	sweepAfter(shop, time.Minute)

	wantQueueEmpty(shop)
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, starterPrice, starterPrice)
}

func TestUnreadableEventIsKeptUntilDismissed(t *testing.T) {
	shop := storyShop(t)
	for _, body := range []string{`{"id": "WH-1", "event_type": "PAYMENT.CAPTURE.REFUNDED"}`, `{"id": "WH-2", "event_type": "BILLING.PLAN.CREATED"}`} {
		if status := postPayPalEvent(shop, []byte(body), shop.PayPal.SignWebhook([]byte(body), paypalemu.WebhookID)); status != http.StatusOK {
			t.Errorf("%s was answered %d", body, status)
		}
	}
	dismissDeadLetter(shop, soleDeadLetter(shop, "does not say what it is about")).Want(http.StatusOK)
	wantQueueEmpty(shop)
	wantChargesInAll(shop, 0)
}

func TestOperatorCanGiveUpTheirOwnFailedRefund(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Buy("starter")
	shop.PayPal.PendNextRefund()
	shop.Admin().Key("k").Post(refundPath(id), nil).Want(http.StatusAccepted)
	shop.Must(shop.PayPal.FailRefund(shop.PayPal.Payment(id).Refunds[0].ID))
	shop.Sweep()
	letter := soleDeadLetter(shop, "PayPal refused the refund")

	dismissDeadLetter(shop, letter).Want(http.StatusOK)
	dismissDeadLetter(shop, letter).WantCode("dead_letter_unknown")

	timeline := shop.Inspect(id).Timeline
	if last := timeline[len(timeline)-1]; last.What != "dead letter dismissed: refund" || last.By != "admin key" {
		t.Errorf("the timeline ends with %+v, want the dismissal", last)
	}
	wantQueueEmpty(shop)
	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)
}

func TestPassingFailureBacksOffAndDiesAfterDays(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Buy("starter")
	shop.PayPal.SetDown(true)
	shop.Admin().Key("k").Post(refundPath(id), nil).Want(http.StatusAccepted)

	tries := 0
	for range 10 {
		tries += sweepAfter(shop, time.Minute).Tasks
	}
	if tries != 5 {
		t.Errorf("ten minutes saw %d tries, want those at 1, 2, 3, 5 and 9 minutes", tries)
	}
	hours := 0
	for hours < 100 && sweepAfter(shop, time.Hour).Tasks > 0 {
		hours++
	}
	if hours < 72 {
		t.Errorf("the refund was given up after %d hours, want three days or more", hours)
	}
	letter := soleDeadLetter(shop, "503")
	dismissDeadLetter(shop, letter).WantCode("refund_still_owed")

	shop.PayPal.SetDown(false)
	wantReplayOutcome(shop, letter, "done")
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, starterPrice, starterPrice)
}

func TestDisputeThatHoldsAnUnsettledPaymentWaitsForItsEnd(t *testing.T) {
	shop := storyShop(t)
	shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{DisputePendsCapture: true}))
	id := shop.Buyer("ana").Approved("starter")
	shop.Must(shop.PayPal.BrowserCapture(id))
	dispute, err := shop.PayPal.OpenDispute(id, "")
	shop.Must(err)
	deliverEvents(shop, paypalemu.Delivery{})
	for range 90 {
		sweepAfter(shop, time.Hour)
	}

	shop.Must(shop.PayPal.ResolveDispute(dispute, true))
	sweepAfter(shop, time.Hour)

	wantQueueEmpty(shop)
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, starterPrice, starterPrice)
}
