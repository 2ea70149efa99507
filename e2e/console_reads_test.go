package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// consolePages are the requests that each page of the console makes. ORDER stands for an order's ID.
var consolePages = map[string][]string{
	"overview":       {"overview", "orders?limit=5"},
	"orders":         {"orders", "orders?status=paid"},
	"order":          {"orders/ORDER", "orders/ORDER/entries?limit=100", "orders/ORDER/proof"},
	"user":           {"users/regular", "users/regular/referrals", "users/regular/ledger?limit=10", "orders?user_id=regular&limit=10"},
	"referrers":      {"referrers"},
	"coupons":        {"coupons", "earnings/coupons?codes=POPULAR"},
	"coupon":         {"coupons/POPULAR", "earnings/coupons?codes=POPULAR", "coupons/POPULAR/uses"},
	"campaigns":      {"earnings/campaigns"},
	"campaign":       {"earnings/campaigns?name=Big", "coupons?campaign=Big", "earnings/coupons?codes=POPULAR"},
	"dead-letters":   {"dead-letters"},
	"reconciliation": {"findings?limit=10", "reconciliations?limit=10"},
	"search":         {"search"},
}

func TestConsoleReadsDoNotGrowWithOrders(t *testing.T) {
	t.Parallel()
	compareConsoleReads(t, 40, 240)
}

// BenchmarkConsoleReads takes a few minutes. Run it with TILL_FIRESTORE=embedded and -benchtime 1x.
func BenchmarkConsoleReads(b *testing.B) {
	for b.Loop() {
		for page, reads := range compareConsoleReads(b, 2_000, 20_000) {
			b.ReportMetric(float64(reads), "reads/"+page)
		}
	}
}

// compareConsoleReads gives each page's reads with many orders, which must be no more than with few.
func compareConsoleReads(t testing.TB, few, many int) map[string]int64 {
	t.Helper()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "POPULAR", "campaign": "Big", "percent_off": 10, "max_uses_per_user": 0, "combines_with_referral": true}`)
	shop.Buyer("ben")
	id := shop.Buyer("regular").Buy("starter", "POPULAR", "REF-ben")
	for range 11 {
		shop.Buyer("regular").Buy("starter", "POPULAR")
	}
	sold := 12
	measure := func(orders int) map[string]int64 {
		sellReferred(shop, sold, orders)
		sold = orders
		shop.PayPal.Advance(3 * time.Minute)
		shop.Must(figuresAt(shop.Instance).Count(t.Context(), false))
		if counted := weekOfDollars(shop).Orders; counted != int64(orders) {
			t.Fatalf("the figures hold %d orders, want %d", counted, orders)
		}
		reads := map[string]int64{}
		for page, requests := range consolePages {
			before := shop.Tap.Counts()
			for _, request := range requests {
				if request == "search" {
					shop.Admin().Post("/v1/admin/search", server.Search{Query: id}).Want(http.StatusOK)
				} else {
					shop.Admin().Get("/v1/admin/" + strings.ReplaceAll(request, "ORDER", id)).Want(http.StatusOK)
				}
			}
			reads[page] = shop.Tap.Counts().Sub(before).Reads
		}
		return reads
	}
	withFew, withMany := measure(few), measure(many)
	for page := range consolePages {
		if withMany[page] > withFew[page] || withFew[page] == 0 {
			t.Errorf("%s takes %d reads with %d orders and %d with %d", page, withFew[page], few, withMany[page], many)
		}
	}
	return withMany
}

// sellReferred has the buyers numbered from first up to end each buy with the coupon and ben's code.
func sellReferred(shop *tilltest.Shop, first, end int) {
	const atOnce = 32
	var buyers sync.WaitGroup
	for lane := range atOnce {
		buyers.Go(func() {
			for n := first + lane; n < end; n += atOnce {
				shop.Buyer(fmt.Sprint("buyer", n)).Buy("starter", "POPULAR", "REF-ben")
			}
		})
	}
	buyers.Wait()
	if shop.T.Failed() {
		shop.T.FailNow()
	}
}
