// Package e2e_test drives whole shops through HTTP, on the real clients and the emulators.
package e2e_test

import (
	"os"
	"testing"

	"github.com/till/till/tilltest"
)

func TestMain(m *testing.M) {
	tilltest.Main(m)
	_ = os.RemoveAll(binaryDir)
}

func TestPurchaseWithCouponAndReferral(t *testing.T) {
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "launch", "percent_off": 20, "max_uses": 10, "combines_with_referral": true}`)
	shop.Buyer("rui")
	id := shop.Buyer("ana").Buy("starter", " Launch ", "ref-rui")
	if total := shop.Inspect(id).Total; total != "7.19" {
		t.Errorf("the total is %s, want 9.99 less 20%% and then 10%%", total)
	}
	shop.WantCharges(id, 1)
	shop.WantBalance("ana", 110)
	shop.WantBalance("rui", 20)
	shop.WantUses("LAUNCH", 1)

	shop.Admin().Key("k").Post("/v1/admin/orders/"+id+"/refunds", nil).Want(200)
	shop.Sweep()
	shop.WantStatus(id, "refunded")
	shop.WantBalance("ana", 0)
	shop.WantBalance("rui", 0)
}
