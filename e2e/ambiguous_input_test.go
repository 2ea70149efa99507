package e2e_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/server"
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

func TestIDsWithHalfASurrogatePairAreNotTakenForEachOther(t *testing.T) {
	shop := storyShop(t)
	shop.Buyer("ana").Buy("starter")
	for route, body := range map[string]string{
		"spends": `{"items": [{"id": "f\udce9", "credits": 1}, {"id": "f\udce8", "credits": 1}]}`,
		"grants": `{"credits": 1, "reason": "r", "reference": "g\ud83d"}`,
	} {
		shop.Backend().Post("/v1/users/ana/"+route, body).WantCode("invalid_request")
	}
	shop.Backend().Post("/v1/users/ana/spends", `{"items": [{"id": "\ud83d\ude00", "credits": 1}]}`).Want(http.StatusOK)
	shop.WantBalance("ana", 99)
}

func TestNullOrBlankNeverMeansAll(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Buy("starter")
	hold := tilltest.As[server.Hold](shop.Backend().Key("h").Post("/v1/users/ana/holds", `{"credits": 5}`))

	shop.Admin().Key("r").Post(refundPath(id), `{"amount": null}`).WantCode("invalid_request")
	shop.Admin().Key("r").Post(refundPath(id), `{"amount": "1.000"}`).WantCode("invalid_request")
	shop.Backend().Post("/v1/users/ana/holds/"+hold.ID+"/settle", `{"Credits": null }`).WantCode("invalid_request")
	for _, blank := range []string{"", "%20"} {
		shop.Admin().Get("/v1/admin/coupon-export?campaign=" + blank).WantCode("campaign_not_found")
	}
	if out, err := tillCommandIn(shop, "coupons", "export", "--campaign", "").Output(); err == nil || len(out) > 0 {
		t.Errorf("the export of a blank campaign gave %q", out)
	}
	shop.Admin().Post("/v1/admin/coupon-imports?dry_run=", "code,percent_off\nDRY,5\n").Want(http.StatusOK)

	shop.Admin().Get("/v1/admin/coupons/DRY").WantCode("coupon_not_found")
	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)
}

func TestFlagsAreReadAsCellsAre(t *testing.T) {
	shop := storyShop(t)
	generate := func(flags string) (string, error) {
		out, err := tillCommandIn(shop, strings.Fields("coupons generate --campaign c --count 1 "+flags)...).CombinedOutput()
		return string(out), err
	}
	for flags, want := range map[string]string{
		"--amount-off USD=5 --amount-off USD=50":     "USD is given twice",
		"--percent-off 0.2":                          "could mean 0.2% or 20%",
		"--percent-off 20 --min-subtotal JPY=10.000": "decimals or for thousands",
	} {
		if out, err := generate(flags); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: got %q, want %q", flags, out, want)
		}
	}
	_, err := generate("--percent-off 20% --bonus-credits 010 --max-uses 010 --max-discount USD=5 --max-discount EUR=4")
	shop.Must(err)
	made := tilltest.As[server.List[coupons.Spec]](shop.Admin().Get("/v1/admin/coupons?campaign=c")).Data[0]
	if made.PercentOff != 20 || made.BonusCredits != 10 || *made.MaxUses != 10 || len(made.MaxDiscount) != 2 {
		t.Errorf("the coupon is %+v", made)
	}
}
