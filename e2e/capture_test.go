package e2e_test

import (
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/till/till/checkout"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

func TestDeclinedBuyerIsNotBlockedByTheirOwnClaim(t *testing.T) {
	for name, next := range map[string]func(shop *tilltest.Shop, declined string) string{
		"a retry": func(shop *tilltest.Shop, declined string) string {
			shop.Must(shop.PayPal.Approve(declined, paypalemu.Approval{}))
			return declined
		},
		"a new order": func(shop *tilltest.Shop, _ string) string {
			return shop.Buyer("ana").Approved("starter", "TEN", "REF-rui")
		},
	} {
		t.Run(name, func(t *testing.T) {
			shop := storyShop(t)
			shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{ReplayDeclines: true}))
			declined := approvedAs(shop, "ana", paypalemu.Declines, "TEN", "REF-rui")
			shop.Buyer("ana").Capture(declined).WantCode("payment_declined")
			shop.WantUses("TEN", 0)

			id := next(shop, declined)
			shop.Buyer("ana").Capture(id).Want(http.StatusOK)

			shop.Sweep()
			shop.WantUses("TEN", 1)
			shop.WantBalance("ana", 110)
			shop.WantBalance("rui", 20)
			wantChargesInAll(shop, 1)
		})
	}
}

func TestOnlyTheBuyerTriesAgainAfterADecline(t *testing.T) {
	shop := storyShop(t)
	id := approvedAs(shop, "ana", paypalemu.Declines)
	shop.Buyer("ana").Capture(id).WantCode("payment_declined")
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))

	deliverEvents(shop, paypalemu.Delivery{})
	shop.Sweep()

	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, 0, 0)
}

func TestUnpaidCaptureGrantsNothing(t *testing.T) {
	for outcome, code := range map[paypalemu.Outcome]string{paypalemu.DeclinesCapture: "payment_declined", paypalemu.Refuses: "payment_refused"} {
		t.Run(string(outcome), func(t *testing.T) {
			shop := storyShop(t)
			id := approvedAs(shop, "ana", outcome, "TEN", "REF-rui")
			shop.Buyer("ana").Capture(id).WantCode(code)
			deliverEvents(shop, unrulyDelivery(1))
			shop.Buyer("ana").Capture(id).WantCode(code)

			wantQueueEmpty(shop)
			shop.WantStatus(id, "failed")
			shop.WantUses("TEN", 0)
			shop.WantBalance("ana", 0)
			shop.WantBalance("rui", 0)
			wantAtPayPal(shop, id, 0, 0)
		})
	}
}

func TestUnapprovedOrderHoldsNothing(t *testing.T) {
	shop := storyShop(t)
	ana := shop.Buyer("ana")
	plain, limited := ana.Order("starter"), ana.Order("starter", "TEN")
	ana.Capture(plain).WantCode("order_not_approved")
	ana.Capture(limited).WantCode("order_not_approved")
	shop.Buyer("bea").Buy("starter", "TEN")

	shop.Must(shop.PayPal.Approve(plain, paypalemu.Approval{}))
	ana.Capture(plain).Want(http.StatusOK)

	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, plain, starterPrice, 0)
	wantAtPayPal(shop, limited, 0, 0)
}

func TestCommitErrorsEndInOneGrant(t *testing.T) {
	for name, landed := range map[string]bool{"the commit lands": true, "the commit fails": false} {
		t.Run(name, func(t *testing.T) {
			shop := storyShop(t)
			shop.AddCoupon(`{"code": "MANY", "percent_off": 10, "max_uses": 9, "combines_with_referral": true}`)
			failures := []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Internal}
			for _, code := range failures {
				failCommit := func() { shop.Tap.FailNextCommit(landed, code) }
				buyer := shop.Buyer(code.String())
				failCommit()
				id := buyer.Approved("starter", "MANY", "REF-rui")
				// The claim follows the first call to PayPal, and settlement the second.
				shop.PayPal.Intercept(func(_ paypalemu.Op, _ string, done bool) {
					if done {
						failCommit()
					}
				})
				buyer.Capture(id).Want(http.StatusOK)
				shop.PayPal.Intercept(nil)
				shop.WantBalance(code.String(), 110)
			}
			if got := shop.Tap.FaultsInjected(); got != 3*len(failures) {
				t.Errorf("%d commits failed, want three for each order", got)
			}
			shop.WantUses("MANY", len(failures))
			shop.WantBalance("rui", 20*len(failures))
			wantChargesInAll(shop, len(failures))
		})
	}
}

func TestUnknownOutcomeKeepsTheClaimUntilTheSweepKnows(t *testing.T) {
	for _, fault := range []paypalemu.Fault{
		paypalemu.LoseReply, paypalemu.LateHTML500, paypalemu.HTML500, paypalemu.RateLimit, paypalemu.Forbidden, paypalemu.Conflict,
	} {
		t.Run(string(fault), func(t *testing.T) {
			shop := storyShop(t)
			id, rival := shop.Buyer("ana").Approved("starter", "TEN"), shop.Buyer("bea").Approved("starter", "TEN")
			shop.PayPal.FailNext(paypalemu.OpCapture, fault)
			shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
				if op == paypalemu.OpGetOrder && done {
					shop.PayPal.Intercept(nil)
					shop.PayPal.FailNext(paypalemu.OpGetOrder, paypalemu.HTML500)
				}
			})
			shop.Buyer("ana").Capture(id).Want(http.StatusAccepted)
			shop.Buyer("bea").Capture(rival).WantCode("coupon_exhausted")

			shop.PayPal.RevokeTokens()
			sweepAfter(shop, 2*time.Minute)

			shop.WantUses("TEN", 1)
			shop.WantBalance("ana", 100)
			wantAtPayPal(shop, id, discountedPrice, 0)
			wantAtPayPal(shop, rival, 0, 0)
		})
	}
}

// One request is declined while a second, whose reply is then lost, takes the money.
func TestBuyerIsNotToldDeclinedWhileMoneyMayHaveMoved(t *testing.T) {
	shop := storyShop(t)
	ana := shop.Buyer("ana")
	id := approvedAs(shop, "ana", paypalemu.Declines)
	arrived, proceed := make(chan struct{}), make(chan struct{})
	wait := sync.OnceFunc(func() {
		close(arrived)
		<-proceed
	})
	shop.PayPal.FailNext(paypalemu.OpCapture, paypalemu.LoseReply)
	shop.PayPal.Intercept(func(paypalemu.Op, string, bool) { wait() })
	slow := make(chan tilltest.Reply, 1)
	go func() { slow <- ana.Capture(id) }()
	<-arrived
	shop.PayPal.Intercept(nil)
	ana.Capture(id).WantCode("payment_declined")

	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))
	shop.PayPal.FailNext(paypalemu.OpGetOrder, paypalemu.HTML500)
	close(proceed)

	(<-slow).Want(http.StatusAccepted)
	sweepAfter(shop, 3*time.Minute)
	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)
}

func TestPendingPaymentKeepsItsCouponUseForDays(t *testing.T) {
	for route, learn := range map[string]func(*tilltest.Shop){
		"webhook": func(shop *tilltest.Shop) { deliverEvents(shop, unrulyDelivery(1)) },
		"sweep":   func(shop *tilltest.Shop) { sweepAfter(shop, time.Hour) },
	} {
		for _, end := range []struct {
			status string
			play   func(*paypalemu.Server, string) error
			paid   int
		}{{"paid", (*paypalemu.Server).CompletePending, 1}, {"failed", (*paypalemu.Server).DenyPending, 0}} {
			t.Run(end.status+" by "+route, func(t *testing.T) {
				shop := storyShop(t)
				id := approvedAs(shop, "ana", paypalemu.Pends, "TEN", "REF-rui")
				for range 5 {
					shop.Buyer("ana").Capture(id).Want(http.StatusAccepted)
					sweepAfter(shop, 24*time.Hour)
				}
				shop.WantStatus(id, "pending")
				shop.WantBalance("ana", 0)
				shop.Buyer("bea").Post("/v1/orders", tilltest.Basket("starter", "TEN")).WantCode("coupon_exhausted")

				shop.Must(end.play(shop.PayPal, id))
				learn(shop)

				shop.WantStatus(id, end.status)
				shop.WantUses("TEN", end.paid)
				shop.WantBalance("ana", 110*end.paid)
				shop.WantBalance("rui", 20*end.paid)
				shop.WantCharges(id, end.paid)
			})
		}
	}
}

func TestTimelineSaysWhatHappenedAndWhoCausedIt(t *testing.T) {
	shop := storyShop(t)
	id := approvedAs(shop, "ana", paypalemu.Pends, "TEN")
	deliverEvents(shop, paypalemu.Delivery{})
	shop.Must(shop.PayPal.CompletePending(id))
	shop.Sweep()
	shop.Admin().Key("k").Post(refundPath(id), nil).Want(http.StatusOK)

	var got []string
	for _, moment := range shop.Inspect(id).Timeline {
		if got = append(got, string(moment.By)+": "+moment.What); moment.DebugID == "" && (moment.By == checkout.ByWebhook || moment.By == checkout.BySweep) {
			t.Errorf("%q lacks PayPal's debug ID", moment.What)
		}
	}
	want := []string{
		"buyer: created", "webhook: claimed", "webhook: payment pending", "sweep: paid",
		"admin key: refund of 8.99 USD requested", "admin key: refund of 8.99 USD completed",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the timeline is %q, want %q", got, want)
	}
	shop.WantBalance("ana", 0)
	wantAtPayPal(shop, id, discountedPrice, discountedPrice)
}
