package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/till/till/emulator/authemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func TestOneKeyCreatesOneOrder(t *testing.T) {
	shop := storyShop(t)
	servers := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	ana := shop.Buyer("ana").Key("k")
	ids := sideBySide(10, 10, func(i int) string { return ana.At(servers[i%2]).Order("starter", "TEN") })
	id := ana.Buy("starter", "TEN")

	// The coupon has run out, but a repeat still gets its order.
	calls := shop.PayPal.Calls()
	for _, repeat := range append(ids, ana.Order("starter", "TEN")) {
		if repeat != id {
			t.Errorf("a repeat gave order %s, want %s", repeat, id)
		}
	}
	ana.Post("/v1/orders", tilltest.Basket("pro")).WantCode("idempotency_key_reused")
	if more := shop.PayPal.Calls() - calls; more != 0 {
		t.Errorf("repeats made %d calls to PayPal", more)
	}
	if shop.Buyer("bea").Key("k").Order("starter") == id {
		t.Error("another buyer's key gave the same order")
	}
	if orders := tilltest.As[server.List[server.Order]](ana.Get("/v1/orders")).Data; len(orders) != 1 {
		t.Errorf("the buyer has %d orders, want one", len(orders))
	}
	shop.WantBalance("ana", 100)
	wantChargesInAll(shop, 1)
}

func TestKeyCanBeTriedAgainAfterAFailure(t *testing.T) {
	shop := storyShop(t)
	ana := shop.Buyer("ana").Key("k")
	shop.PayPal.FailNext(paypalemu.OpCreate, paypalemu.LoseReply)
	ana.Post("/v1/orders", tilltest.Basket("starter")).WantCode("paypal_unavailable")
	ana.Buy("starter")
	shop.WantBalance("ana", 100)
	wantChargesInAll(shop, 1)
}

func TestBadOrderInputIsRefusedWithNothingWritten(t *testing.T) {
	shop := storyShop(t)
	ana, beas := shop.Buyer("ana"), shop.Buyer("bea").Approved("starter")
	writes, calls := shop.Tap.Counts().Writes, shop.PayPal.Calls()
	refuse := func(reply tilltest.Reply, code, cause string) {
		t.Helper()
		if problem := reply.Problem(); reply.Status/100 != 4 || problem.Code != code || !strings.Contains(problem.Detail, cause) {
			t.Errorf("got %d %s, want a 4xx with %s that names %q", reply.Status, reply.Body, code, cause)
		}
	}

	for i, bad := range []struct{ fields, code, cause string }{
		{`"quantity": -1`, "invalid_request", "quantity"},
		{`"quantity": 0`, "invalid_request", "quantity"},
		{`"quantity": 1.5`, "invalid_request", "quantity"},
		{`"quantity": 101`, "invalid_request", "quantity"},
		{`"quantity": 1e30`, "invalid_request", "quantity"},
		{`"quantity": "2"`, "invalid_request", "quantity"},
		{`"total": "0.01"`, "invalid_request", "total"},
		{`"codes": ["../accounts/ana"]`, "code_malformed", "letters, digits"},
		{`"codes": ["__name__"]`, "code_malformed", "letters, digits"},
		{`"codes": ["` + strings.Repeat("A", 2000) + `"]`, "invalid_request", "255"},
		{`"codes": ["REF-"]`, "referral_unknown", "referral"},
		{`"codes": ["REF-../rui"]`, "referral_unknown", "referral"},
		{`"codes": ["TEN", "TEN"]`, "too_many_codes", "one coupon"},
	} {
		buyer := shop.Buyer(fmt.Sprint("buyer", i))
		for _, path := range []string{"/v1/quotes", "/v1/orders"} {
			refuse(buyer.Post(path, `{"pack": "starter", "currency": "USD", `+bad.fields+`}`), bad.code, bad.cause)
		}
	}
	refuse(ana.Post("/v1/orders", tilltest.Basket("../starter")), "pack_unknown", "pack")
	refuse(ana.Post("/v1/orders", server.Basket{Pack: "pro", Currency: "EUR"}), "currency_not_offered", "currency")

	for _, id := range []string{"..", "../" + beas, beas + "/capture", beas + "?a=b", strings.ToLower(beas), "__name__", strings.Repeat("A", 37)} {
		refuse(ana.Capture(url.PathEscape(id)), "order_id_malformed", "order ID")
	}
	refuse(ana.Capture(beas), "order_unknown", "no such order")
	refuse(ana.Get("/v1/orders/"+beas), "order_unknown", "no such order")

	bea, otherProject := authemu.User{ID: "bea"}, shop.Firebase.Users("demo-other")
	refuse(shop.Anyone().Capture(beas), "unauthenticated", "sign in")
	refuse(shop.Bearer(shop.Users.Token(bea, time.Now().Add(-time.Hour))).Capture(beas), "token_expired", "expired")
	refuse(shop.Bearer(otherProject.Token(bea, time.Now().Add(time.Hour))).Capture(beas), "unauthenticated", "sign in")

	if writes, calls = shop.Tap.Counts().Writes-writes, shop.PayPal.Calls()-calls; writes != 0 || calls != 0 {
		t.Errorf("bad input caused %d writes and %d calls to PayPal", writes, calls)
	}
	shop.WantBalance("bea", 0)
	wantChargesInAll(shop, 0)
}

func TestAnyFirebaseUserIDCanBuyAndRefer(t *testing.T) {
	shop := storyShop(t)
	users := []string{"a/b", "a%2Fb", "../accounts/rui", "..", ".", "__id__", "ユーザー", "a.b c", "Rui", strings.Repeat("é", 64)}
	referrer := "rui"
	for _, user := range users {
		shop.Buyer(user).Buy("starter", "REF-"+referrer)
		referrer = user
	}
	shop.Buyer("last").Buy("starter", "REF-"+referrer)

	for _, user := range users {
		if me := tilltest.As[server.Account](shop.Buyer(user).Get("/v1/me")); me.Balance != 130 {
			t.Errorf("%q has %d credits, want 110 for buying and 20 for referring", user, me.Balance)
		}
	}
	shop.WantBalance("rui", 20)
	wantChargesInAll(shop, len(users)+1)
}

func TestFullDiscountGivesOnePackWithoutPayPal(t *testing.T) {
	shop := storyShop(t)
	shop.AddCoupon(`{"code": "GIFT", "percent_off": 100, "max_uses": 5, "combines_with_referral": true}`)
	ana, gift := shop.Buyer("ana"), tilltest.Basket("starter", "GIFT", "REF-rui")

	hundred := gift
	hundred.Quantity, hundred.Codes = 100, []string{"GIFT"}
	if quote := tilltest.As[server.Quote](ana.Post("/v1/quotes", hundred)); quote.Total != "989.01" {
		t.Errorf("100 packs cost %s, want the price of 99", quote.Total)
	}
	shop.SignIn(authemu.User{ID: "new", Email: "new@example.com", Unverified: true}).Post("/v1/orders", gift).WantCode("account_not_verified")
	shop.SignIn(authemu.User{ID: "guest", Anonymous: true}).Post("/v1/orders", gift).WantCode("account_not_verified")

	replies := sideBySide(10, 10, func(int) tilltest.Reply { return ana.Post("/v1/orders", gift) })
	if got, want := outcomesOf(replies), (map[string]int{"201": 1, "coupon_already_used": 9}); !maps.Equal(got, want) {
		t.Errorf("the answers were %v, want %v", got, want)
	}
	id := tilltest.As[server.List[server.Order]](ana.Get("/v1/orders")).Data[0].ID
	ana.Capture(id).Want(http.StatusOK)
	shop.Admin().Key("k").Post(refundPath(id), nil).WantCode("order_not_refundable")

	shop.Sweep()
	shop.WantUses("GIFT", 1)
	for name, balance := range map[string]int{"ana": 100, "rui": 0, "new": 0, "guest": 0} {
		shop.WantBalance(name, balance)
	}
	if calls := shop.PayPal.Calls(); calls != 0 {
		t.Errorf("PayPal was called %d times", calls)
	}
}
