package e2e_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func TestFiftyCapturesOfOneOrderChargeOnce(t *testing.T) {
	for _, busyStatus := range []int{0, http.StatusConflict, http.StatusUnprocessableEntity} {
		t.Run(fmt.Sprint("a request in progress answers ", busyStatus), func(t *testing.T) {
			shop := storyShop(t)
			shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{ConcurrentKeyStatus: busyStatus}))
			servers := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
			ana := shop.Buyer("ana")
			id := ana.Approved("starter", "TEN", "REF-rui")

			replies := sideBySide(50, 50, func(i int) tilltest.Reply { return ana.At(servers[i%2]).Capture(id) })

			calls := shop.PayPal.Calls()
			paid := ana.Capture(id).Want(http.StatusOK)
			for _, reply := range replies {
				// Only PayPal's "in progress" may leave a caller to ask again.
				if busyStatus != 0 && reply.Status == http.StatusAccepted {
					reply = ana.Capture(id)
				}
				if !bytes.Equal(reply.Body, paid.Body) {
					t.Errorf("a caller got %d %s, want %s", reply.Status, reply.Body, paid.Body)
				}
			}
			if more := shop.PayPal.Calls() - calls; more != 0 {
				t.Errorf("later repeats made %d calls to PayPal", more)
			}
			shop.WantStatus(id, "paid")
			shop.WantUses("TEN", 1)
			shop.WantBalance("ana", 110)
			shop.WantBalance("rui", 20)
			wantAtPayPal(shop, id, 809, 0)
		})
	}
}

func TestFifteenHundredBuyersRaceForAThousandUses(t *testing.T) {
	const buyers, uses = 1500, 1000
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "RUSH", "percent_off": 10, "max_uses": 1000}`)
	servers := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	name := func(i int) string { return fmt.Sprint("buyer", i) }
	ids := sideBySide(buyers, 64, func(i int) string { return shop.Buyer(name(i)).Approved("starter", "RUSH") })

	// With an emulator, Firebase's SDK looks up every token's user, and more at once could time out there.
	replies := sideBySide(buyers, 256, func(i int) tilltest.Reply {
		return postUntilDecided(shop.Buyer(name(i)).At(servers[i%2]), "/v1/orders/"+ids[i]+"/capture", nil)
	})

	if got, want := outcomesOf(replies), (map[string]int{"200": uses, "coupon_exhausted": buyers - uses}); !maps.Equal(got, want) {
		t.Fatalf("the answers were %v, want %v", got, want)
	}
	shop.WantUses("RUSH", uses)
	for i, account := range sideBySide(buyers, 64, func(i int) server.Account { return shop.Account(name(i)) }) {
		var won int64
		if replies[i].Status == http.StatusOK {
			won = 1
		}
		if int64(account.Balance) != won*100 {
			t.Errorf("%s was answered %d and has %d credits", name(i), replies[i].Status, account.Balance)
		}
		wantAtPayPal(shop, ids[i], won*discountedPrice, 0)
	}
}

func TestOneOfTwentyOpenOrdersGetsTheOffer(t *testing.T) {
	for _, offer := range []struct {
		code, refusal   string
		buyer, referrer int
	}{
		{"ONCE", "coupon_already_used", 100, 0},
		{"REF-rui", "referral_not_first_order", 110, 20},
	} {
		t.Run(offer.code, func(t *testing.T) {
			shop := storyShop(t)
			shop.AddCoupon(`{"code": "ONCE", "percent_off": 10}`)
			servers := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
			ana := shop.Buyer("ana")
			ids := sideBySide(20, 4, func(int) string { return ana.Approved("starter", offer.code) })

			replies := sideBySide(20, 20, func(i int) tilltest.Reply { return ana.At(servers[i%2]).Capture(ids[i]) })

			if got, want := outcomesOf(replies), (map[string]int{"200": 1, offer.refusal: 19}); !maps.Equal(got, want) {
				t.Errorf("the answers were %v, want %v", got, want)
			}
			shop.Sweep()
			shop.WantBalance("ana", offer.buyer)
			shop.WantBalance("rui", offer.referrer)
			wantChargesInAll(shop, 1)
		})
	}
}

func TestBuyerWebhookAndSweepAtOnce(t *testing.T) {
	const rounds = 100
	shop := storyShop(t)
	shop.AddCoupon(`{"code": "MANY", "percent_off": 10, "max_uses": 1000, "combines_with_referral": true}`)
	other := shop.AddInstance()
	for round := range rounds {
		name := fmt.Sprint("buyer", round)
		buyer := shop.Buyer(name)
		id := buyer.Approved("starter", "MANY", "REF-rui")
		rivals := []func() bool{
			func() bool { return buyer.At(other).Capture(id).Status == http.StatusOK },
			func() bool { return shop.PayPal.FlushWebhooks(paypalemu.Delivery{}) == nil },
			func() bool {
				return shop.Admin().Post("/v1/admin/sweep", server.SweepRequest{All: true}).Status == http.StatusOK
			},
		}
		for i, succeeded := range sideBySide(3, 3, func(i int) bool { return rivals[(i+round)%3]() }) {
			if !succeeded {
				t.Fatalf("in round %d, rival %d failed", round, (i+round)%3)
			}
		}
		shop.WantBalance(name, 110)
		wantAtPayPal(shop, id, 809, 0)
	}
	deliverEvents(shop, paypalemu.Delivery{})
	wantQueueEmpty(shop)
	shop.WantUses("MANY", rounds)
	shop.WantBalance("rui", rounds*20)
	wantChargesInAll(shop, rounds)
}
