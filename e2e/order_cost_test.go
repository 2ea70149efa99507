package e2e_test

import (
	"net/http"
	"sync/atomic"
	"testing"
)

func TestPlainCaptureMakesFewCalls(t *testing.T) {
	shop := storyShop(t)
	// The order is made elsewhere, so that this server remembers nothing of it.
	ana := shop.Buyer("ana")
	id := ana.At(shop.AddInstance()).Approved("starter")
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
		other := shop.AddInstance()
		before, otherBefore := shop.Tap.Counts(), other.Tap.Counts()
		id := shop.Buyer(name).Key(key).Approved("starter")
		shop.Buyer(name).At(other).Capture(id).Want(http.StatusOK)
		creation, capture := shop.Tap.Counts().Sub(before), other.Tap.Counts().Sub(otherBefore)
		t.Logf("with Idempotency-Key %q: creation %+v, capture %+v", key, creation, capture)
		if reads, writes := creation.Reads+capture.Reads, creation.Writes+capture.Writes; reads > 7 || writes > 7 {
			t.Errorf("the order cost %d reads and %d writes, want at most 7 of each", reads, writes)
		}
		shop.WantBalance(name, 100)
		wantAtPayPal(shop, id, starterPrice, 0)
	}
}

func TestSoldOutRefusalDoesNotContendForTheCoupon(t *testing.T) {
	shop := storyShop(t)
	late := shop.Buyer("bea").Approved("starter", "TEN")
	shop.Buyer("ana").Buy("starter", "TEN")
	other := shop.AddInstance()
	var edited atomic.Bool
	other.Tap.Intercept(func(method string, done bool) {
		if method == "Commit" && !done && !edited.Swap(true) {
			shop.Admin().Do(http.MethodPatch, "/v1/admin/coupons/TEN", `{"percent_off": 11}`).Want(http.StatusOK)
		}
	})
	before := other.Tap.Counts()

	shop.Buyer("bea").At(other).Capture(late).WantCode("coupon_exhausted")

	if used := other.Tap.Counts().Sub(before); used.Writes != 1 || used.Conflicts != 0 {
		t.Errorf("while the coupon was being written, the refusal cost %+v, want one write and no conflict", used)
	}
	wantAtPayPal(shop, late, 0, 0)
}
