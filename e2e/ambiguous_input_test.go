package e2e_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/tilltest"
)

// wrapsToFree is a quantity whose price in starter packs overflows to almost nothing.
const wrapsToFree = 6905988271839211516

func TestRepeatedFieldCannotSlipPastValidation(t *testing.T) {
	shop := storyShop(t)
	ana, backend := shop.Buyer("ana"), shop.Backend()
	const order = `{"pack": "starter", "currency": "USD", "codes": ["TEN"], `
	for _, reply := range []tilltest.Reply{
		ana.Post("/v1/orders", order+`"quantity": 1, "Quantity": 6905988271839211516}`),
		ana.Post("/v1/orders", order+`"quantity": 6905988271839211516, "quantity": null}`),
		ana.Post("/v1/quotes", order+`"quantity": 1, "\u0051uantity": -1}`),
		backend.Post("/v1/users/ana/grants", `{"credits": 1, "creditſ": -50, "reason": "r", "reference": "r"}`),
		backend.Post("/v1/users/ana/spends", `{"items": [{"id": "a", "credits": 1, "Credits": -70}]}`),
		shop.Admin().Do(http.MethodPatch, "/v1/admin/coupons/TEN", `{"max_uses": 5, "MAX_USES": 6}`),
		shop.Admin().Post("/v1/admin/coupons", `{"code": "A", "amount_off": {"USD": "1", "usd": "2"}}`),
	} {
		if reply.WantCode("malformed_body"); !strings.Contains(reply.Problem().Detail, "is given twice") {
			t.Errorf("the refusal says %q", reply.Problem().Detail)
		}
	}
	shop.WantBalance("ana", 0)
	shop.WantUses("TEN", 0)
}

func TestServicesCheckAmountsWhoeverCallsThem(t *testing.T) {
	shop := storyShop(t)
	ctx, request, ledger := t.Context(), idempotency.New("test", ""), shop.App.Credits
	shop.Buyer("ana").Buy("starter")
	held, err := ledger.Hold(ctx, idempotency.New("test", ""), "ana", 5, time.Hour, credits.Note{})
	shop.Must(err)
	errorOf := func(_ any, err error) error { return err }
	for _, amount := range []int64{-wrapsToFree, wrapsToFree} {
		n, basket := credits.Amount(amount), checkout.Basket{Pack: "starter", Currency: "USD", Quantity: amount, Codes: []string{"TEN"}}
		for name, err := range map[string]error{
			"an order":      errorOf(shop.App.Checkout.Create(ctx, request, checkout.Buyer{ID: "ana", Verified: true}, checkout.Purchase{Basket: basket})),
			"a grant":       errorOf(ledger.Grant(ctx, "ana", n, false, credits.Note{Reference: "r"})),
			"a spend":       errorOf(ledger.Spend(ctx, request, "ana", n, credits.Note{})),
			"an item":       errorOf(ledger.SpendOnItems(ctx, request, "ana", "", []credits.Item{{ID: "a", Credits: n}, {ID: "b", Credits: -n}}, credits.Note{})),
			"a hold":        errorOf(ledger.Hold(ctx, request, "ana", n, time.Hour, credits.Note{})),
			"a settlement":  errorOf(ledger.Settle(ctx, "ana", held.Hold.ID, new(-max(n, -n)))),
			"an adjustment": errorOf(ledger.Adjust(ctx, request, "ana", n, "r", "admin")),
		} {
			if !errors.Is(err, fault.ErrInvalid) {
				t.Errorf("%s of %d got %v", name, amount, err)
			}
		}
	}
	shop.WantBalance("ana", 100)
}

func TestTextThatIsNotUTF8IsRefusedAsBadInput(t *testing.T) {
	shop := storyShop(t)
	backend, grant := shop.Backend(), `{"credits": 1, "reason": "r", "reference": "r"}`
	for _, reply := range []tilltest.Reply{
		backend.Post("/v1/users/Jos%E9/grants", grant),
		backend.Do(http.MethodDelete, "/v1/users/%FF", nil),
		backend.Get("/v1/users/%E9/ledger"),
		backend.Post("/v1/users/ana/grants", strings.Replace(grant, `"r"}`, "\"Jos\xe9\"}", 1)),
		shop.Admin().Get("/v1/admin/orders?user_id=%FF"),
		shop.Admin().Get("/v1/admin/coupon-export?campaign=%FF"),
	} {
		if reply.Status/100 != 4 || !strings.Contains(reply.Problem().Detail, "not UTF-8") {
			t.Errorf("got %d %s", reply.Status, reply.Body)
		}
	}
	backend.Key("Jos\xe9").Post("/v1/users/Jos%C3%A9/grants", grant).Want(http.StatusOK)
	backend.Key("Jos\xe9").Post("/v1/users/Jos%C3%A9/holds", `{"credits": 1}`).Want(http.StatusCreated)
	shop.WantBalance("ana", 0)
}
