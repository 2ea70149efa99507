package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// documentsMentioning searches the IDs and contents of every collection, past Till's own store.
func documentsMentioning(shop *tilltest.Shop, text string) (paths []string) {
	for _, document := range rawDocuments(shop) {
		if strings.Contains(fmt.Sprint(document.Ref.ID, document.Data()), text) {
			paths = append(paths, document.Ref.Parent.ID+"/"+document.Ref.ID)
		}
	}
	return paths
}

var privateNote = server.Note{Reference: "private reference", Description: "private description"}

func orderWithPrivateNote(shop *tilltest.Shop, key string, codes ...string) tilltest.Reply {
	return shop.Buyer("ana").Key(key).Post("/v1/orders", server.NewOrder{Basket: tilltest.Basket("starter", codes...), Note: privateNote})
}

func TestDeletedUserLeavesBalancedBooksAndNoFreeText(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Subscribe()
	shop.PayPal.HoldWebhooks()
	shop.Buyer("rui")
	backend := shop.Backend()
	paid := tilltest.As[server.Order](orderWithPrivateNote(shop, "private key 1", "REF-rui")).ID
	shop.Must(shop.PayPal.Approve(paid, paypalemu.Approval{PayerID: "ANASPAYER"}))
	shop.Buyer("ana").Capture(paid).Want(http.StatusOK)
	unpaid := tilltest.As[server.Order](orderWithPrivateNote(shop, "private key 2")).ID
	backend.Key("private key 3").Post("/v1/users/ana/spends", server.NewSpend{Items: numberedItems("private item", 0, 10), Scope: "private", Note: privateNote}).Want(http.StatusOK)
	backend.Post("/v1/users/ana/grants", server.NewGrant{Credits: 7, Reason: "private reason", Reference: "private"}).Want(http.StatusOK)
	shop.Admin().Key("private key 4").Post("/v1/admin/users/ana/adjustments", `{"credits": 3, "reason": "private"}`).Want(http.StatusOK)
	hold := func() string {
		return "/v1/users/ana/holds/" + tilltest.As[server.Hold](backend.Post("/v1/users/ana/holds", server.NewHold{Credits: 5, Note: privateNote})).ID
	}
	backend.Post(hold()+"/settle", nil).Want(http.StatusOK)
	open := hold()
	if found := documentsMentioning(shop, "private"); len(found) != 9 {
		t.Fatalf("before the deletion the free text is in %v, want 2 orders, 2 holds and 5 entries", found)
	}

	for range 2 {
		if got := tilltest.As[server.Account](backend.Do(http.MethodDelete, "/v1/users/ana", nil)); !got.Deleted || got.Balance != 0 || got.Held != 0 {
			t.Errorf("the deleted account is %+v", got)
		}
	}
	shop.WantStatus(unpaid, "failed")
	backend.Post(open+"/settle", nil).WantCode("hold_closed")
	backend.Key("a").Post("/v1/users/ana/spends", `{"credits": 1}`).WantCode("account_deleted")
	backend.Post("/v1/users/ana/holds", `{"credits": 1}`).WantCode("account_deleted")
	backend.Post("/v1/users/ana/grants", `{"credits": 1, "reason": "private", "reference": "b"}`).WantCode("account_deleted")
	shop.Admin().Key("c").Post("/v1/admin/users/ana/adjustments", `{"credits": 1, "reason": "private"}`).WantCode("account_deleted")
	orderWithPrivateNote(shop, "d").WantCode("account_deleted")
	backend.Post("/v1/users/ana/grants/private/reverse", `{"reason": "private"}`).Want(http.StatusOK)

	_, err := shop.PayPal.Reverse(paid, "")
	shop.Must(err)
	shop.Must(shop.PayPal.FlushWebhooks(paypalemu.Delivery{}))
	shop.WantStatus(paid, "refunded")
	shop.WantBalance("rui", 0)
	var got []string
	for _, entry := range auditedLedgerOf(shop, "ana") {
		got = append(got, fmt.Sprint(entry.Kind, " ", entry.Credits, " ", entry.Balance))
	}
	if diff := cmp.Diff([]string{
		"write_off 110 0", "take_back -110 -110", "write_off 7 0", "grant_reversal -7 -7", "write_off -105 0",
		"spend -5 105", "adjustment 3 110", "grant 7 107", "spend -10 100", "purchase 110 110",
	}, got); diff != "" {
		t.Errorf("the ledger (-want +got):\n%s", diff)
	}
	if found := append(documentsMentioning(shop, "private"), documentsMentioning(shop, "ANASPAYER")...); len(found) > 0 {
		t.Errorf("personal text is left in %v", found)
	}
	shop.Buyer("ana-again").Capture(approvedByPayer(shop, "ana-again", "ANASPAYER", "REF-rui")).WantCode("referral_not_first_order")
}

func TestDeletedReferrerEarnsNoMore(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, twoTierProgramme+"  rewarded_orders: all\n")
	shop.Buyer("rui")
	shop.Buyer("ana").Buy("starter", "REF-rui")
	quoted := shop.Buyer("ben").Approved("starter", "REF-rui")
	shop.Backend().Do(http.MethodDelete, "/v1/users/rui", nil).Want(http.StatusOK)

	shop.Buyer("ana").Buy("starter")
	shop.Buyer("ben").Capture(quoted).WantCode("referral_unknown")
	shop.WantCharges(quoted, 0)
	shop.Buyer("cai").Post("/v1/quotes", tilltest.Basket("starter", "REF-rui")).WantCode("referral_unknown")
	if ledger := auditedLedgerOf(shop, "rui"); len(ledger) != 2 {
		t.Errorf("got %+v, want one reward and its write-off", ledger)
	}
}

func TestPaymentThatArrivesAfterADeletionIsRefunded(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "ONE", "percent_off": 10, "max_uses": 1}`)
	id := shop.Buyer("ana").Order("starter", "ONE")
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{Outcome: paypalemu.Pends}))
	shop.Buyer("ana").Capture(id).Want(http.StatusAccepted)
	shop.Backend().Do(http.MethodDelete, "/v1/users/ana", nil).Want(http.StatusOK)
	shop.Must(shop.PayPal.CompletePending(id))
	shop.Sweep()
	shop.WantStatus(id, "refunded")
	shop.WantUses("ONE", 0)
	if payment := shop.PayPal.Payment(id); payment.Refunded != 899 {
		t.Errorf("PayPal refunded %d, want 899", payment.Refunded)
	}
}

func TestOrderMadeDuringADeletionLeavesNoFreeText(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) {
		if op == paypalemu.OpCreate && done {
			shop.Backend().Do(http.MethodDelete, "/v1/users/ana", nil)
		}
	})
	orderWithPrivateNote(shop, "a").WantCode("account_deleted")
	if found := documentsMentioning(shop, "private"); len(found) > 0 {
		t.Errorf("free text is left in %v", found)
	}
}
