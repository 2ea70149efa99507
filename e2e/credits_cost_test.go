package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/credits"
	"github.com/till/till/tilltest"
)

// ledgerCost is the Firestore reads of one spend, and of one ledger page of five rows.
type ledgerCost struct{ spend, page int64 }

// fillLedger gives a new user that many entries.
func fillLedger(shop *tilltest.Shop, userID string, entries int) {
	var grants errgroup.Group
	grants.SetLimit(400)
	for i := range entries {
		grants.Go(func() error {
			_, err := shop.App.Credits.Grant(shop.T.Context(), userID, 1_000_000, false, credits.Note{Reference: fmt.Sprint(i)})
			return err
		})
	}
	shop.Must(grants.Wait())
}

func measureLedgerCost(shop *tilltest.Shop, userID, key string) ledgerCost {
	fresh := shop.AddInstance() // It has seen no document that could spare it a read.
	start := fresh.Tap.Counts()
	shop.Backend().At(fresh).Key(key).Post(tilltest.UserPath(userID)+"/spends", `{"credits": 1}`).Want(http.StatusOK)
	spent := fresh.Tap.Counts()
	shop.Backend().At(fresh).Get(tilltest.UserPath(userID) + "/ledger?limit=5").Want(http.StatusOK)
	return ledgerCost{spent.Sub(start).Reads, fresh.Tap.Counts().Sub(spent).Reads}
}

func TestSpendAndLedgerPageCostTheSameOnALongLedger(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	for userID, entries := range map[string]int{"short": 10, "long": 1000} {
		fillLedger(shop, userID, entries)
		if got, want := measureLedgerCost(shop, userID, userID), (ledgerCost{spend: 2, page: 6}); got != want {
			t.Errorf("at %d entries the reads are %+v, want %+v", entries, got, want)
		}
	}
}

func BenchmarkSpendAndLedgerPage(b *testing.B) {
	for _, entries := range []int{10, 100_000} {
		b.Run(fmt.Sprint(entries, " entries"), func(b *testing.B) {
			shop := tilltest.NewShop(b, tilltest.Config)
			fillLedger(shop, "ana", entries)
			var most ledgerCost
			for i := 0; b.Loop(); i++ {
				cost := measureLedgerCost(shop, "ana", fmt.Sprint(i))
				most = ledgerCost{max(most.spend, cost.spend), max(most.page, cost.page)}
			}
			b.ReportMetric(float64(most.spend), "reads/spend")
			b.ReportMetric(float64(most.page), "reads/page")
		})
	}
}
