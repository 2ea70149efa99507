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

func TestSweepCapturesALateApprovalWithoutWebhooks(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Order("starter", "TEN", "REF-rui")
	for range 17 {
		sweepAfter(shop, 10*time.Minute)
	}
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))
	sweepAfter(shop, time.Hour)

	shop.WantBalance("ana", 110)
	shop.WantBalance("rui", 20)
	wantAtPayPal(shop, id, 809, 0)
}

func TestAbandonedOrderExpiresAndIsForgottenAfterThreeDays(t *testing.T) {
	for lifetime, expiresAfter := range map[time.Duration]int{3 * time.Hour: 3, 100 * time.Hour: 72} {
		t.Run(lifetime.String(), func(t *testing.T) {
			shop := storyShop(t)
			shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{OrderLifetime: lifetime}))
			id := shop.Buyer("ana").Order("starter", "TEN")
			looks, lastLook := 0, 0
			for hour := 1; hour <= 80; hour++ {
				if sweepAfter(shop, time.Hour).Orders > 0 {
					looks, lastLook = looks+1, hour
				}
				switch hour {
				case expiresAfter - 1:
					shop.WantStatus(id, "created")
				case expiresAfter:
					shop.WantStatus(id, "expired")
				}
			}
			if looks > 16 || lastLook != 72 {
				t.Errorf("the sweep looked %d times, last after %d hours; want few looks that end at 72", looks, lastLook)
			}
			shop.Buyer("ana").Capture(id).WantCode("order_expired")
			shop.WantBalance("ana", 0)
			wantAtPayPal(shop, id, 0, 0)
		})
	}
}

func TestExpiryReturnsTheClaim(t *testing.T) {
	shop := storyShop(t)
	ana := shop.Buyer("ana")
	id := ana.Approved("starter", "TEN", "REF-rui")
	shop.PayPal.FailNext(paypalemu.OpCapture, paypalemu.HTML500)
	ana.Capture(id).Want(http.StatusAccepted)
	shop.Must(shop.PayPal.Expire(id))

	// Wrong credentials give the same 404, so it is not believed at once.
	sweepAfter(shop, 11*time.Hour)
	shop.WantUses("TEN", 1)
	sweepAfter(shop, time.Hour)
	shop.WantStatus(id, "expired")

	ana.Buy("starter", "TEN", "REF-rui")
	shop.WantBalance("ana", 110)
	shop.WantBalance("rui", 20)
	wantChargesInAll(shop, 1)
}

func TestSweepReadsFollowTheWorkThatIsDue(t *testing.T) {
	const due, readsEach = 10, 6
	shop := storyShop(t)
	readsOfSweep := func(wait time.Duration, orders int) int64 {
		t.Helper()
		before := shop.Tap.Counts()
		if swept := sweepAfter(shop, wait); swept.Orders != orders {
			t.Errorf("the sweep looked at %d orders, want %d", swept.Orders, orders)
		}
		return shop.Tap.Counts().Sub(before).Reads
	}
	idle := readsOfSweep(0, 0)

	sideBySide(100, 16, func(i int) string { return shop.Buyer(fmt.Sprint("paid", i)).Buy("starter") })
	sweepAfter(shop, time.Hour) // It adds the paid orders to the console's figures, once.
	ids := sideBySide(due, due, func(i int) string { return shop.Buyer(fmt.Sprint("due", i)).Approved("starter") })
	shop.PayPal.Advance(time.Minute)
	sideBySide(100, 16, func(i int) string { return shop.Buyer(fmt.Sprint("recent", i)).Order("starter") })

	quiet, busy := readsOfSweep(0, 0), readsOfSweep(time.Minute, due)
	t.Logf("reads: %d idle, %d for %d orders", idle, busy, due)
	if busy > idle+due*readsEach || quiet != idle {
		t.Errorf("sweeps read %d in an empty shop, %d for %d orders, and %d with nothing due", idle, busy, due, quiet)
	}
	for i, id := range ids {
		shop.WantBalance(fmt.Sprint("due", i), 100)
		wantAtPayPal(shop, id, starterPrice, 0)
	}
}

func TestSimultaneousSweepsShareTheWorkAndOneFailureBlocksNothing(t *testing.T) {
	const orders = 30
	shop := storyShop(t)
	servers := []*tilltest.Instance{shop.Instance, shop.AddInstance(), shop.AddInstance()}
	sideBySide(orders, 8, func(i int) string { return shop.Buyer(fmt.Sprint("buyer", i)).Approved("starter") })
	shop.PayPal.Advance(3 * time.Minute)
	shop.PayPal.FailNext(paypalemu.OpGetOrder, paypalemu.HTML500)

	sideBySide(len(servers), len(servers), func(i int) tilltest.Reply { return shop.Admin().At(servers[i]).Post("/v1/admin/sweep", nil) })

	wantChargesInAll(shop, orders-1)
	if swept := sweepAfter(shop, 10*time.Minute); swept != (checkout.Swept{Orders: 1}) {
		t.Errorf("the next sweep did %+v, want the one order that failed", swept)
	}
	if captures := shop.PayPal.CallsTo(paypalemu.OpCapture); captures != orders {
		t.Errorf("the sweeps asked for %d captures, want %d", captures, orders)
	}
	for i := range orders {
		shop.WantBalance(fmt.Sprint("buyer", i), 100)
	}
}
