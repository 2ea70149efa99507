package e2e_test

import (
	"net/http"
	"testing"
)

func TestPlainCaptureMakesFewCalls(t *testing.T) {
	shop := storyShop(t)
	ana := shop.Buyer("ana")
	id := ana.Approved("starter")
	for _, most := range []struct {
		name      string
		firestore int64
		payPal    int
	}{{"the capture", 3, 1}, {"a repeat", 1, 0}} {
		firestore, payPal := shop.Tap.Counts(), shop.PayPal.Calls()
		ana.Capture(id).Want(http.StatusOK)
		if firestore, payPal = shop.Tap.Counts().Sub(firestore), shop.PayPal.Calls()-payPal; firestore.Calls > most.firestore || payPal != most.payPal {
			t.Errorf("%s made %d calls to Firestore and %d to PayPal, want at most %d and %d", most.name, firestore.Calls, payPal, most.firestore, most.payPal)
		}
	}
	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)
}

func TestPlainOrderCostsFewReadsAndWrites(t *testing.T) {
	shop := storyShop(t)
	for name, key := range map[string]string{"ana": "", "bea": "a key"} {
		before := shop.Tap.Counts()
		id := shop.Buyer(name).Key(key).Buy("starter")
		cost := shop.Tap.Counts().Sub(before)
		t.Logf("with Idempotency-Key %q: %+v", key, cost)
		if cost.Reads > 7 || cost.Writes > 7 {
			t.Errorf("the order cost %d reads and %d writes, want at most 7 of each", cost.Reads, cost.Writes)
		}
		shop.WantBalance(name, 100)
		wantAtPayPal(shop, id, starterPrice, 0)
	}
}
