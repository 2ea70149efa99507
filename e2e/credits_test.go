package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"

	"github.com/till/till/credits"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func giveOpeningGrant(shop *tilltest.Shop, userID string, amount credits.Amount) {
	shop.T.Helper()
	shop.Backend().Post(tilltest.UserPath(userID)+"/grants", server.NewGrant{Credits: amount, Reason: "Welcome", Reference: "opening"}).Want(http.StatusOK)
}

func wantBalanceAndHeld(shop *tilltest.Shop, userID string, balance, held credits.Amount) {
	shop.T.Helper()
	if got := shop.Account(userID); got.Balance != balance || got.Held != held || got.Available != balance-held {
		shop.T.Errorf("%s has %+v, want a balance of %d with %d held", userID, got, balance, held)
	}
}

func wantCreditsReceipt(t *testing.T, reply tilltest.Reply, want credits.Receipt) {
	t.Helper()
	if got := tilltest.As[credits.Receipt](reply); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// numberedItems cost one credit each.
func numberedItems(prefix string, from, count int) (items []credits.Item) {
	for i := range count {
		items = append(items, credits.Item{ID: fmt.Sprint(prefix, from+i), Credits: 1})
	}
	return items
}

func TestSpendHappensOncePerKeyAndNeverOverdraws(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	const spends = "/v1/users/ana/spends"
	backend := shop.Backend()
	backend.Key("a").Post(spends, `{"credits": 30}`).WantCode("insufficient_credits")
	shop.Buyer("ana").Buy("starter")
	wantCreditsReceipt(t, backend.Key("a").Post(spends, `{"credits": 30}`), credits.Receipt{Balance: 70, Credits: 30, Charged: 1})
	backend.Key("b").Post(spends, `{"credits": 71}`).WantCode("insufficient_credits")
	backend.Key("c").Post(spends, `{"credits": 70}`).Want(http.StatusOK)
	wantCreditsReceipt(t, backend.Key("a").Post(spends, `{"credits": 30}`), credits.Receipt{Balance: 70, Credits: 30, Charged: 1})

	backend.Key("a").Post(spends, `{"credits": 31}`).WantCode("idempotency_key_reused")
	backend.Key("a").Post("/v1/users/ben/spends", `{"credits": 30}`).WantCode("idempotency_key_reused")
	backend.Post(spends, `{"credits": 1}`).WantCode("idempotency_key_required")
	for _, body := range []any{
		`{}`, `{"credits": 0}`, `{"credits": -5}`, `{"credits": 1.5}`, `{"credits": 1, "scope": "x"}`, `{"items": [{"id": "a", "credits": -1}]}`,
		server.NewSpend{Credits: 1, Items: numberedItems("", 0, 1)}, server.NewSpend{Items: numberedItems("", 0, 1001)},
	} {
		backend.Key("d").Post(spends, body).Want(http.StatusUnprocessableEntity)
	}
	shop.WantBalance("ana", 0)
}

func TestItemsAreBilledOncePerUserAndScopeOrNotAtAll(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	giveOpeningGrant(shop, "ana", 10)
	giveOpeningGrant(shop, "ben", 10)
	bill := func(userID, scope string, items []credits.Item) tilltest.Reply {
		return shop.Backend().Post(tilltest.UserPath(userID)+"/spends", server.NewSpend{Items: items, Scope: scope})
	}
	three := numberedItems("a/", 0, 3)
	wantCreditsReceipt(t, bill("ana", "", append(three, three[0])), credits.Receipt{Balance: 7, Credits: 3, Charged: 3, Skipped: 1})
	wantCreditsReceipt(t, bill("ben", "", three), credits.Receipt{Balance: 7, Credits: 3, Charged: 3})
	wantCreditsReceipt(t, bill("ana", "export", three), credits.Receipt{Balance: 4, Credits: 3, Charged: 3})
	bill("ana", "", numberedItems("a/", 0, 8)).WantCode("insufficient_credits")
	wantCreditsReceipt(t, bill("ana", "", numberedItems("a/", 0, 7)), credits.Receipt{Credits: 4, Charged: 4, Skipped: 3})
	wantCreditsReceipt(t, bill("ana", "", three), credits.Receipt{Skipped: 3})
}

func TestSixtyThousandBilledItemsAreRememberedAfterARestart(t *testing.T) {
	shop := tilltest.NewShop(t, tilltest.Config)
	giveOpeningGrant(shop, "ana", 100_000)
	billAll := func(items []credits.Item) (charged, skipped int) {
		for from := 0; from < len(items); from += 1000 {
			receipt := tilltest.As[credits.Receipt](shop.Backend().Post("/v1/users/ana/spends", server.NewSpend{Items: items[from:min(from+1000, len(items))]}))
			charged, skipped = charged+receipt.Charged, skipped+receipt.Skipped
		}
		return charged, skipped
	}
	if charged, skipped := billAll(numberedItems("old-", 0, 60_000)); charged != 60_000 || skipped != 0 {
		t.Fatalf("at first %d were charged and %d skipped", charged, skipped)
	}
	shop.Stop()
	shop.Instance = shop.AddInstance()

	var mixed []credits.Item
	for i := range 40 {
		mixed = append(append(mixed, numberedItems("old-", i*1500, 1500)...), numberedItems("new-", i, 1)...)
	}
	if charged, skipped := billAll(mixed); charged != 40 || skipped != 60_000 {
		t.Errorf("%d were charged and %d skipped, want 40 and 60000", charged, skipped)
	}
	shop.WantBalance("ana", 100_000-60_040)
}

func TestHoldIsSettledForLessOrReleased(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	giveOpeningGrant(shop, "ana", 100)
	backend := shop.Backend()
	hold := func(key string, amount credits.Amount) string {
		return "/v1/users/ana/holds/" + tilltest.As[server.Hold](backend.Key(key).Post("/v1/users/ana/holds", server.NewHold{Credits: amount})).ID
	}
	partly, released, whole := hold("a", 50), hold("b", 30), hold("c", 15)
	if again := hold("a", 50); again != partly {
		t.Errorf("a repeat made the hold %s beside %s", again, partly)
	}
	wantBalanceAndHeld(shop, "ana", 100, 95)
	backend.Key("d").Post("/v1/users/ana/spends", `{"credits": 6}`).WantCode("insufficient_credits")
	backend.Key("d").Post("/v1/users/ana/holds", `{"credits": 6}`).WantCode("insufficient_credits")
	backend.Post(partly+"/settle", `{"credits": 51}`).WantCode("hold_exceeded")
	backend.Post(strings.Replace(partly, "/ana/", "/ben/", 1)+"/settle", nil).WantCode("hold_unknown")
	wantBalanceAndHeld(shop, "ben", 0, 0)

	for range 2 {
		backend.Post(partly+"/settle", `{"credits": 20}`).Want(http.StatusOK)
		backend.Post(released+"/release", nil).Want(http.StatusOK)
		backend.Post(whole+"/settle", nil).Want(http.StatusOK)
		wantBalanceAndHeld(shop, "ana", 65, 0)
	}
	backend.Post(partly+"/settle", `{"credits": 21}`).WantCode("hold_closed")
	backend.Post(partly+"/release", nil).WantCode("hold_closed")
	backend.Post(released+"/settle", nil).WantCode("hold_closed")
	backend.Post(hold("e", 65)+"/settle", `{"credits": 0}`).Want(http.StatusOK)
	wantBalanceAndHeld(shop, "ana", 65, 0)
}

func TestHoldsExpireByThemselves(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	giveOpeningGrant(shop, "ana", 100)
	hold := func(body string) string {
		return "/v1/users/ana/holds/" + tilltest.As[server.Hold](shop.Backend().Post("/v1/users/ana/holds", body)).ID
	}
	late, forgotten := hold(`{"credits": 10, "expires_in": 600}`), hold(`{"credits": 20, "expires_in": 600}`)
	hold(`{"credits": 40}`)
	shop.Sweep()
	wantBalanceAndHeld(shop, "ana", 100, 70)

	shop.PayPal.Advance(10 * time.Minute)
	shop.Backend().Post(late+"/settle", nil).WantCode("hold_expired")
	wantBalanceAndHeld(shop, "ana", 100, 60)
	shop.Sweep()
	shop.Backend().Post(forgotten+"/settle", nil).WantCode("hold_expired")
	wantBalanceAndHeld(shop, "ana", 100, 40)
	shop.PayPal.Advance(50 * time.Minute)
	shop.Sweep()
	wantBalanceAndHeld(shop, "ana", 100, 0)
}

func TestGrantHappensOncePerReferenceAndIsReversedOnce(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	backend, grant := shop.Backend(), server.NewGrant{Credits: 50, Reason: "App Store", Reference: "store/100% a+b"}
	reverse := "/v1/users/ana/grants/" + url.PathEscape(grant.Reference) + "/reverse"
	backend.Post(reverse, nil).WantCode("grant_unknown")
	for range 2 {
		wantCreditsReceipt(t, backend.Post("/v1/users/ana/grants", grant), credits.Receipt{Balance: 50, Credits: 50})
	}
	backend.Post("/v1/users/ana/grants", server.NewGrant{Credits: 51, Reason: "More", Reference: grant.Reference}).WantCode("reference_reused")
	backend.Key("a").Post("/v1/users/ana/spends", `{"credits": 30}`).Want(http.StatusOK)
	for range 2 {
		wantCreditsReceipt(t, backend.Post(reverse, `{"reason": "Refunded by the store"}`), credits.Receipt{Balance: -30, Credits: 50})
	}
	backend.Post("/v1/users/ana/grants", grant).Want(http.StatusOK)
	backend.Key("b").Post("/v1/users/ana/spends", `{"credits": 1}`).WantCode("insufficient_credits")
	if debt := tilltest.As[server.Quote](shop.Buyer("ana").Post("/v1/quotes", tilltest.Basket("starter"))).Debt; debt != 30 {
		t.Errorf("the quote shows a debt of %d, want 30", debt)
	}
	shop.Buyer("ana").Buy("starter")
	shop.WantBalance("ana", 70)
}

func TestOnlyAPaidGrantEndsFirstPurchaseEligibility(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Buyer("rui")
	giveOpeningGrant(shop, "ana", 5)
	earlier := shop.Buyer("ana").Approved("starter", "REF-rui")
	shop.Backend().Post("/v1/users/ana/grants", server.NewGrant{Credits: 5, Reason: "App Store", Reference: "receipt", Paid: true}).Want(http.StatusOK)
	shop.Buyer("ana").Capture(earlier).WantCode("referral_not_first_order")
	shop.WantCharges(earlier, 0)
}

func TestAdjustmentsShowInThePagedLedgerWithTheirAuthor(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	const adjustments = "/v1/admin/users/ana/adjustments"
	shop.Buyer("ana").Buy("starter")
	giveOpeningGrant(shop, "ben", 1)
	shop.Admin().Post(adjustments, `{"credits": 5, "reason": "Sorry"}`).WantCode("idempotency_key_required")
	shop.Admin().Key("x").Post(adjustments, `{"credits": 5}`).Want(http.StatusUnprocessableEntity)
	shop.Admin().Key("x").Post(adjustments, `{"credits": 0, "reason": "Nothing"}`).Want(http.StatusUnprocessableEntity)
	shop.Backend().Key("a").Post("/v1/users/ana/spends", `{"credits": 40, "description": "Render"}`).Want(http.StatusOK)
	for range 2 {
		shop.Admin().Key("up").Post(adjustments, `{"credits": 5, "reason": "Sorry"}`).Want(http.StatusOK)
		shop.Admin().Key("down").Post(adjustments, `{"credits": -70, "reason": "Mistake"}`).Want(http.StatusOK)
	}

	want := []string{"4 adjustment -70 -5 Mistake", "3 adjustment 5 65 Sorry", "2 spend -40 60 Render", "1 purchase 100 100 "}
	for _, limit := range []string{"1", "3", "4"} {
		var got []string
		for _, e := range rowsOfEveryPage[server.Entry](shop.Buyer("ana"), "/v1/me/ledger?limit="+limit) {
			got = append(got, fmt.Sprintf("%d %s %d %d %s", e.Number, e.Kind, e.Credits, e.Balance, e.Description))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("in pages of %s (-want +got):\n%s", limit, diff)
		}
	}
	if last := auditedLedgerOf(shop, "ana")[0]; last.By != "admin key" || last.Against["adjustments"] != 70 {
		t.Errorf("staff see %+v, want its author and its other side", last)
	}
	shop.Buyer("ana").Get("/v1/me/ledger?cursor=nonsense").WantCode("invalid_cursor")
	shop.Buyer("ana").Get("/v1/me/ledger?limit=101").Want(http.StatusUnprocessableEntity)
}

func TestAnyFirebaseUserIDHasItsOwnCreditsAndReferralCode(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	for i, userID := range []string{"a/b", "a%2Fb", "a%b", "a b", "a+b", "auth0|42", "__id__", "é?#", strings.Repeat("x", 128)} {
		code := tilltest.As[server.Account](shop.Buyer(userID).Get("/v1/me")).ReferralCode
		shop.Buyer(fmt.Sprint("buyer-", i)).Buy("starter", code)
		shop.Backend().Key(fmt.Sprint(i)).Post(tilltest.UserPath(userID)+"/spends", `{"credits": 5}`).Want(http.StatusOK)
		if got := tilltest.As[server.Account](shop.Buyer(userID).Get("/v1/me")); got.Balance != 15 || got != shop.Account(userID) {
			t.Errorf("%q sees %+v and the backend %+v, want 15 credits", userID, got, shop.Account(userID))
		}
	}
}

func TestEachCreditAndCouponWriteSurvivesACommitThatLandsUnreported(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	unreported := func(caller tilltest.Caller, method, path string, body any) tilltest.Reply {
		t.Helper()
		before := shop.Tap.FaultsInjected()
		shop.Tap.FailNextCommit(true, codes.DeadlineExceeded)
		reply := caller.Do(method, path, body)
		if reply.Status/100 != 2 || shop.Tap.FaultsInjected() != before+1 {
			t.Fatalf("%s %s: got %d %s after %d faults", method, path, reply.Status, reply.Body, shop.Tap.FaultsInjected()-before)
		}
		return reply
	}
	post := func(key, path string, body any) tilltest.Reply {
		t.Helper()
		return unreported(shop.Backend().Key(key), http.MethodPost, "/v1/users/ana/"+path, body)
	}
	wantCreditsReceipt(t, post("", "grants", `{"credits": 100, "reason": "Gift", "reference": "g"}`), credits.Receipt{Balance: 100, Credits: 100})
	wantCreditsReceipt(t, post("s", "spends", `{"credits": 60}`), credits.Receipt{Balance: 40, Credits: 60, Charged: 1})
	wantCreditsReceipt(t, post("", "spends", server.NewSpend{Items: numberedItems("", 0, 3)}), credits.Receipt{Balance: 37, Credits: 3, Charged: 3})
	post("", "holds/"+tilltest.As[server.Hold](post("", "holds", `{"credits": 30}`)).ID+"/release", nil)
	post("", "holds/"+tilltest.As[server.Hold](post("h", "holds", `{"credits": 30}`)).ID+"/settle", `{"credits": 7}`)
	post("", "holds", `{"credits": 30, "expires_in": 60}`)
	wantBalanceAndHeld(shop, "ana", 30, 30)
	shop.PayPal.Advance(time.Minute)
	unreported(shop.Admin(), http.MethodPost, "/v1/admin/sweep", nil)
	wantCreditsReceipt(t, post("", "grants/g/reverse", nil), credits.Receipt{Balance: -70, Credits: 100})
	unreported(shop.Admin().Key("a"), http.MethodPost, "/v1/admin/users/ana/adjustments", `{"credits": 75, "reason": "Sorry"}`)
	unreported(shop.Admin(), http.MethodPost, "/v1/admin/coupons", `{"code": "GIFT", "percent_off": 10}`)
	unreported(shop.Admin(), http.MethodPatch, "/v1/admin/coupons/GIFT", `{"percent_off": 100, "max_uses": 1}`)
	unreported(shop.Buyer("ana"), http.MethodPost, "/v1/orders", tilltest.Basket("starter", "GIFT"))
	shop.WantUses("GIFT", 1)
	wantBalanceAndHeld(shop, "ana", 105, 0)

	unreported(shop.Backend(), http.MethodDelete, "/v1/users/ana", nil)
	if ledger := auditedLedgerOf(shop, "ana"); len(ledger) != 8 || ledger[0].Credits != -105 {
		t.Errorf("got the ledger %+v, want 8 entries that end with one write-off", ledger)
	}
}
