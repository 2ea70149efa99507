package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// boughtAndMostlySpent has a new buyer get 110 credits for 8.99, and spend 90. The referrer gets 20.
func boughtAndMostlySpent(shop *tilltest.Shop, buyer, referrer string) (orderID string) {
	shop.T.Helper()
	shop.Buyer(referrer)
	orderID = shop.Buyer(buyer).Buy("starter", "REF-"+referrer)
	shop.Backend().Key(buyer).Post(tilltest.UserPath(buyer)+"/spends", `{"credits": 90}`).Want(http.StatusOK)
	shop.WantBalance(buyer, 20)
	shop.WantBalance(referrer, 20)
	return orderID
}

func TestFullRefundTakesBackIntoDebt(t *testing.T) {
	shop := storyShop(t)
	id := boughtAndMostlySpent(shop, "ana", "rui")
	for range 2 {
		shop.Admin().Key("k").Post(refundPath(id), nil).Want(http.StatusOK)
	}
	deliverEvents(shop, unrulyDelivery(1))

	shop.Buyer("ana").Capture(id).Want(http.StatusOK)
	wantQueueEmpty(shop)
	shop.WantStatus(id, "refunded")
	shop.WantBalance("ana", -90)
	shop.WantBalance("rui", 0)
	wantAtPayPal(shop, id, discountedPrice, discountedPrice)
}

func TestAnySplitOfARefundByAnyRoutesEndsTheSame(t *testing.T) {
	shop := storyShop(t)
	byOperator := func(id, amount string, status int) {
		shop.Admin().Key(fmt.Sprint(shop.PayPal.Calls())).Post(refundPath(id), server.NewRefund{Amount: &amount}).Want(status)
	}
	inDashboard := func(id, amount string) string {
		refundID, err := shop.PayPal.Refund(id, amount)
		shop.Must(err)
		return refundID
	}
	routes := []func(id, amount string){
		func(id, amount string) { byOperator(id, amount, http.StatusOK) },
		func(id, amount string) { inDashboard(id, amount) },
		func(id, amount string) {
			shop.PayPal.FailNext(paypalemu.OpRefund, paypalemu.LoseReply)
			shop.PayPal.FailNext(paypalemu.OpGetOrder, paypalemu.HTML500)
			byOperator(id, amount, http.StatusAccepted)
		},
		func(id, amount string) {
			shop.PayPal.PendNextRefund()
			shop.Must(shop.PayPal.CompleteRefund(inDashboard(id, amount)))
		},
		func(id, amount string) {
			_, err := shop.PayPal.Reverse(id, amount)
			shop.Must(err)
		},
	}
	for seed := range 20 {
		dice := rand.New(rand.NewPCG(uint64(seed), 0))
		buyer, referrer := fmt.Sprint("buyer", seed), fmt.Sprint("referrer", seed)
		id := boughtAndMostlySpent(shop, buyer, referrer)
		shop.PayPal.DropWebhooks()
		for left := int64(discountedPrice); left > 0; {
			part := min(left, 1+dice.Int64N(500))
			left -= part
			routes[dice.IntN(len(routes))](id, decimalIn("USD", part))
			switch dice.IntN(4) {
			case 0:
				deliverEvents(shop, unrulyDelivery(seed))
			case 1:
				shop.Sweep()
			}
		}
		deliverEvents(shop, unrulyDelivery(seed))
		shop.Sweep()

		shop.WantStatus(id, "refunded")
		shop.WantBalance(buyer, -90)
		shop.WantBalance(referrer, 0)
		wantAtPayPal(shop, id, discountedPrice, discountedPrice)
	}
	wantQueueEmpty(shop)
}

func TestChargebackReportedTwiceCountsOnce(t *testing.T) {
	for _, order := range []string{"dispute, then reversal", "reversal, then dispute"} {
		t.Run(order, func(t *testing.T) {
			shop := storyShop(t)
			id := boughtAndMostlySpent(shop, "ana", "rui")
			// Only half is charged back, so that the cap at the total cannot hide a double count.
			dispute, err := shop.PayPal.OpenDispute(id, "4.50")
			shop.Must(err)
			lose := func() error { return shop.PayPal.ResolveDispute(dispute, true) }
			reverse := func() error { _, err := shop.PayPal.Reverse(id, "4.50"); return err }
			for _, report := range map[bool][]func() error{true: {lose, reverse}, false: {reverse, lose}}[order[0] == 'd'] {
				shop.Must(report())
				deliverEvents(shop, unrulyDelivery(1))
				shop.WantBalance("ana", 20-55)
				shop.WantBalance("rui", 10)
			}
			wantQueueEmpty(shop)
			shop.WantStatus(id, "partially_refunded")
			wantAtPayPal(shop, id, discountedPrice, 450)
		})
	}
}

func TestRefundCanForgiveWhatWasSpent(t *testing.T) {
	shop := storyShop(t)
	id := boughtAndMostlySpent(shop, "ana", "rui")
	// The webhook books this refund before the operator's own request can.
	shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
		if op == paypalemu.OpRefund && done {
			deliverEvents(shop, paypalemu.Delivery{})
		}
	})
	refund := tilltest.As[server.Refund](shop.Admin().Key("k").Post(refundPath(id), server.NewRefund{ForgiveSpent: true}))

	if order := refund.Order; order.CreditsTaken != 20 || order.CreditsForgiven != 90 || len(order.Returns) != 1 {
		t.Errorf("the order is %+v, want one refund that took 20 credits and forgave 90", order)
	}
	shop.WantBalance("ana", 0)
	shop.WantBalance("rui", 0)
	wantAtPayPal(shop, id, discountedPrice, discountedPrice)
}

func TestSimultaneousRefundsNeverExceedThePayment(t *testing.T) {
	shop := storyShop(t)
	servers := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	id := shop.Buyer("ana").Buy("starter", "TEN")

	replies := sideBySide(20, 20, func(i int) tilltest.Reply {
		return shop.Admin().At(servers[i%2]).Key(fmt.Sprint(i/2)).Post(refundPath(id), `{"amount": "4.00"}`)
	})

	if got, want := outcomesOf(replies), (map[string]int{"200": 4, "refund_too_large": 16}); !maps.Equal(got, want) {
		t.Errorf("two copies of ten refunds were answered %v, want %v", got, want)
	}
	shop.WantUses("TEN", 1)
	shop.WantBalance("ana", 100-88)
	wantAtPayPal(shop, id, discountedPrice, 800)
}

func TestBadRefundIsRefused(t *testing.T) {
	shop := storyShop(t)
	id, unpaid, operator := shop.Buyer("ana").Buy("starter"), shop.Buyer("ana").Order("starter"), shop.Admin().Key("k")
	for amount, code := range map[string]string{
		"": "invalid_request", " ": "invalid_request", "0": "invalid_request", "-1": "invalid_request", "1.001": "invalid_request",
		"all": "invalid_request", "10.00": "refund_too_large",
	} {
		operator.Post(refundPath(id), server.NewRefund{Amount: &amount}).WantCode(code)
	}
	operator.Post(refundPath(unpaid), nil).WantCode("order_not_refundable")
	shop.Admin().Post(refundPath(id), nil).WantCode(server.ErrKeyRequired.Code)
	operator.Post(refundPath(id), `{"amount": "1.00"}`).Want(http.StatusOK)
	operator.Post(refundPath(id), `{"amount": "2.00"}`).WantCode("idempotency_key_reused")

	shop.WantBalance("ana", 90)
	wantAtPayPal(shop, id, starterPrice, 100)
}

func TestRefusedRefundTakesNothing(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Buy("starter")
	shop.PayPal.RefuseNextRefund("REFUND_FAILED_INSUFFICIENT_FUNDS")
	for range 2 {
		shop.Admin().Key("first").Post(refundPath(id), nil).WantCode("refund_refused")
	}
	wantQueueEmpty(shop)
	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)

	shop.Admin().Key("second").Post(refundPath(id), nil).Want(http.StatusOK)
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, starterPrice, starterPrice)
}

func TestRefusalRevealsARefundMadeInTheDashboard(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Buy("starter")
	_, err := shop.PayPal.Refund(id, "")
	shop.Must(err)

	shop.Admin().Key("k").Post(refundPath(id), nil).WantCode("refund_refused")

	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, starterPrice, starterPrice)
}

func TestPendingRefundTakesBackOnlyWhenItCompletes(t *testing.T) {
	for _, fails := range []bool{false, true} {
		t.Run(fmt.Sprint("fails ", fails), func(t *testing.T) {
			shop := storyShop(t)
			id := shop.Buyer("ana").Buy("starter")
			shop.PayPal.PendNextRefund()
			refund := tilltest.As[server.Refund](shop.Admin().Key("k").Post(refundPath(id), nil).Want(http.StatusAccepted))
			shop.Admin().Key("another").Post(refundPath(id), nil).WantCode("order_not_refundable")
			sweepAfter(shop, 5*24*time.Hour)
			shop.WantBalance("ana", 100)

			if fails {
				shop.Must(shop.PayPal.FailRefund(refund.ID))
				deliverEvents(shop, unrulyDelivery(1))
				sweepAfter(shop, time.Hour)
				shop.WantBalance("ana", 100)
				wantReplayOutcome(shop, soleDeadLetter(shop, "failed after PayPal had accepted it"), "done")
			} else {
				shop.Must(shop.PayPal.CompleteRefund(refund.ID))
				sweepAfter(shop, time.Hour)
			}

			wantQueueEmpty(shop)
			shop.WantBalance("ana", 0)
			wantAtPayPal(shop, id, starterPrice, starterPrice)
		})
	}
}

func TestPaymentRefundedBeforeTillSawItLeavesNoCredits(t *testing.T) {
	shop := storyShop(t)
	unseen, pending := shop.Buyer("ana").Approved("starter"), approvedAs(shop, "bea", paypalemu.Pends)
	shop.Must(shop.PayPal.BrowserCapture(unseen))
	shop.Buyer("bea").Capture(pending).Want(http.StatusAccepted)
	shop.Must(shop.PayPal.CompletePending(pending))
	for _, id := range []string{unseen, pending} {
		_, err := shop.PayPal.Refund(id, "")
		shop.Must(err)
	}

	shop.Sweep()

	for name, id := range map[string]string{"ana": unseen, "bea": pending} {
		shop.WantBalance(name, 0)
		wantAtPayPal(shop, id, starterPrice, starterPrice)
	}
}
