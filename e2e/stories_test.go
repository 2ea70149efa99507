package e2e_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/checkout"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// In minor units, the starter pack's price, and that price with a referral code or with the coupon TEN.
const (
	starterPrice    = 999
	discountedPrice = 899
)

// storyShop runs the test in parallel, in a shop whose PayPal keeps its events until deliverEvents.
// It has the referrer rui, and the coupon TEN with a single use.
func storyShop(t *testing.T) *tilltest.Shop {
	t.Helper()
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.PayPal.HoldWebhooks()
	shop.Subscribe()
	shop.Buyer("rui")
	shop.AddCoupon(`{"code": "TEN", "percent_off": 10, "max_uses": 1, "combines_with_referral": true}`)
	return shop
}

// deliverEvents sends PayPal's events, and then those that they cause.
func deliverEvents(shop *tilltest.Shop, how paypalemu.Delivery) {
	shop.T.Helper()
	for len(shop.PayPal.HeldWebhooks()) > 0 {
		shop.Must(shop.PayPal.FlushWebhooks(how))
	}
}

// unrulyDelivery sends each event twice, under new IDs and in any order.
func unrulyDelivery(seed int) paypalemu.Delivery {
	return paypalemu.Delivery{Repeat: 2, Shuffle: true, NewIDs: true, Seed: int64(seed)}
}

// sweepAfter moves the clock and does only the work that is then due, as the timer would.
func sweepAfter(shop *tilltest.Shop, wait time.Duration) checkout.Swept {
	shop.T.Helper()
	shop.PayPal.Advance(wait)
	return tilltest.As[checkout.Swept](shop.Admin().Post("/v1/admin/sweep", nil))
}

// approvedAs gives an order for the starter pack whose capture will have this outcome.
func approvedAs(shop *tilltest.Shop, userID string, outcome paypalemu.Outcome, codes ...string) string {
	shop.T.Helper()
	id := shop.Buyer(userID).Order("starter", codes...)
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{Outcome: outcome}))
	return id
}

func refundPath(id string) string { return "/v1/admin/orders/" + id + "/refunds" }

// wantAtPayPal checks what PayPal took for an order and what it gave back, in minor units.
func wantAtPayPal(shop *tilltest.Shop, id string, captured, returned int64) {
	shop.T.Helper()
	if got := shop.PayPal.Payment(id); got.Captured != captured || got.Returned() != returned {
		shop.T.Errorf("for order %s PayPal took %d and returned %d, want %d and %d", id, got.Captured, got.Returned(), captured, returned)
	}
}

// wantChargesInAll checks how many payments PayPal has taken, for any order.
func wantChargesInAll(shop *tilltest.Shop, want int) {
	shop.T.Helper()
	got := 0
	for _, payment := range shop.PayPal.Payments() {
		got += payment.Charges
	}
	if got != want {
		shop.T.Errorf("PayPal made %d charges, want %d", got, want)
	}
}

func deadLettersOf(shop *tilltest.Shop) []server.DeadLetter {
	shop.T.Helper()
	return tilltest.As[server.List[server.DeadLetter]](shop.Admin().Get("/v1/admin/dead-letters")).Data
}

// soleDeadLetter gives the only dead letter, whose cause must contain the text.
func soleDeadLetter(shop *tilltest.Shop, cause string) server.DeadLetter {
	shop.T.Helper()
	letters := deadLettersOf(shop)
	if len(letters) != 1 || !strings.Contains(letters[0].Cause, cause) {
		shop.T.Fatalf("the dead letters are %+v, want one caused by %q", letters, cause)
	}
	return letters[0]
}

func wantReplayOutcome(shop *tilltest.Shop, letter server.DeadLetter, want string) {
	shop.T.Helper()
	if got := tilltest.As[server.Replay](shop.Admin().Post("/v1/admin/dead-letters/"+letter.ID+"/replay", nil)); got.Outcome != want {
		shop.T.Errorf("the replay gave %+v, want %s", got, want)
	}
}

func dismissDeadLetter(shop *tilltest.Shop, letter server.DeadLetter) tilltest.Reply {
	return shop.Admin().Post("/v1/admin/dead-letters/"+letter.ID+"/dismiss", nil)
}

// wantQueueEmpty checks that no task is waiting or dead.
func wantQueueEmpty(shop *tilltest.Shop) {
	shop.T.Helper()
	swept := tilltest.As[checkout.Swept](shop.Admin().Post("/v1/admin/sweep", server.SweepRequest{All: true}))
	if letters := deadLettersOf(shop); swept.Tasks > 0 || len(letters) > 0 {
		shop.T.Errorf("%d tasks were waiting, and the dead letters are %+v; want neither", swept.Tasks, letters)
	}
}

// sideBySide makes count calls, atOnce at a time, and gives their results in order.
func sideBySide[R any](count, atOnce int, call func(i int) R) []R {
	results := make([]R, count)
	var calls errgroup.Group
	calls.SetLimit(atOnce)
	for i := range count {
		calls.Go(func() error {
			results[i] = call(i)
			return nil
		})
	}
	_ = calls.Wait()
	return results
}

// outcomesOf counts replies by their problem's code, or else by their status.
func outcomesOf(replies []tilltest.Reply) map[string]int {
	counts := map[string]int{}
	for _, reply := range replies {
		if reply.Status >= http.StatusBadRequest {
			counts[reply.Problem().Code]++
		} else {
			counts[strconv.Itoa(reply.Status)]++
		}
	}
	return counts
}
