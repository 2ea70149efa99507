package e2e_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func storedReconciliations(shop *tilltest.Shop) []server.Reconciliation {
	shop.T.Helper()
	return tilltest.As[server.List[server.Reconciliation]](shop.Admin().Get("/v1/admin/reconciliations")).Data
}

// shopDueForDailyRun has a refund of Ana's order whose webhook never came. It is 2 a.m. there.
func shopDueForDailyRun(t *testing.T) reconciledShop {
	shop := newReconciledShop(t)
	shop.Sweep()
	shop.must(shop.PayPal.Refund(shop.ana, ""))
	now := shop.PayPal.Now()
	shop.PayPal.Advance(now.Truncate(24 * time.Hour).Add(50 * time.Hour).Sub(now))
	return shop
}

func TestSweepsRunOneRepairingReconciliationADay(t *testing.T) {
	t.Parallel()
	shop := shopDueForDailyRun(t)
	instances := []*tilltest.Instance{shop.Instance, shop.AddInstance(), shop.AddInstance()}
	for day := 1; day <= 2; day++ {
		var sweeps sync.WaitGroup
		for _, instance := range instances {
			sweeps.Go(func() { shop.Admin().At(instance).Post("/v1/admin/sweep", nil) })
		}
		sweeps.Wait()
		shop.Admin().Post("/v1/admin/daily-reconciliation", nil).Want(http.StatusOK)
		reports := storedReconciliations(shop.Shop)
		if len(reports) != day || reports[0].Status != reconcile.Consistent || reports[day-1].Repaired != 1 || reports[0].Full {
			t.Fatalf("on day %d the reports are %+v", day, reports)
		}
		shop.PayPal.Advance(24 * time.Hour)
	}
	shop.WantBalance("ana", -7)
}

func TestDailyRunGoesOnAfterACrash(t *testing.T) {
	t.Parallel()
	shop := shopDueForDailyRun(t)
	doomed := shop.AddInstance()
	shop.PayPal.Intercept(func(op paypalemu.Op, _ string, _ bool) {
		if op == paypalemu.OpListDisputes {
			doomed.Stop()
		}
	})
	shop.Admin().At(doomed).Post("/v1/admin/daily-reconciliation", nil)
	shop.PayPal.Intercept(nil)
	searches := shop.PayPal.CallsTo(paypalemu.OpSearch)
	shop.Admin().Post("/v1/admin/daily-reconciliation", nil).Want(http.StatusAccepted)

	shop.PayPal.Advance(2 * time.Minute)
	shop.Sweep()
	report := storedReconciliations(shop.Shop)[0]
	if report.Status != reconcile.Consistent || report.Checked.Transactions != 4 || shop.PayPal.CallsTo(paypalemu.OpSearch) != searches {
		t.Errorf("the run did not go on from where it was: %+v", report)
	}
	shop.WantBalance("ana", -7)
}

func TestDailyRunWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	shop := shopDueForDailyRun(t)
	shop.PayPal.SetDown(true)
	shop.Sweep()
	if report := storedReconciliations(shop.Shop)[0]; report.Status != reconcile.Running || !strings.Contains(report.Error, "503") {
		t.Errorf("during the outage the report is %+v", report)
	}
	shop.PayPal.SetDown(false)
	shop.PayPal.Advance(11 * time.Minute)
	shop.Sweep()
	if report := storedReconciliations(shop.Shop)[0]; report.Status != reconcile.Consistent || report.Error != "" {
		t.Errorf("after the outage the report is %+v", report)
	}
}

func TestRunThatOutlastsItsTurnGivesTheSameReport(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.PayPal.Advance(time.Minute)
	whole := wantReconciled(shop.Shop, server.NewReconciliation{})
	shop.Tap.SetLatency(10 * time.Millisecond)
	begun, err := shop.App.Reconcile.RunFor(t.Context(), reconcile.Options{Full: true}, 300*time.Millisecond)
	shop.Tap.SetLatency(0)
	if err != nil || begun.Status != reconcile.Running {
		t.Fatalf("the first turn ended %s, with the error %v", begun.Status, err)
	}
	shop.Sweep()
	resumed, err := shop.App.Reconcile.Report(t.Context(), begun.ID)
	shop.Must(err)
	if diff := cmp.Diff([]any{whole.Status, whole.Totals, whole.Credits}, []any{resumed.Status, resumed.Totals, resumed.Credits}); diff != "" {
		t.Error(diff)
	}
}

func TestBooksAreCheckedEvenIfPayPalRefusesTheSearch(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	shop.PayPal.FailNext(paypalemu.OpSearch, paypalemu.Forbidden)
	report := runReconciliation(shop.Shop, server.NewReconciliation{})
	if report.Status != reconcile.Failed || !strings.Contains(report.Error, "turn on Transaction Search") || report.Checked.Orders != 2 || report.Open != 0 {
		t.Errorf("the report is %+v", report)
	}
	if next := wantReconciled(shop.Shop, server.NewReconciliation{}); next.Checked.Transactions != 3 {
		t.Errorf("the next run saw %d transactions, want all 3", next.Checked.Transactions)
	}
}
