package e2e_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/checkout"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func resolveSoleFinding(shop *tilltest.Shop, report server.Reconciliation, kind reconcile.Kind) {
	shop.T.Helper()
	if len(report.Findings) != 1 || report.Findings[0].Kind != kind || report.Status != reconcile.Differences {
		shop.T.Fatalf("the run is %s (%s) with %+v, want one %s", report.Status, report.Error, report.Findings, kind)
	}
	shop.Admin().Post("/v1/admin/findings/"+report.Findings[0].ID+"/resolve", server.Resolution{Note: "done by hand"}).Want(http.StatusOK)
}

func TestResolvedFindingIsNotRepairedAsWell(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	passToShopHour(shop.Shop, 6)
	shop.must(shop.PayPal.Refund(shop.ana, ""))
	shop.PayPal.Advance(time.Hour)
	resolveSoleFinding(shop.Shop, runReconciliation(shop.Shop, server.NewReconciliation{}), reconcile.ReturnOnlyAtPayPal)
	wantReconciled(shop.Shop, server.NewReconciliation{Full: true, Repair: true})
	shop.WantBalance("ana", 103)
}

func TestResolvingAnOpenDisputeDoesNotHideItsLoss(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	dispute, err := shop.PayPal.OpenDispute(shop.ana, "")
	shop.Must(err)
	shop.PayPal.Advance(time.Hour)
	resolveSoleFinding(shop.Shop, runReconciliation(shop.Shop, server.NewReconciliation{}), reconcile.ReturnOnlyAtPayPal)
	shop.Must(shop.PayPal.ResolveDispute(dispute, true))
	shop.PayPal.Advance(time.Hour)
	runReconciliation(shop.Shop, server.NewReconciliation{Repair: true})
	shop.WantBalance("ana", -7)
}

func TestPendingMoneyShowsInTheMonthsClose(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	passToShopHour(shop, 12)
	date := shop.PayPal.Now().UTC().Format(time.DateOnly)
	id := approvedAs(shop, "ana", paypalemu.Pends)
	shop.Buyer("ana").Capture(id).Want(http.StatusAccepted)
	wantClose := func(status, row string) {
		t.Helper()
		shop.PayPal.Advance(24 * time.Hour)
		if totals := runReconciliation(shop, server.NewReconciliation{From: date, To: date, Repair: true}).Totals; len(totals) != 1 || totals[0].Status != status {
			t.Errorf("the totals are %+v, want one day that is %s", totals, status)
		}
		if diff := cmp.Diff([]string{"type gross net pending", row}, exportedOrders(shop, date, date, 2, 10, 13, 17)); diff != "" {
			t.Error(diff)
		}
	}
	wantClose("not_yet_known", "payment 0.00 0.00 9.99")
	shop.Must(shop.PayPal.CompletePending(id))
	wantClose("ties", "payment 9.99 9.15 ")
}

func TestPendingRefundDoesNotLeaveAnOrderUnproven(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.PayPal.PendNextRefund()
	shop.Admin().Key("p").Post("/v1/admin/orders/"+shop.ana+"/refunds", nil)
	shop.PayPal.Advance(2 * reconcile.DefaultDeadline)
	if report := wantReconciled(shop.Shop, server.NewReconciliation{}); report.NotYetKnown != 1 {
		t.Errorf("%d orders are not yet known, want the one with the refund", report.NotYetKnown)
	}
}

func TestExportReturnsNoMoreThanWasPaid(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.editOrder(shop.bo, func(o *checkout.Order) {
		o.Returns = append(o.Returns, checkout.Return{ID: "PP-D-1", Kind: checkout.Dispute, Status: checkout.Completed, Amount: 999, At: shop.PayPal.Now().Add(time.Second)})
	})
	if rows := exportedOrders(shop.Shop, "", "", 2, 10); !slices.Contains(rows, "chargeback -6.99") {
		t.Errorf("after a refund of 3.00 out of 9.99, the export is %q", rows)
	}
}

func TestDayThatDoesNotTieIsAFinding(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.PayPal.Advance(48 * time.Hour)
	full := server.NewReconciliation{Full: true}
	wrongFee := func() (undo func()) { return shop.editOrder(shop.bo, func(o *checkout.Order) { o.Returns[0].Fee++ }) }
	undo := wrongFee()
	runReconciliation(shop.Shop, full)
	runReconciliation(shop.Shop, server.NewReconciliation{})
	wantOpenFindings(shop.Shop, reconcile.TotalsDiffer)
	undo()
	wantReconciled(shop.Shop, full)

	wrongFee()
	resolveSoleFinding(shop.Shop, runReconciliation(shop.Shop, full), reconcile.TotalsDiffer)
	wantReconciled(shop.Shop, full)
}

func TestDisputeThatPayPalWillNotShowDoesNotStopTheRun(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	other, err := shop.PayPal.ForeignPayment("5.00", "USD", "", "another-shop-1")
	shop.Must(err)
	shop.must(shop.PayPal.OpenDispute(other, ""))
	shop.PayPal.FailNext(paypalemu.OpGetDispute, paypalemu.Forbidden)
	if report := runReconciliation(shop.Shop, server.NewReconciliation{}); report.Checked.Orders != 2 {
		t.Errorf("the report is %+v", report)
	}
	wantOpenFindings(shop.Shop, reconcile.DisputeUnreadable)

	shop.PayPal.FailNext(paypalemu.OpGetCapture, paypalemu.Forbidden)
	wantReconciled(shop.Shop, server.NewReconciliation{})
}

func TestPartOfADayDoesNotPassForTheWhole(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	passToShopHour(shop, 6)
	shop.Buyer("ana").Buy("starter")
	passToShopHour(shop, 18)
	wantReconciled(shop, server.NewReconciliation{})
	shop.Buyer("ana").Buy("starter")
	passToShopHour(shop, 6)
	shop.Buyer("ana").Buy("pro")
	shop.PayPal.Advance(time.Minute)
	if totals := wantReconciled(shop, server.NewReconciliation{}).Totals; len(totals) != 2 || totals[0].Status != "partial" || totals[1].Status != "ties" {
		t.Errorf("the totals are %+v, want a partial day and a whole one", totals)
	}
}

func TestOwnDisputeThatPayPalWillNotShowDoesNotStopTheRun(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	dispute, err := shop.PayPal.OpenDispute(shop.ana, "")
	shop.Must(errors.Join(err, shop.App.Checkout.FollowDispute(t.Context(), dispute, checkout.ByReconcile)))
	shop.PayPal.Advance(time.Hour)
	for range 6 {
		shop.PayPal.FailNext(paypalemu.OpGetDispute, paypalemu.Forbidden)
	}
	if report := runReconciliation(shop.Shop, server.NewReconciliation{Full: true}); report.Checked.Orders != 2 || report.NotYetKnown != 1 {
		t.Errorf("the report is %+v", report)
	}
	wantOpenFindings(shop.Shop, reconcile.DisputeUnreadable)
}

func TestChargebackResolvedUnderEitherFindingIsNotRepaired(t *testing.T) {
	t.Parallel()
	for resolved := range 2 {
		shop := newReconciledShop(t)
		dispute, err := shop.PayPal.OpenDispute(shop.ana, "")
		shop.Must(errors.Join(err, shop.PayPal.ResolveDispute(dispute, true)))
		shop.must(shop.PayPal.Reverse(shop.ana, ""))
		shop.PayPal.Advance(time.Hour)
		found := runReconciliation(shop.Shop, server.NewReconciliation{}).Findings
		if len(found) != 2 {
			t.Fatalf("the findings are %+v, want one for the dispute and one for the money", found)
		}
		shop.Admin().Post("/v1/admin/findings/"+found[resolved].ID+"/resolve", server.Resolution{Note: "done by hand"}).Want(http.StatusOK)
		runReconciliation(shop.Shop, server.NewReconciliation{Full: true, Repair: true})
		shop.WantBalance("ana", 103)
	}
}

func TestImpossibleQuantityIsAFinding(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.editOrder(shop.bo, func(o *checkout.Order) { o.Terms.Quantity, o.Terms.UnitPrice = -1, -o.Terms.UnitPrice })
	runReconciliation(shop.Shop, server.NewReconciliation{Full: true})
	wantOpenFindings(shop.Shop, reconcile.OrderInconsistent)
}

func TestMissedReversalBesideAChargebackReportedTwiceIsRepaired(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	id, till := shop.Buyer("ana").Buy("starter"), shop.App.Checkout
	_, missedErr := shop.PayPal.Reverse(id, "1.00")
	dispute, err := shop.PayPal.OpenDispute(id, "4.00")
	shop.Must(errors.Join(missedErr, err, shop.PayPal.ResolveDispute(dispute, true)))
	reversal, err := shop.PayPal.Reverse(id, "4.00")
	shop.Must(errors.Join(err, till.FollowDispute(t.Context(), dispute, checkout.ByWebhook), till.FollowReturn(t.Context(), reversal, checkout.Reversal, checkout.ByWebhook)))
	shop.PayPal.Advance(48 * time.Hour)

	runReconciliation(shop, server.NewReconciliation{Repair: true})

	shop.WantBalance("ana", 50)
	wantReconciled(shop, server.NewReconciliation{Full: true})
}
