package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"

	"github.com/till/till/credits"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/figures"
	"github.com/till/till/internal/money"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

const figuresConfig = tilltest.Config + "  referrer_tiers: [{from: 0, percent: 10}]\ntime_zone: Pacific/Auckland\n"

func overviewOf(shop *tilltest.Shop) server.Overview {
	shop.T.Helper()
	return tilltest.As[server.Overview](shop.Admin().Get("/v1/admin/overview?days=7"))
}

func figuresAt(instance *tilltest.Instance) figures.Service {
	return figures.Service{Store: instance.App.Store, Zone: instance.App.Config.Zone}
}

// weekOfDollars reads the totals as they stand, without the counting that the overview does first.
func weekOfDollars(shop *tilltest.Shop) (week figures.Sums) {
	shop.T.Helper()
	days, err := figuresAt(shop.Instance).Days(shop.T.Context(), 7)
	shop.Must(err)
	for _, day := range days {
		week = week.Plus(day.ByCurrency["USD"])
	}
	return week
}

// passToShopHour moves the clock on to the next time that the shop's clock shows this hour.
func passToShopHour(shop *tilltest.Shop, hour int) {
	now := shop.PayPal.Now().In(shop.App.Config.Zone)
	next := time.Date(now.Year(), now.Month(), now.Day(), hour, 0, 0, 0, now.Location())
	if next.Before(now) {
		next = next.AddDate(0, 0, 1)
	}
	shop.PayPal.Advance(next.Sub(now))
}

func TestFiguresFallOnTheShopsDays(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, figuresConfig)
	shop.AddCoupon(`{"code": "SPRING", "campaign": "Spring/27", "percent_off": 20, "bonus_credits": 5, "combines_with_referral": true}`)
	shop.Buyer("ben").Order("pro")
	passToShopHour(shop, 23)
	id := shop.Buyer("ana").Buy("starter", "SPRING", "REF-ben")
	fee := shop.Inspect(id).Payment.Fee
	if got := overviewOf(shop).Series[0].Total.Revenue; got != "7.19" {
		t.Errorf("just after the purchase, revenue is %s, want 7.19", got)
	}

	passToShopHour(shop, 1)
	shop.Admin().Do(http.MethodPatch, "/v1/admin/coupons/SPRING", `{"campaign": "Other"}`).Want(http.StatusOK)
	shop.Admin().Key("all").Post("/v1/admin/orders/"+id+"/refunds", nil).Want(http.StatusOK)
	for _, user := range []string{"chi", "dee"} {
		yen := tilltest.As[server.Order](shop.Buyer(user).Post("/v1/orders", server.Basket{Pack: "starter", Currency: "JPY"})).ID
		shop.Must(shop.PayPal.Approve(yen, paypalemu.Approval{}))
		shop.Buyer(user).Capture(yen).Want(http.StatusOK)
	}

	overview := overviewOf(shop)
	if today := shop.PayPal.Now().In(shop.App.Config.Zone).Format(time.DateOnly); overview.Dates[6] != today {
		t.Errorf("the last date is %s, want %s", overview.Dates[6], today)
	}
	if yen := overview.Series[0].Total; yen.Currency != "JPY" || yen.Revenue != "3000" || yen.Orders != 2 {
		t.Errorf("the first series is %+v, want two orders for 3000 JPY", yen)
	}
	dollars := overview.Series[1]
	sold, refunded := dollars.Days[5], dollars.Days[6]
	want := server.Figures{Currency: "USD", Orders: 1, Revenue: "7.19", Refunds: "0.00", Fees: fee, Net: sold.Net, Discounts: "2.80", Bonuses: 15, Rewards: 27}
	if diff := cmp.Diff(want, sold); diff != "" {
		t.Errorf("the day of the sale (-want +got):\n%s", diff)
	}
	if refunded.Orders != 0 || refunded.Refunds != "7.19" || refunded.Rewards != -27 {
		t.Errorf("the day of the refund is %+v", refunded)
	}
	if total := dollars.Total; total.Net != "-"+total.Fees && total.Fees != "0.00" {
		t.Errorf("after a full refund the shop has lost only fees, but the total is %+v", total)
	}
	for path, name := range map[string]string{"coupons?codes=spring": "SPRING", "campaigns?name=Spring/27": "Spring/27"} {
		got := tilltest.As[server.List[server.Earnings]](shop.Admin().Get("/v1/admin/earnings/" + path)).Data
		if diff := cmp.Diff([]server.Earnings{{Name: name, Figures: []server.Figures{dollars.Total}}}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestFiguresStayExactWhileInstancesRaceAndFail(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, figuresConfig)
	shop.Buyer("ben")
	counters := []*tilltest.Instance{shop.AddInstance(), shop.AddInstance()}
	random := rand.New(rand.NewPCG(1, 2))
	var ids []string
	for round := range 8 {
		ids = append(ids, shop.Buyer(fmt.Sprint("buyer", round)).Buy("pro", "REF-ben"))
		var counting sync.WaitGroup
		for _, counter := range counters {
			counter.Tap.FailNextCommit(random.IntN(2) == 0, codes.Unavailable)
			counting.Go(func() { _ = figuresAt(counter).Count(t.Context(), true) })
		}
		refund := fmt.Sprintf(`{"amount": "%d.37"}`, random.IntN(8))
		shop.Admin().Key(fmt.Sprint(round)).Post("/v1/admin/orders/"+ids[random.IntN(len(ids))]+"/refunds", refund).Want(http.StatusOK)
		counting.Wait()
		shop.PayPal.Advance(time.Duration(random.IntN(600)) * time.Minute)
	}
	shop.PayPal.Advance(3 * time.Minute)
	shop.Admin().Post("/v1/admin/sweep", nil).Want(http.StatusOK)

	got := weekOfDollars(shop)
	want := figures.Sums{Orders: 8, Revenue: 8 * 7110, Discounts: 8 * 790, Bonuses: 8 * 10, Fees: got.Fees, Rewards: shop.Account("ben").Balance}
	for _, id := range ids {
		refunded, err := money.Currency("USD").Parse(shop.Inspect(id).Refunded)
		shop.Must(err)
		want.Refunds += refunded
	}
	if diff := cmp.Diff(want, got); diff != "" || want.Rewards == credits.Amount(8*110) {
		t.Errorf("the week, in which ben kept %d credits (-want +got):\n%s", want.Rewards, diff)
	}
}

func TestFiguresCostACaptureNothingAndAnIdlePassTwoReads(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, figuresConfig)
	shop.Buyer("ana").Buy("starter")
	if got := weekOfDollars(shop); got != (figures.Sums{}) {
		t.Errorf("the capture itself counted %+v", got)
	}
	shop.PayPal.Advance(3 * time.Minute)
	shop.Must(figuresAt(shop.Instance).Count(t.Context(), false))
	if got := weekOfDollars(shop).Revenue; got != 999 {
		t.Errorf("after a pass, revenue is %d, want 999", got)
	}
	before := shop.Tap.Counts()
	shop.Must(figuresAt(shop.Instance).Count(t.Context(), false))
	if idle := shop.Tap.Counts().Sub(before); idle.Reads != 2 || idle.Writes != 0 {
		t.Errorf("an idle pass cost %+v, want two reads", idle)
	}
}

func TestOverviewSaysWhatNeedsAttention(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, figuresConfig)
	shop.Subscribe()
	shop.PayPal.HoldWebhooks()
	settle := func() {
		shop.Must(shop.PayPal.FlushWebhooks(paypalemu.Delivery{}))
		shop.Sweep()
	}
	concerns := func() map[string][]string {
		byKind := map[string][]string{}
		for _, concern := range overviewOf(shop).Attention {
			byKind[concern.Kind] = concern.IDs
		}
		return byKind
	}
	ana := shop.Buyer("ana")
	disputed, pending, altered := ana.Buy("starter"), ana.Order("starter"), ana.Approved("starter")
	dispute, err := shop.PayPal.OpenDispute(disputed, "")
	shop.Must(err)
	shop.Must(shop.PayPal.Approve(pending, paypalemu.Approval{Outcome: paypalemu.Pends}))
	ana.Capture(pending).Want(http.StatusAccepted)
	shop.Must(shop.PayPal.Patch(altered, paypalemu.Patch{Amount: "0.01"}))
	shop.Must(shop.PayPal.BrowserCapture(altered))
	elsewhere := ana.Approved("starter") // Its money never came here, so it needs no attention.
	shop.Must(shop.PayPal.Patch(elsewhere, paypalemu.Patch{PayeeID: "OTHERMERCHANT"}))
	shop.Must(shop.PayPal.BrowserCapture(elsewhere))
	shop.PayPal.RefuseNextRefund("REFUND_FAILED_INSUFFICIENT_FUNDS")
	sweepAfter(shop, 3*time.Minute)
	settle()
	settle()

	got := concerns()
	for kind, id := range map[string]string{"open_dispute": disputed, "pending_payment": pending, "unreturned_payment": altered} {
		if !slices.Equal(got[kind], []string{id}) {
			t.Errorf("%s lists %v, want %s", kind, got[kind], id)
		}
	}
	if len(got["dead_letter"]) != 1 {
		t.Fatalf("the refused refund is no dead letter: %v", got)
	}

	shop.Admin().Post("/v1/admin/dead-letters/"+got["dead_letter"][0]+"/replay", nil).Want(http.StatusOK)
	shop.Must(shop.PayPal.CompletePending(pending))
	shop.Must(shop.PayPal.ResolveDispute(dispute, true))
	_, err = shop.PayPal.Reverse(disputed, "")
	shop.Must(err)
	settle()
	if got := concerns(); len(got) != 0 {
		t.Errorf("with everything settled, the overview still lists %v", got)
	}
	// The rejected payment is no sale, and the chargeback counts once though it came two ways.
	if total := overviewOf(shop).Series[0].Total; total.Orders != 2 || total.Revenue != "19.98" || total.Refunds != "9.99" {
		t.Errorf("the total is %+v", total)
	}
}

func TestCampaignsAreListedOnceEachBeforeAnySale(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, figuresConfig)
	for i, campaign := range []string{"B", "A", "", "A b", "A", "B"} {
		shop.AddCoupon(fmt.Sprintf(`{"code": "C%d", "campaign": %q, "percent_off": 5}`, i, campaign))
	}
	first := tilltest.As[server.List[server.Earnings]](shop.Admin().Get("/v1/admin/earnings/campaigns?limit=2"))
	rest := tilltest.As[server.List[server.Earnings]](shop.Admin().Get("/v1/admin/earnings/campaigns?limit=2&cursor=" + *first.NextCursor))
	var names []string
	for _, each := range slices.Concat(first.Data, rest.Data) {
		names = append(names, each.Name)
	}
	if !slices.Equal(names, []string{"A", "A b", "B"}) || rest.NextCursor != nil {
		t.Errorf("the campaigns are %q, and then comes %v", names, rest.NextCursor)
	}
}
