package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/emulator/authemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// approvedByPayer creates an order that a particular PayPal account has approved.
func approvedByPayer(shop *tilltest.Shop, userID, payerID string, codes ...string) string {
	shop.T.Helper()
	id := shop.Buyer(userID).Order("starter", codes...)
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{PayerID: payerID}))
	return id
}

// rowsOfEveryPage follows a list's cursors to its end. The path must have a query already.
func rowsOfEveryPage[T any](caller tilltest.Caller, path string) (rows []T) {
	for cursor := new(""); cursor != nil; {
		page := tilltest.As[server.List[T]](caller.Get(path + "&cursor=" + *cursor))
		rows, cursor = append(rows, page.Data...), page.NextCursor
	}
	return rows
}

func TestEachKindOfCouponPricesABasket(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	for i, c := range []struct {
		offer, currency string
		quantity        int64
		want            string
	}{
		{`"percent_off": 50`, "USD", 1, "9.99 - 5.00 = 4.99 for 100"},
		{`"percent_off": 12.5`, "JPY", 1, "1500 - 188 = 1312 for 100"},
		{`"percent_off": 50`, "USD", 3, "29.97 - 5.00 = 24.97 for 300"},
		{`"percent_off": 50, "max_quantity": 2`, "USD", 3, "29.97 - 9.99 = 19.98 for 300"},
		{`"percent_off": 50, "max_discount": {"USD": "2"}`, "USD", 1, "9.99 - 2.00 = 7.99 for 100"},
		{`"amount_off": {"USD": "5.00", "eur": "4.5"}`, "EUR", 1, "9.49 - 4.50 = 4.99 for 100"},
		{`"amount_off": {"USD": "15.00"}`, "USD", 2, "19.98 - 9.99 = 9.99 for 200"},
		{`"bonus_credits": 25`, "USD", 2, "19.98 - 0.00 = 19.98 for 225"},
		{`"bonus_credits": 5, "percent_off": 10, "min_subtotal": {"USD": "19.98"}, "packs": ["starter"]`, "USD", 2, "19.98 - 1.00 = 18.98 for 205"},
	} {
		code, userID := fmt.Sprint("kind-", i), fmt.Sprint("buyer-", i)
		shop.AddCoupon(fmt.Sprintf(`{"code": %q, %s}`, code, c.offer))
		buyer, basket := shop.Buyer(userID), server.Basket{Pack: "starter", Currency: c.currency, Quantity: c.quantity, Codes: []string{code}}
		quote := tilltest.As[server.Quote](buyer.Post("/v1/quotes", basket))
		if got := fmt.Sprintf("%s - %s = %s for %d", quote.Subtotal, quote.Discount, quote.Total, quote.Credits); got != c.want {
			t.Errorf("%s: got %s, want %s", c.offer, got, c.want)
		}
		shop.WantUses(code, 0)

		id := tilltest.As[server.Order](buyer.Post("/v1/orders", basket)).ID
		shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))
		buyer.Capture(id).Want(http.StatusOK)
		if charged := fmt.Sprint(shop.PayPal.Payment(id).Captured); charged != strings.ReplaceAll(quote.Total, ".", "") {
			t.Errorf("%s: PayPal charged %s minor units for a quote of %s", c.offer, charged, quote.Total)
		}
		shop.WantBalance(userID, int(quote.Credits))
		shop.WantUses(code, 1)
	}
}

func TestEachConditionOfACouponHasItsOwnRefusal(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Buyer("rui")
	sentences := map[string]string{}
	for i, c := range []struct{ want, offer, typed, before string }{
		{want: "coupon_unknown", typed: "NOTHING"},
		{want: "code_malformed", typed: "a/b"},
		{want: "coupon_disabled", offer: `"percent_off": 5, "disabled": true`},
		{want: "coupon_not_started", offer: `"percent_off": 5, "starts_at": "2999-01-01"`},
		{want: "coupon_expired", offer: `"percent_off": 5, "expires_at": "2020-01-01"`},
		{want: "coupon_wrong_user", offer: `"percent_off": 5, "user_id": "rui"`},
		{want: "coupon_wrong_pack", offer: `"percent_off": 5, "packs": ["pro"]`},
		{want: "coupon_wrong_currency", offer: `"amount_off": {"EUR": "1"}`},
		{want: "coupon_wrong_currency", offer: `"percent_off": 5, "max_discount": {"EUR": "1"}`},
		{want: "coupon_wrong_currency", offer: `"percent_off": 5, "min_subtotal": {"EUR": "1"}`},
		{want: "coupon_below_minimum", offer: `"percent_off": 5, "min_subtotal": {"USD": "10.00"}`},
		{want: "coupon_not_combinable", offer: `"percent_off": 5`, typed: "REF-rui"},
		{want: "too_many_codes", offer: `"percent_off": 5`, typed: "OTHER"},
		{want: "coupon_not_free", offer: `"percent_off": 100`},
		{want: "coupon_not_first_order", offer: `"percent_off": 5, "first_purchase_only": true, "max_uses_per_user": 0`, before: "self"},
		{want: "coupon_already_used", offer: `"percent_off": 5`, before: "self"},
		{want: "coupon_exhausted", offer: `"percent_off": 5, "max_uses": 1`, before: "other"},
	} {
		buyer, code, codes := shop.Buyer(fmt.Sprint("self", i)), fmt.Sprint("C", i), []string{c.typed}
		if c.offer != "" {
			shop.AddCoupon(fmt.Sprintf(`{"code": %q, %s}`, code, c.offer))
			codes = append(codes, code)
		}
		if c.before != "" {
			shop.Buyer(fmt.Sprint(c.before, i)).Buy("starter", code)
		}
		buyer.Post("/v1/quotes", tilltest.Basket("starter", codes...)).WantCode(c.want)
		sentence := buyer.Post("/v1/orders", tilltest.Basket("starter", codes...)).WantCode(c.want).Problem().Detail
		if other := sentences[sentence]; other != "" && other != c.want || !strings.HasSuffix(sentence, ".") {
			t.Errorf("%s needs a sentence of its own, and has %q", c.want, sentence)
		}
		sentences[sentence] = c.want
	}
}

func TestCouponLimitsCountByPayerToo(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "TWICE", "percent_off": 10, "max_uses_per_user": 2}`)
	shop.AddCoupon(`{"code": "WELCOME", "percent_off": 10, "first_purchase_only": true}`)
	shop.Buyer("ana").Capture(approvedByPayer(shop, "ana", "PAYER1", "TWICE")).Want(http.StatusOK)
	shop.Buyer("ben").Capture(approvedByPayer(shop, "ben", "PAYER1", "TWICE")).Want(http.StatusOK)
	for code, want := range map[string]string{"TWICE": "coupon_already_used", "WELCOME": "coupon_not_first_order"} {
		id := approvedByPayer(shop, "cai", "PAYER1", code)
		shop.Buyer("cai").Capture(id).WantCode(want)
		shop.WantCharges(id, 0)
	}
	shop.WantUses("TWICE", 2)
	shop.WantUses("WELCOME", 0)
}

func TestFreeCouponNeedsAVerifiedAccountAndEarnsNoReferral(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "GIFT", "percent_off": 100, "max_uses": 5, "combines_with_referral": true}`)
	shop.AddCoupon(`{"code": "SORRY", "amount_off": {"USD": "50"}, "user_id": "ana"}`)
	shop.SignIn(authemu.User{ID: "guest", Anonymous: true}).Post("/v1/orders", tilltest.Basket("starter", "GIFT")).WantCode("account_not_verified")
	shop.Buyer("rui")
	shop.WantStatus(shop.Buyer("ana").Order("starter", "GIFT", "REF-rui"), "paid")
	shop.WantStatus(shop.Buyer("ana").Order("starter", "SORRY"), "paid")
	shop.Buyer("ana").Post("/v1/orders", tilltest.Basket("starter", "SORRY")).WantCode("coupon_already_used")
	shop.WantBalance("ana", 200)
	shop.WantBalance("rui", 0)
	if calls := shop.PayPal.Calls(); calls != 0 {
		t.Errorf("free orders made %d calls to PayPal", calls)
	}
}

func TestCouponLastsThroughItsLastDayInTheShopsZone(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, "time_zone: Asia/Tokyo"+tilltest.Config)
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	shop.Must(err)
	year, month, day := shop.PayPal.Now().In(tokyo).AddDate(0, 0, 2).Date()
	shop.AddCoupon(fmt.Sprintf(`{"code": "LAST", "percent_off": 10, "expires_at": "%d-%02d-%02d"}`, year, month, day))
	shop.PayPal.Advance(time.Date(year, month, day, 23, 30, 0, 0, tokyo).Sub(shop.PayPal.Now()))
	id := shop.Buyer("ana").Approved("starter", "LAST")

	shop.PayPal.Advance(31 * time.Minute)
	shop.Buyer("ben").Post("/v1/orders", tilltest.Basket("starter", "LAST")).WantCode("coupon_expired")
	shop.Buyer("ana").Capture(id).Want(http.StatusOK)
}

func TestBadCouponIsRefusedByField(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	for fields, want := range map[string]string{
		`"percent_off": 5`:                  "code:",
		`"code": "ref-x", "percent_off": 5`: "code:",
		`"code": "A"`:                       "percent_off:",
		`"code": "A", "percent_off": 101`:   "percent_off:",
		`"code": "A", "percent_off": 5, "amount_off": {"USD": "1"}`:                            "amount_off:",
		`"code": "A", "amount_off": {"JPY": "1.000"}`:                                          "amount_off: the point",
		`"code": "A", "amount_off": {"JPY": "1.50"}`:                                           "amount_off:",
		`"code": "A", "amount_off": {"USD": "1", " usd": "2"}`:                                 "amount_off:",
		`"code": "A", "bonus_credits": 5, "max_discount": {"USD": "1"}`:                        "max_discount:",
		`"code": "A", "percent_off": 5, "max_uses": 0`:                                         "max_uses:",
		`"code": "A", "percent_off": 5, "packs": ["gold"]`:                                     "packs:",
		`"code": "A", "percent_off": 5, "user_id": " "`:                                        "user_id:",
		`"code": "A", "percent_off": 5, "starts_at": "2030-02-01", "expires_at": "2030-01-01"`: "expires_at:",
		`"code": "A", "percent_off": 5, "uses": 3`:                                             "uses:",
	} {
		if detail := shop.Admin().Post("/v1/admin/coupons", "{"+fields+"}").Want(http.StatusUnprocessableEntity).Problem().Detail; !strings.HasPrefix(detail, want) {
			t.Errorf("%s: got %q, want it to name %s", fields, detail, want)
		}
	}
	shop.AddCoupon(`{"code": "A", "percent_off": 5}`)
	shop.Admin().Post("/v1/admin/coupons", `{"code": " a ", "percent_off": 50}`).WantCode("coupon_exists")
	shop.Admin().Get("/v1/admin/coupons/B").WantCode("coupon_not_found")
}

func TestCouponsAreListedAndSearched(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	for _, code := range []string{"spring-b", "été", "spring-a", "sprout", "spring-c"} {
		shop.AddCoupon(fmt.Sprintf(`{"code": %q, "percent_off": 5, "campaign": "of %d"}`, code, len(code)))
	}
	for query, want := range map[string][]string{
		"":                     {"SPRING-C", "SPROUT", "SPRING-A", "ÉTÉ", "SPRING-B"},
		"&q=spri":              {"SPRING-A", "SPRING-B", "SPRING-C"},
		"&q=%C3%A9":            {"ÉTÉ"},
		"&q=winter":            nil,
		"&campaign=of+8":       {"SPRING-C", "SPRING-A", "SPRING-B"},
		"&campaign=of+6&q=spr": {"SPROUT"},
	} {
		var got []string
		for _, coupon := range rowsOfEveryPage[server.Coupon](shop.Admin(), "/v1/admin/coupons?limit=2"+query) {
			got = append(got, coupon.Code)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", query, diff)
		}
	}
}

func TestCouponEditChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "SALE", "name": "Sale", "percent_off": 50, "max_uses": 3, "expires_at": "2999-01-01", "packs": ["starter"]}`)
	edit := func(patch string) tilltest.Reply {
		return shop.Admin().Do(http.MethodPatch, "/v1/admin/coupons/sale", patch)
	}
	shop.Buyer("ana").Buy("starter", "SALE")
	shop.Buyer("ben").Buy("starter", "SALE")
	quoted := shop.Buyer("cai").Approved("starter", "SALE")
	want := tilltest.As[server.Coupon](shop.Admin().Get("/v1/admin/coupons/SALE"))

	for _, patch := range []string{`{"max_uses": 1}`, `{"code": "OTHER"}`, `{"uses": 0}`, `{"percent_off": null}`, `null`} {
		edit(patch).Want(http.StatusUnprocessableEntity)
	}
	want.PercentOff, want.MaxUses, want.ExpiresAt, want.Packs, want.Disabled = 10, nil, "", nil, true
	got := tilltest.As[server.Coupon](edit(`{"Percent_Off": 10, "max_uses": null, "expires_at": null, "packs": null, "disabled": true}`))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("after the edit (-want +got):\n%s", diff)
	}
	shop.Buyer("dee").Post("/v1/quotes", tilltest.Basket("starter", "SALE")).WantCode("coupon_disabled")
	if total := tilltest.As[server.Order](shop.Buyer("cai").Capture(quoted)).Total; total != "4.99" {
		t.Errorf("an order made before the edit cost %s, want 4.99", total)
	}
	edit(`{"disabled": false}`).Want(http.StatusOK)
	shop.Buyer("dee").Buy("starter", "SALE")
	shop.WantUses("SALE", 4)
}

func TestCouponEditsRacingWithRedemptionsLeaveTheCount(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	instances := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	shop.AddCoupon(`{"code": "RUSH", "percent_off": 10, "max_uses": 25}`)
	orders := make([]string, 40)
	for i := range orders {
		orders[i] = shop.Buyer(fmt.Sprint("buyer-", i)).Approved("starter", "RUSH")
	}
	var paid atomic.Int64
	var all sync.WaitGroup
	for i, id := range orders {
		all.Go(func() {
			if reply := shop.Buyer(fmt.Sprint("buyer-", i)).At(instances[i%2]).Capture(id); reply.Status == http.StatusOK {
				paid.Add(1)
			} else {
				reply.WantCode("coupon_exhausted")
			}
		})
		all.Go(func() {
			shop.Admin().At(instances[i%2]).Do(http.MethodPatch, "/v1/admin/coupons/RUSH", fmt.Sprintf(`{"percent_off": %d}`, i+1)).Want(http.StatusOK)
		})
	}
	all.Wait()

	uses := rowsOfEveryPage[server.AdminOrder](shop.Admin(), "/v1/admin/coupons/rush/uses?limit=10")
	if paid.Load() != 25 || len(uses) != 25 {
		t.Fatalf("%d buyers paid and %d uses are listed, want 25", paid.Load(), len(uses))
	}
	for _, use := range uses {
		shop.WantCharges(use.ID, 1)
	}
	shop.Admin().Key("refund").Post("/v1/admin/orders/"+uses[0].ID+"/refunds", nil).Want(http.StatusOK)
	shop.WantUses("RUSH", 25)
}

func TestLimitAddedDuringASaleRefusesBeforeCharging(t *testing.T) {
	shop := storyShop(t)
	shop.AddCoupon(`{"code": "LEAKED", "percent_off": 10, "max_uses_per_user": 0}`)
	first, late, absent := shop.Buyer("ana").Approved("starter", "LEAKED"), shop.Buyer("bea").Approved("starter", "LEAKED"), shop.Buyer("cy").Approved("starter", "LEAKED")
	shop.Admin().Do(http.MethodPatch, "/v1/admin/coupons/LEAKED", `{"max_uses": 1}`).Want(http.StatusOK)

	shop.Buyer("ana").Capture(first).Want(http.StatusOK)
	shop.Buyer("bea").Capture(late).WantCode("coupon_exhausted")
	sweepAfter(shop, time.Hour)

	shop.WantStatus(absent, "failed")
	wantChargesInAll(shop, 1)
}

func TestCodeIsFoundInEitherCaseOfItsLanguage(t *testing.T) {
	shop := storyShop(t)
	for made, typed := range map[string][]string{"grüße": {"GRÜSSE", "GRÜẞE"}, "İNDİRİM": {"indirim", "İndirim"}} {
		shop.AddCoupon(`{"code": "` + made + `", "percent_off": 10}`)
		for _, code := range typed {
			shop.Buyer("ana").Post("/v1/quotes", tilltest.Basket("starter", code)).Want(http.StatusOK)
		}
	}
}
