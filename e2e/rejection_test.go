package e2e_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

// wantRejected checks that an order's payment granted nothing and went back in full.
func wantRejected(shop *tilltest.Shop, id, failure string) {
	shop.T.Helper()
	if order := shop.Inspect(id); order.Verdict != checkout.Rejected || order.Status != checkout.Refunded || order.Failure != failure {
		shop.T.Errorf("the order is %+v, want it rejected for %s and refunded", order, failure)
	}
	amount := shop.PayPal.Payment(id).Amount
	wantAtPayPal(shop, id, amount, amount)
}

func TestAlteredOrderGrantsNothing(t *testing.T) {
	for name, patch := range map[string]paypalemu.Patch{"amount": {Amount: "0.01"}, "currency": {Currency: "MXN"}, "payee": {PayeeID: "OTHERMERCHANT"}} {
		t.Run(name, func(t *testing.T) {
			shop := storyShop(t)
			ana := shop.Buyer("ana")
			early, late := ana.Approved("starter", "TEN"), ana.Approved("starter", "TEN", "REF-rui")
			shop.Must(shop.PayPal.Patch(early, patch))
			ana.Capture(early).WantCode("order_altered")
			wantAtPayPal(shop, early, 0, 0)

			// This one changes between the claim and the capture.
			shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
				if op == paypalemu.OpCapture && !done {
					shop.Must(shop.PayPal.Patch(late, patch))
				}
			})
			ana.Capture(late).WantCode("payment_rejected")
			deliverEvents(shop, unrulyDelivery(1))

			if patch.PayeeID == "" {
				wantRejected(shop, late, "order_altered")
			}
			shop.Admin().Key("k").Post(refundPath(late), nil).WantCode("order_not_refundable")
			wantQueueEmpty(shop)
			shop.WantUses("TEN", 0)
			shop.WantBalance("ana", 0)
			shop.WantBalance("rui", 0)
			wantChargesInAll(shop, 1)
		})
	}
}

func TestBrowserCaptureThatCannotBeHonouredIsRefunded(t *testing.T) {
	for route, learn := range map[string]func(*tilltest.Shop){
		"webhook": func(shop *tilltest.Shop) { deliverEvents(shop, unrulyDelivery(1)) },
		"sweep":   func(shop *tilltest.Shop) { sweepAfter(shop, 3*time.Minute) },
	} {
		t.Run(route, func(t *testing.T) {
			shop := storyShop(t)
			ana := shop.Buyer("ana")
			failed := approvedAs(shop, "ana", paypalemu.Refuses)
			ana.Capture(failed).WantCode("payment_refused")
			shop.Must(shop.PayPal.Approve(failed, paypalemu.Approval{}))
			pastCoupon, pastReferral := shop.Buyer("bea").Approved("starter", "TEN"), ana.Approved("starter", "REF-rui")
			ana.Buy("starter", "TEN", "REF-rui")
			honoured := shop.Buyer("cho").Approved("starter")

			for _, id := range []string{failed, pastCoupon, pastReferral, honoured} {
				shop.Must(shop.PayPal.BrowserCapture(id))
			}
			learn(shop)

			wantRejected(shop, failed, "payment_refused")
			wantRejected(shop, pastCoupon, "coupon_exhausted")
			wantRejected(shop, pastReferral, "referral_not_first_order")
			wantAtPayPal(shop, honoured, starterPrice, 0)
			wantQueueEmpty(shop)
			shop.WantUses("TEN", 1)
			for name, balance := range map[string]int{"ana": 110, "bea": 0, "cho": 100, "rui": 20} {
				shop.WantBalance(name, balance)
			}
		})
	}
}

func TestNoOrderIsBothGrantedAndAutomaticallyRefunded(t *testing.T) {
	const buyers, uses = 30, 10
	shop := storyShop(t)
	shop.AddCoupon(`{"code": "FEW", "percent_off": 10, "max_uses": 10}`)
	other := shop.AddInstance()
	name := func(i int) string { return fmt.Sprint("buyer", i) }
	ids := sideBySide(buyers, 8, func(i int) string { return shop.Buyer(name(i)).Approved("starter", "FEW") })
	for _, id := range ids {
		shop.Must(shop.PayPal.BrowserCapture(id))
	}

	shop.PayPal.ReleaseWebhooks()
	sideBySide(2*buyers, 2*buyers, func(i int) tilltest.Reply {
		return shop.Buyer(name(i / 2)).At([]*tilltest.Instance{shop.Instance, other}[i%2]).Capture(ids[i/2])
	})
	shop.Sweep()

	granted := 0
	for i, id := range ids {
		if shop.Inspect(id).Verdict == checkout.Granted {
			granted++
			shop.WantBalance(name(i), 100)
			wantAtPayPal(shop, id, discountedPrice, 0)
		} else {
			shop.WantBalance(name(i), 0)
			wantRejected(shop, id, "coupon_exhausted")
		}
	}
	if shop.WantUses("FEW", uses); granted != uses {
		t.Errorf("%d orders were granted, want %d", granted, uses)
	}
}

func TestStrangersPaymentWithOurIDsGrantsNothing(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Order("starter")
	ours := shop.PayPal.Payment(id)
	for _, sparse := range []bool{false, true} {
		shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{SparseWebhooks: sparse}))
		for _, invoiceID := range []string{"", ours.InvoiceID} {
			foreign, err := shop.PayPal.ForeignPayment("9.99", "USD", ours.CustomID, invoiceID)
			shop.Must(err)
			deliverEvents(shop, paypalemu.Delivery{})
			shop.Sweep()
			wantAtPayPal(shop, foreign, starterPrice, 0)
		}
	}
	shop.WantStatus(id, "created")
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, 0, 0)
}

func TestPendingPaymentOfADeletedUserIsRefundedWhenItClears(t *testing.T) {
	shop := storyShop(t)
	id := approvedAs(shop, "ana", paypalemu.Pends, "TEN", "REF-rui")
	shop.Buyer("ana").Capture(id).Want(http.StatusAccepted)
	shop.Must(shop.App.Checkout.DeleteUser(t.Context(), "ana"))
	sweepAfter(shop, 100*time.Hour)

	shop.Must(shop.PayPal.CompletePending(id))
	sweepAfter(shop, time.Hour)

	wantRejected(shop, id, "account_deleted")
	shop.WantUses("TEN", 0)
	shop.WantBalance("rui", 0)
}

func TestRefusedAutomaticRefundWaitsForTheOperator(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Approved("starter")
	shop.Must(shop.PayPal.Patch(id, paypalemu.Patch{Amount: "5.00"}))
	for range 2 {
		shop.PayPal.RefuseNextRefund("REFUND_FAILED_INSUFFICIENT_FUNDS")
	}
	shop.Buyer("ana").Capture(id).WantCode("payment_rejected")
	shop.Sweep()
	letter := soleDeadLetter(shop, "REFUND_FAILED_INSUFFICIENT_FUNDS")

	dismissDeadLetter(shop, letter).WantCode("refund_still_owed")
	wantReplayOutcome(shop, letter, "dead")
	wantAtPayPal(shop, id, 500, 0)
	wantReplayOutcome(shop, letter, "done")

	shop.Admin().Post("/v1/admin/dead-letters/"+letter.ID+"/replay", nil).WantCode("dead_letter_unknown")
	wantQueueEmpty(shop)
	shop.WantBalance("ana", 0)
	wantRejected(shop, id, "order_altered")
}
