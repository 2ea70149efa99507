package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

const reconciledConfig = tilltest.Config + `  referrer_tiers: [{from: 0, percent: 5}, {from: 150, percent: 10}]
  rewarded_orders: all
`

// reconciledShop has a little of everything, and books that agree.
type reconciledShop struct {
	*tilltest.Shop
	// Ana's order has a coupon and a referrer. Bo's is plain, and has a refund.
	ana, bo string
}

func newReconciledShop(t *testing.T) reconciledShop {
	shop := reconciledShop{Shop: tilltest.NewShop(t, reconciledConfig)}
	shop.AddCoupon(`{"code": "launch", "percent_off": 20, "max_uses": 10, "combines_with_referral": true}`)
	shop.Buyer("rui")
	shop.ana, shop.bo = shop.Buyer("ana").Buy("starter", "launch", "ref-rui"), shop.Buyer("bo").Buy("starter")
	shop.Admin().Key("r").Post("/v1/admin/orders/"+shop.bo+"/refunds", `{"amount": "3.00"}`).Want(http.StatusOK)
	shop.Backend().Key("s").Post("/v1/users/ana/spends", `{"credits": 7}`).Want(http.StatusOK)
	return shop
}

func runReconciliation(shop *tilltest.Shop, ask server.NewReconciliation) server.Reconciliation {
	shop.T.Helper()
	return tilltest.As[server.Reconciliation](shop.Admin().Post("/v1/admin/reconciliations", ask).Want(http.StatusOK))
}

func findingKinds(findings []reconcile.Finding, status reconcile.FindingStatus) (kinds []reconcile.Kind) {
	for _, finding := range findings {
		if finding.Status == status {
			kinds = append(kinds, finding.Kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func wantReconciled(shop *tilltest.Shop, ask server.NewReconciliation) server.Reconciliation {
	shop.T.Helper()
	report := runReconciliation(shop, ask)
	if report.Status != reconcile.Consistent || len(report.Findings) > 0 {
		shop.T.Fatalf("the run is %s (%s), with the findings %+v", report.Status, report.Error, report.Findings)
	}
	return report
}

func TestCleanShopReconcilesWithoutACallPerOrder(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	_, err := shop.PayPal.ForeignPayment("5.00", "USD", "", "another-shop-1")
	shop.Must(err)
	shop.AddCoupon(`{"code": "gift", "percent_off": 100, "max_uses": 1}`)
	shop.Buyer("cy").Order("starter", "gift")
	shop.Buyer("cy").Order("pro")
	shop.Backend().Key("h").Post("/v1/users/ana/holds", `{"credits": 5}`)
	shop.Backend().Do(http.MethodDelete, "/v1/users/bo", nil)
	shop.PayPal.Advance(time.Minute)

	others := func() int {
		return shop.PayPal.Calls() - shop.PayPal.CallsTo(paypalemu.OpSearch) - shop.PayPal.CallsTo(paypalemu.OpListDisputes)
	}
	before := others()
	report := wantReconciled(shop.Shop, server.NewReconciliation{})
	if calls := others() - before; calls != 0 {
		t.Errorf("the run made %d calls about single orders", calls)
	}
	checked := reconcile.Checked{Transactions: 3, OtherShops: 1, Orders: 4, Entries: 7, Accounts: 4, Coupons: 2, Referrers: 1}
	if diff := cmp.Diff(checked, report.Checked); diff != "" {
		t.Error(diff)
	}
	roll := &reconcile.CreditRoll{Sold: 200, Given: 133, Spent: 7, TakenBack: 30, WrittenOff: 70, Closing: 226}
	if diff := cmp.Diff(roll, report.Credits); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(report, tilltest.As[server.Reconciliation](shop.Admin().Get("/v1/admin/reconciliations/"+report.ID))); diff != "" {
		t.Errorf("the stored report differs: %s", diff)
	}
}

func TestLiveTrafficGivesNoFindings(t *testing.T) {
	shop := newReconciledShop(t)
	shop.Subscribe()
	shop.App.Reconcile.Grace = time.Minute // Webhooks are slow on a busy machine.
	shop.AddCoupon(`{"code": "all", "percent_off": 10, "max_uses": 1000, "combines_with_referral": true}`)
	var buyers sync.WaitGroup
	for worker := range 4 {
		buyers.Go(func() {
			for i := range 12 {
				user := fmt.Sprint("live", worker, "-", i)
				id := shop.Buyer(user).Buy("starter", "all", "ref-rui")
				shop.Backend().Key(id).Post("/v1/users/"+user+"/spends", `{"credits": 3}`)
				if i%3 == 0 {
					_, err := shop.PayPal.Refund(id, "2.00")
					shop.Must(err)
				}
			}
		})
	}
	quiet := make(chan struct{})
	go func() { buyers.Wait(); close(quiet) }()
	defer buyers.Wait()
	for run, last := 0, false; !last; run++ {
		select {
		case <-quiet:
			last = true
		default:
		}
		report, err := shop.App.Reconcile.Run(t.Context(), reconcile.Options{Full: run%2 == 0})
		if err != nil || report.Status != reconcile.Consistent {
			t.Fatalf("run %d gave %+v, %v", run, report, err)
		}
	}
}

func TestPaymentInsidePayPalsDelayIsNotYetKnown(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{SearchDelay: 8 * time.Hour}))
	report := wantReconciled(shop.Shop, server.NewReconciliation{})
	if report.NotYetKnown != 2 || report.Totals[0].Status != "not_yet_known" || proofOfOrder(shop.Shop, shop.ana).Proven {
		t.Errorf("inside the delay, %d orders are not yet known and the totals are %+v", report.NotYetKnown, report.Totals)
	}
	shop.PayPal.Advance(9 * time.Hour)
	if report = wantReconciled(shop.Shop, server.NewReconciliation{}); report.NotYetKnown != 0 || !proofOfOrder(shop.Shop, shop.ana).Proven {
		t.Errorf("after the delay, %d orders are not yet known", report.NotYetKnown)
	}
}

func TestRunChecksOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.PayPal.Advance(24 * time.Hour)
	wantReconciled(shop.Shop, server.NewReconciliation{})
	shop.Buyer("bo").Buy("pro")
	shop.PayPal.Advance(24 * time.Hour)
	report := wantReconciled(shop.Shop, server.NewReconciliation{})
	if diff := cmp.Diff(reconcile.Checked{Transactions: 1, Orders: 1, Entries: 1, Accounts: 1}, report.Checked); diff != "" {
		t.Error(diff)
	}
	if report = wantReconciled(shop.Shop, server.NewReconciliation{Full: true}); report.Checked.Orders != 3 {
		t.Errorf("a full run checked %d orders, want 3", report.Checked.Orders)
	}
}

func TestReconciliationSpansWindowsAndSplitsLargeOnes(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{SearchLimit: 2, SearchZone: "+0000"}))
	for range 3 {
		for range 3 {
			shop.Buyer("ana").Buy("starter")
			shop.PayPal.Advance(time.Hour)
		}
		shop.PayPal.Advance(40 * 24 * time.Hour)
	}
	report := wantReconciled(shop, server.NewReconciliation{})
	if report.Checked.Transactions != 9 || len(report.Totals[0].Date) != len("2030-01") {
		t.Errorf("the run saw %d transactions, want 9, and has the totals %+v, want months", report.Checked.Transactions, report.Totals)
	}
}

func proofOfOrder(shop *tilltest.Shop, id string) reconcile.Proof {
	shop.T.Helper()
	return tilltest.As[reconcile.Proof](shop.Admin().Get("/v1/admin/orders/" + id + "/proof"))
}
