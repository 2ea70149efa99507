package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/bulk"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/store"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// fixtureStories gives each buyer's order as a fixture holds it, and as it must end.
var fixtureStories = map[string]struct {
	stored, end        string
	balance            int
	captured, returned int64
}{
	"created":   {"created", "paid", 100, 999, 0},
	"approved":  {"created", "paid", 100, 999, 0},
	"declined":  {"created", "paid", 100, 999, 0},
	"capturing": {"capturing", "paid", 105, 899, 0}, // It holds a coupon's last use, and PayPal's reply was lost.
	"pending":   {"pending", "paid", 110, 899, 0},
	"paid":      {"paid", "paid", 110, 719, 0},
	"free":      {"paid", "paid", 100, 0, 0},
	"deleted":   {"paid", "paid", 0, 999, 0},
	"partial":   {"partially_refunded", "partially_refunded", 74, 899, 300},
	"refunded":  {"refunded", "refunded", 0, 999, 999},
	"requested": {"paid", "refunded", 0, 999, 999}, // PayPal has yet to hear of its refund.
	"refunding": {"paid", "refunded", 0, 999, 999}, // Its refund is pending.
	"unheard":   {"paid", "refunded", 0, 999, 999}, // Only a finding knows of its refund.
	"disputed":  {"paid", "refunded", 0, 999, 999},
	"rejected":  {"failed", "refunded", 0, 50, 50}, // Its automatic refund is waiting.
	"stuck":     {"failed", "refunded", 0, 50, 50}, // Its automatic refund is a dead letter.
	"failed":    {"failed", "failed", 0, 0, 0},
	"expired":   {"expired", "expired", 0, 0, 0},
}

const (
	fixtureCustomers = "user_id,balance,has_paid,payer_id,used_coupons\nimported,120,yes,QYR5Z8XDVJNXQ,LAUNCH\n"
	fixtureOpenHold  = `{"credits": 20, "expires_in": 86400}`
)

func fixturePayer(buyer string) string {
	return strings.NewReplacer("I", "J", "O", "Q").Replace(strings.ToUpper(buyer) + "222222222")[:13]
}

func fixtureJobs(shop *tilltest.Shop) bulk.Service {
	return bulk.Service{Store: shop.App.Store, Rules: shop.App.Coupons.Rules, Auth: shop.App.Auth}
}

func fixtureCampaign(shop *tilltest.Shop) (campaign bulk.Campaign) {
	shop.Must(json.Unmarshal([]byte(`{"campaign": "Podcast", "count": 2, "prefix": "POD", "coupon": {"percent_off": 15}}`), &campaign))
	return campaign
}

// fixtureFiles lists them oldest first.
func fixtureFiles(t *testing.T) []string {
	files, _ := filepath.Glob("testdata/format-*.json")
	if len(files) == 0 {
		t.Fatal("testdata holds no fixture")
	}
	return files
}

func TestNewestFixtureHoldsEveryCollection(t *testing.T) {
	t.Parallel()
	newest, held := slices.Max(fixtureFiles(t)), map[string]bool{}
	for _, document := range readFixture(tilltest.NewShop(t, tilltest.Config), newest, "").Documents {
		if document.Fields["v"] == json.Number(fmt.Sprint(store.Format)) {
			held[path.Dir(document.Path)] = true
		}
	}
	for _, collection := range store.Declared() {
		if !held[collection] {
			t.Errorf("%s holds no %s of format %d: have TestWriteFixture store one, and write a further fixture", newest, collection, store.Format)
		}
	}
}

func TestStoredDataOfEachVersionCarriesOn(t *testing.T) {
	t.Parallel()
	for _, file := range fixtureFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			shop, endpoint := tilltest.NewShop(t, tilltest.Config), newWebhookReceiver(t)
			f := readFixture(shop, file, endpoint.url)
			f.restore(shop, endpoint.config(""))

			f.wantAnswers(shop)
			f.wantNoDoubles(shop)
			f.wantAnswers(shop)
			if invoice := shop.Inspect(f.Orders["paid"]).InvoiceID; !strings.HasPrefix(invoice, shop.App.Checkout.InvoicePrefix) {
				t.Errorf("the shop would take its invoice %s for another shop's", invoice)
			}
			f.finish(shop)

			for buyer, id := range f.Orders {
				story := fixtureStories[buyer]
				shop.WantStatus(id, story.end)
				shop.WantBalance(buyer, story.balance)
				wantAtPayPal(shop, id, story.captured, story.returned)
			}
			shop.WantBalance("rui", 3*20-6+14) // Three flat rewards, less a third of one, and the tiers on a volume of 220.
			shop.WantUses("LAST", 1)
			wantQueueEmpty(shop)
			f.wantQueuedWebhookSent(t, endpoint)
			shop.PayPal.Advance(time.Minute)
			wantReconciled(shop, server.NewReconciliation{Full: true})
			wantOpenFindings(shop)
		})
	}
}

func (f fixture) wantAnswers(shop *tilltest.Shop) {
	shop.T.Helper()
	for _, answer := range f.Answers {
		got := answer.ask(shop)
		maps.DeleteFunc(got, func(name string, _ any) bool { _, recorded := answer.Fields[name]; return !recorded })
		if diff := cmp.Diff(answer.Fields, got); diff != "" {
			shop.T.Errorf("%s %s (-recorded +now):\n%s", answer.Method, answer.Path, diff)
		}
	}
	for buyer, id := range f.Orders {
		shop.WantStatus(id, fixtureStories[buyer].stored)
	}
}

// wantNoDoubles tries for a second helping of everything that is given once.
func (f fixture) wantNoDoubles(shop *tilltest.Shop) {
	shop.Backend().Key("job").Post("/v1/users/spender/spends", `{"credits": 8}`).WantCode("idempotency_key_reused")
	shop.Backend().Post("/v1/users/deleted/grants", `{"credits": 5, "reason": "Welcome", "reference": "welcome"}`).WantCode("account_deleted")
	shop.Buyer("rui")
	for _, try := range []struct{ buyer, code, refusal string }{
		{"paid", "LAUNCH", "coupon_already_used"}, {"imported", "LAUNCH", "coupon_already_used"},
		{"newcomer", "LAST", "coupon_exhausted"}, {"newcomer", "GIFT", "coupon_exhausted"},
		{"refunded", "REF-rui", "referral_not_first_order"}, {"imported", "REF-rui", "referral_not_first_order"},
		{"pending", "REF-rui", "referral_not_first_order"},
	} {
		shop.Buyer(try.buyer).Post("/v1/orders", tilltest.Basket("starter", try.code)).WantCode(try.refusal)
	}
	for _, payer := range []string{fixturePayer("paid"), "QYR5Z8XDVJNXQ"} {
		for code, refusal := range map[string]string{"LAUNCH": "coupon_already_used", "REF-rui": "referral_not_first_order"} {
			id := shop.Buyer("newcomer").Order("starter", code)
			shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{PayerID: payer}))
			shop.Buyer("newcomer").Capture(id).WantCode(refusal)
			shop.WantCharges(id, 0)
		}
	}
	_, err := fixtureJobs(shop).ImportUsers(shop.T.Context(), strings.NewReader(fixtureCustomers), bulk.Options{})
	shop.Must(err)
	campaign := fixtureCampaign(shop)
	campaign.Count++
	if generated, err := fixtureJobs(shop).Generate(shop.T.Context(), campaign, bulk.Options{}); err != nil || generated.Created != 1 {
		shop.T.Errorf("one more code for the campaign gave %+v, %v", generated, err)
	}
}

// finish does what buyers, PayPal, the app and the operator still have to do.
func (f fixture) finish(shop *tilltest.Shop) {
	wantOpenFindings(shop, "refund_owed", "return_only_at_paypal")
	for _, buyer := range []string{"created", "declined"} {
		shop.Must(shop.PayPal.Approve(f.Orders[buyer], paypalemu.Approval{}))
		shop.Buyer(buyer).Capture(f.Orders[buyer]).Want(http.StatusOK)
	}
	shop.Must(shop.PayPal.CompletePending(f.Orders["pending"]))
	shop.Must(shop.PayPal.CompleteRefund(shop.PayPal.Payment(f.Orders["refunding"]).Refunds[0].ID))
	shop.Must(shop.PayPal.ResolveDispute(shop.PayPal.Payment(f.Orders["disputed"]).Disputes[0].ID, true))
	wantReplayOutcome(shop, soleDeadLetter(shop, "REFUND_FAILED_INSUFFICIENT_FUNDS"), "done")

	hold := tilltest.As[server.Hold](shop.Backend().Key("open").Post("/v1/users/spender/holds", fixtureOpenHold))
	if hold = tilltest.As[server.Hold](shop.Backend().Post("/v1/users/spender/holds/"+hold.ID+"/settle", nil)); hold.Balance != 26 || hold.Held != 0 {
		shop.T.Errorf("settling the open hold gave %+v, want 26 credits and none held", hold)
	}

	// No event arrives, so only what was stored can lead the sweep to the rest.
	shop.Sweep()
	for buyer, id := range f.Orders {
		if buyer != "unheard" {
			shop.WantStatus(id, fixtureStories[buyer].end)
		}
	}
	shop.PayPal.Advance(time.Minute)
	if report := runReconciliation(shop, server.NewReconciliation{Repair: true}); report.Repaired != 1 {
		shop.T.Errorf("the run should repair the unheard refund alone, but found %+v", report.Findings)
	}
	shop.Sweep()
}

func (f fixture) wantQueuedWebhookSent(t *testing.T, endpoint *webhookReceiver) {
	endpoint.mu.Lock()
	defer endpoint.mu.Unlock()
	for _, event := range endpoint.accepted {
		if event.Type == "order.disputed" && event.Data["order_id"] == f.Orders["disputed"] && event.Timestamp.Before(f.Now) {
			return
		}
	}
	t.Errorf("the queued webhook about the dispute is not among %v", endpoint.accepted)
}
