package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// crashStory prepares a shop, has work done at the doomed server inside mayCrash, and checks the end.
type crashStory func(shop *tilltest.Shop, mayCrash func(work func(doomed *tilltest.Instance)))

// atEveryCrashPoint tells the story once for each point before and after each of the doomed server's
// calls to Firestore and PayPal. After the crash, another server sweeps what is due.
func atEveryCrashPoint(t *testing.T, story crashStory) {
	t.Helper()
	point := int64(1)
	for crashAt(t, point, story) {
		point++
	}
	if point <= 10 {
		t.Fatalf("the story passes only %d points", point-1)
	}
}

// crashAt reports whether the server came as far as the point. If not, the story ran without a crash.
func crashAt(t *testing.T, point int64, story crashStory) (reached bool) {
	t.Helper()
	t.Run(fmt.Sprint("point ", point), func(t *testing.T) {
		shop := tilltest.NewShop(t, tilltest.Config)
		shop.Buyer("rui")
		checked := make(chan struct{})
		defer close(checked)
		story(shop, func(work func(*tilltest.Instance)) {
			doomed := shop.AddInstance()
			var passed atomic.Int64
			pass := func() {
				if passed.Add(1) == point {
					doomed.Stop()
					<-checked // A dead process takes no further step.
				}
			}
			doomed.Tap.Intercept(func(string, bool) { pass() })
			shop.PayPal.Intercept(func(paypalemu.Op, string, bool) { pass() })
			work(doomed)
			shop.PayPal.Intercept(nil)
			doomed.Tap.Intercept(nil)
			reached = passed.Load() >= point
			sweepAfter(shop, 3*time.Minute)
		})
	})
	return reached
}

func TestCrashAnywhereBetweenCreateAndSettle(t *testing.T) {
	for name, want := range map[string]struct {
		codes                 []string
		buyer, referrer, uses int
	}{"plain": {nil, 100, 0, 0}, "with codes": {[]string{"TEN", "REF-rui"}, 110, 20, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEveryCrashPoint(t, func(shop *tilltest.Shop, mayCrash func(func(*tilltest.Instance))) {
				shop.AddCoupon(`{"code": "TEN", "percent_off": 10, "max_uses": 1, "combines_with_referral": true}`)
				ana, basket := shop.Buyer("ana").Key("k"), tilltest.Basket("starter", want.codes...)
				wantPurchases := func(n int) {
					shop.WantUses("TEN", n*want.uses)
					shop.WantBalance("ana", n*want.buyer)
					shop.WantBalance("rui", n*want.referrer)
					wantChargesInAll(shop, n)
				}
				approved := false
				mayCrash(func(doomed *tilltest.Instance) {
					if reply := ana.At(doomed).Post("/v1/orders", basket); reply.Err == nil {
						id := tilltest.As[server.Order](reply).ID
						shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))
						approved = true
						ana.At(doomed).Capture(id)
					}
				})
				if !approved {
					wantPurchases(0)
					ana.Buy("starter", want.codes...)
				}
				wantPurchases(1)
			})
		})
	}
}

func TestCrashAnywhereBetweenRefundRequestAndBooking(t *testing.T) {
	t.Parallel()
	atEveryCrashPoint(t, func(shop *tilltest.Shop, mayCrash func(func(*tilltest.Instance))) {
		id := shop.Buyer("ana").Buy("starter", "REF-rui")
		operator, half := shop.Admin().Key("k"), `{"amount": "4.50"}`
		wantRefunds := func(n int) {
			shop.WantBalance("ana", 110-n*55)
			shop.WantBalance("rui", 20-n*10)
			wantAtPayPal(shop, id, discountedPrice, int64(n)*450)
			wantQueueEmpty(shop)
		}
		mayCrash(func(doomed *tilltest.Instance) { operator.At(doomed).Post(refundPath(id), half) })
		wantRefunds(len(shop.Inspect(id).Returns))

		operator.Post(refundPath(id), half).Want(http.StatusOK)
		wantRefunds(1)
	})
}

func TestCrashAnywhereInAnAutomaticRefund(t *testing.T) {
	t.Parallel()
	atEveryCrashPoint(t, func(shop *tilltest.Shop, mayCrash func(func(*tilltest.Instance))) {
		id := shop.Buyer("ana").Approved("starter")
		shop.Must(shop.PayPal.Patch(id, paypalemu.Patch{Amount: "0.01"}))
		shop.Must(shop.PayPal.BrowserCapture(id))
		mayCrash(func(doomed *tilltest.Instance) { shop.Buyer("ana").At(doomed).Capture(id) })

		wantQueueEmpty(shop)
		shop.WantStatus(id, "refunded")
		shop.WantBalance("ana", 0)
		wantAtPayPal(shop, id, 1, 1)
	})
}

func TestCrashAnywhereInAWebhook(t *testing.T) {
	t.Parallel()
	atEveryCrashPoint(t, func(shop *tilltest.Shop, mayCrash func(func(*tilltest.Instance))) {
		id := shop.Buyer("ana").Buy("starter")
		shop.PayPal.HoldWebhooks()
		_, err := shop.PayPal.Reverse(id, "")
		shop.Must(err)
		mayCrash(func(doomed *tilltest.Instance) {
			shop.PayPal.SetWebhookURL(doomed.URL + "/v1/webhooks/paypal")
			_ = shop.PayPal.FlushWebhooks(paypalemu.Delivery{})
		})
		shop.Subscribe()
		deliverEvents(shop, paypalemu.Delivery{})

		wantQueueEmpty(shop)
		shop.WantBalance("ana", 0)
		wantAtPayPal(shop, id, starterPrice, starterPrice)
	})
}

func TestBuyerWhoHangsUpMidCaptureGetsTheCredits(t *testing.T) {
	for _, op := range []paypalemu.Op{paypalemu.OpGetOrder, paypalemu.OpCapture} {
		t.Run(string(op), func(t *testing.T) {
			shop := storyShop(t)
			ana := shop.Buyer("ana")
			id := ana.Approved("starter", "TEN")
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			gone := make(chan struct{})
			shop.PayPal.Intercept(func(called paypalemu.Op, _ string, done bool) {
				if called == op && done {
					hangUp()
					<-gone
				}
			})
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, shop.URL+"/v1/orders/"+id+"/capture", bytes.NewReader(nil))
			shop.Must(err)
			request.Header.Set("Authorization", "Bearer "+ana.Token)
			if response, err := http.DefaultClient.Do(request); err == nil {
				_ = response.Body.Close()
				t.Error("the capture was answered before the buyer hung up")
			}
			close(gone)

			// No sweep runs: the request itself must finish the work.
			for deadline := time.Now().Add(time.Minute); shop.Inspect(id).Verdict == "" && time.Now().Before(deadline); {
				time.Sleep(10 * time.Millisecond)
			}
			shop.WantBalance("ana", 100)
			wantAtPayPal(shop, id, discountedPrice, 0)
		})
	}
}
