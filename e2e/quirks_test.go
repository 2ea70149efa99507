package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func TestPurchaseRefundAndChargebackUnderEachQuirk(t *testing.T) {
	for name, quirks := range map[string]paypalemu.Quirks{
		"long orders":           {OrderLifetime: 72 * time.Hour},
		"replayed declines":     {ReplayDeclines: true},
		"busy keys":             {ConcurrentKeyStatus: http.StatusConflict},
		"200 on create":         {CreateAnswers200: true},
		"approve link":          {ApprovalLink: "approve"},
		"payer-action link":     {ApprovalLink: "payer-action"},
		"no browser":            {BrowserLockedOut: true},
		"no payee":              {NoPayeeMerchantID: true},
		"reversal keeps status": {ReversalKeepsStatus: true},
		"negative reversals":    {NegativeReversals: true},
		"unreadable reversals":  {ReversalsUnreadable: true},
		"reversals in order":    {ReversalsInOrder: true},
		"reversals only listed": {ReversalsInOrder: true, ReversalsUnreadable: true},
		"dispute pends capture": {DisputePendsCapture: true},
		"sparse webhooks":       {SparseWebhooks: true},
		"declined event":        {DeclinedEvent: true},
		"fresh retry headers":   {FreshRetryHeaders: true},
		"awkward search":        {SearchZone: "+0000", SearchLimit: 1, SearchDelay: 3 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			shop := storyShop(t)
			shop.Must(shop.PayPal.SetQuirks(quirks))
			ana := shop.Buyer("ana")
			wantAfterEvents := func(buyer, referrer int) {
				t.Helper()
				deliverEvents(shop, unrulyDelivery(buyer))
				shop.Sweep()
				shop.WantBalance("ana", buyer)
				shop.WantBalance("rui", referrer)
			}

			id := approvedAs(shop, "ana", paypalemu.Declines, "REF-rui")
			ana.Capture(id).WantCode("payment_declined")
			if order := tilltest.As[server.Order](ana.Get("/v1/orders/" + id)); order.ApproveURL == "" {
				t.Error("the declined order has no approve_url")
			}
			shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))
			ana.Capture(id).Want(http.StatusOK)
			wantAfterEvents(110, 20)

			dispute, err := shop.PayPal.OpenDispute(id, "2.70")
			shop.Must(err)
			wantAfterEvents(110, 20)
			shop.Must(shop.PayPal.ResolveDispute(dispute, true))
			_, err = shop.PayPal.Reverse(id, "2.70")
			shop.Must(err)

			// The lost reply makes Till read the order's refunds before it has heard of the chargeback.
			shop.PayPal.FailNext(paypalemu.OpRefund, paypalemu.LoseReply)
			shop.Admin().Key("k").Post(refundPath(id), `{"amount": "1.80"}`).Want(http.StatusOK)
			wantAfterEvents(55, 10)

			if quirks.ReversalsUnreadable && !quirks.ReversalsInOrder {
				if letters := deadLettersOf(shop); len(letters) != 2 {
					t.Errorf("the dead letters are %+v, want both copies of the reversal", letters)
				}
			} else {
				wantQueueEmpty(shop)
			}
			wantAtPayPal(shop, id, discountedPrice, 450)
		})
	}
}
