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
	"golang.org/x/sync/errgroup"

	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// twoTierProgramme pays 5% up to a volume of 100, and 50% from there.
const twoTierProgramme = tilltest.Config + "  referrer_tiers: [{from: 0, percent: 5}, {from: 100, percent: 50}]\n"

func auditedLedgerOf(shop *tilltest.Shop, userID string) []server.AuditedEntry {
	return rowsOfEveryPage[server.AuditedEntry](shop.Admin(), "/v1/admin/users/"+userID+"/ledger?limit=100")
}

func standingOfReferrer(shop *tilltest.Shop, userID string) server.Referrals {
	shop.T.Helper()
	return tilltest.As[server.Referrals](shop.Buyer(userID).Get("/v1/me/referrals"))
}

// postUntilDecided asks again after a 202 or 503, as the API tells clients to. A slow machine gives some.
func postUntilDecided(caller tilltest.Caller, path string, body any) tilltest.Reply {
	reply := caller.Post(path, body)
	for tries := 1; (reply.Status == http.StatusAccepted || reply.Status == http.StatusServiceUnavailable) && tries < 10; tries++ {
		reply = caller.Post(path, body)
	}
	return reply
}

func TestThousandReferredOrdersEarnWhatTheFormulaGives(t *testing.T) {
	shop := tilltest.NewShop(t, tilltest.Config+
		"  referrer_tiers: [{from: 0, percent: 2.5}, {from: 20000, percent: 7.25}, {from: 50000, percent: 11}]\n")
	instances := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	shop.Buyer("rui")
	var buyers errgroup.Group
	buyers.SetLimit(100)
	for i := range 1000 {
		buyers.Go(func() error {
			buyer := shop.Buyer(fmt.Sprint("buyer-", i)).At(instances[i%2])
			id := buyer.Approved("starter", "REF-rui")
			postUntilDecided(buyer, "/v1/orders/"+id+"/capture", nil).Want(http.StatusOK)
			if amount, refunded := map[int]string{0: "8.99", 3: "3.00"}[i%10]; refunded {
				postUntilDecided(shop.Admin().At(instances[i/10%2]).Key(id), "/v1/admin/orders/"+id+"/refunds", server.NewRefund{Amount: &amount}).Want(http.StatusOK)
			}
			return nil
		})
	}
	shop.Must(buyers.Wait())

	// An order's volume is 100 × 8.99 / 9.99 = 89. A refund of 3.00 takes 29 of it, and 6 of the flat 20.
	const volume, flat = 800*89 + 100*60, 800*20 + 100*14
	const earned = flat + (20000*250+30000*725+(volume-50000)*1100)/10000
	shop.WantBalance("rui", earned)
	if got := standingOfReferrer(shop, "rui"); got.Referred != 1000 || got.YearVolume != volume || got.Earned != earned {
		t.Errorf("got %+v, want 1000 buyers, a volume of %d and earnings of %d", got, volume, earned)
	}
	ledger, total := auditedLedgerOf(shop, "rui"), int64(volume)
	for _, entry := range ledger {
		if entry.Audit.VolumeAfter != total || entry.Audit.Flat+entry.Audit.Tiered != entry.Credits {
			t.Fatalf("entry %d of %d credits has the audit %+v, and the next starts from %d", entry.Number, entry.Credits, entry.Audit, total)
		}
		total = entry.Audit.VolumeBefore
	}
	if len(ledger) != 1200 || total != 0 {
		t.Errorf("%d entries lead back to a volume of %d, want 1200 and 0", len(ledger), total)
	}
}

func TestOrdersAndRefundsLandInTheRightReferralYear(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, "time_zone: America/New_York"+twoTierProgramme+"  year_starts: \"04-01\"\n")
	newYork, err := time.LoadLocation("America/New_York")
	shop.Must(err)
	year := shop.PayPal.Now().Year() + 1
	shop.Buyer("rui")
	// It is April in UTC already.
	shop.PayPal.Advance(time.Date(year, time.March, 31, 23, 30, 0, 0, newYork).Sub(shop.PayPal.Now()))
	early := shop.Buyer("ana").Buy("starter", "REF-rui")
	shop.Buyer("ben").Buy("starter", "REF-rui")
	late := shop.Buyer("cai").Approved("starter", "REF-rui")
	shop.PayPal.Advance(31 * time.Minute)
	shop.Buyer("cai").Capture(late).Want(http.StatusOK)
	shop.Admin().Key("refund").Post("/v1/admin/orders/"+early+"/refunds", nil).Want(http.StatusOK)

	crossing := []server.Rate{{Volume: 11, Percent: 5}, {Volume: 78, Percent: 50}}
	want := []server.RewardAudit{
		{Year: year - 1, VolumeBefore: 178, VolumeAfter: 89, Flat: -20, Tiered: -40, Rates: crossing},
		{Year: year, VolumeAfter: 89, Flat: 20, Tiered: 4, Rates: []server.Rate{{Volume: 89, Percent: 5}}},
		{Year: year - 1, VolumeBefore: 89, VolumeAfter: 178, Flat: 20, Tiered: 40, Rates: crossing},
		{Year: year - 1, VolumeAfter: 89, Flat: 20, Tiered: 4, Rates: []server.Rate{{Volume: 89, Percent: 5}}},
	}
	var got []server.RewardAudit
	for _, entry := range auditedLedgerOf(shop, "rui") {
		got = append(got, *entry.Audit)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the audit records (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(server.Referrals{
		Code: "REF-rui", Referred: 3, Earned: 48, Year: year, YearEarned: 24, YearVolume: 89,
		Tier: &server.Tier{Percent: 5}, NextTier: &server.Tier{From: 100, Percent: 50}, VolumeToNext: 11,
	}, standingOfReferrer(shop, "rui")); diff != "" {
		t.Errorf("the standing (-want +got):\n%s", diff)
	}
	lastYear := rowsOfEveryPage[server.Referrer](shop.Admin(), fmt.Sprint("/v1/admin/referrers?year=", year-1))
	if diff := cmp.Diff([]server.Referrer{{UserID: "rui", Year: year - 1, Referred: 2, Volume: 89, Earned: 24}}, lastYear); diff != "" {
		t.Errorf("last year's referrers (-want +got):\n%s", diff)
	}
}

func TestFiveAccountsWithOnePayerEarnOneRewardOrNone(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	instances := []*tilltest.Instance{shop.Instance, shop.AddInstance()}
	shop.Buyer("rui").Capture(approvedByPayer(shop, "rui", "OWNPAYER")).Want(http.StatusOK)
	for _, c := range []struct {
		payer, refusal string
		charges        int64
	}{{"OWNPAYER", "referral_self", 0}, {"NEWPAYER", "referral_not_first_order", 1}} {
		var charges atomic.Int64
		var all sync.WaitGroup
		for i := range 5 {
			all.Go(func() {
				userID := fmt.Sprint(c.payer, i)
				id := approvedByPayer(shop, userID, c.payer, "REF-rui")
				if reply := shop.Buyer(userID).At(instances[i%2]).Capture(id); reply.Status != http.StatusOK {
					reply.WantCode(c.refusal)
				}
				charges.Add(int64(shop.PayPal.Payment(id).Charges))
			})
		}
		all.Wait()
		if charges.Load() != c.charges {
			t.Errorf("%s was charged %d times, want %d", c.payer, charges.Load(), c.charges)
		}
		shop.WantBalance("rui", 100+20*int(c.charges))
	}
}

func TestEachMisuseOfAReferralCodeHasItsOwnRefusal(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Buyer("rui")
	shop.Buyer("ana").Buy("starter", " ref-rui ")
	for _, c := range []struct{ buyer, code, want string }{
		{"ben", "REF-nobody", "referral_unknown"},
		{"ben", "REF-RUI", "referral_unknown"},
		{"ben", "REF-", "referral_unknown"},
		{"rui", "REF-rui", "referral_self"},
		{"rui", "REF-ana", "referral_circular"},
		{"ana", "REF-rui", "referral_not_first_order"},
	} {
		shop.Buyer(c.buyer).Post("/v1/orders", tilltest.Basket("starter", c.code)).WantCode(c.want)
	}

	packsOnly, _, _ := strings.Cut(tilltest.Config, "referral:")
	plain := tilltest.NewShop(t, packsOnly)
	plain.Buyer("ana").Post("/v1/quotes", tilltest.Basket("starter", "REF-rui")).WantCode("referral_disabled")
	if got := standingOfReferrer(plain, "ana"); got.Earned != 0 || got.Tier != nil {
		t.Errorf("without a programme the standing is %+v", got)
	}
}

func TestLaterOrdersEarnOnlyWhenAllAreRewarded(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]int{"first": 20 + 4, "all": 20 + 5 + 44} {
		shop := tilltest.NewShop(t, twoTierProgramme+"  rewarded_orders: "+setting+"\n")
		shop.Buyer("rui")
		shop.Buyer("ana").Buy("starter", "REF-rui")
		later := shop.Buyer("ana").Buy("starter")
		shop.WantBalance("ana", 210)
		shop.WantBalance("rui", want)
		if total, referred := shop.Inspect(later).Total, standingOfReferrer(shop, "rui").Referred; total != "9.99" || referred != 1 {
			t.Errorf("%s: the later order cost %s and %d buyers count, want 9.99 and 1", setting, total, referred)
		}
		shop.Admin().Key("refund").Post("/v1/admin/orders/"+later+"/refunds", nil).Want(http.StatusOK)
		shop.WantBalance("rui", 20+4)
	}
}

func TestRefundAfterAChangeOfTiersTakesNoMoreThanTheYearEarned(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, twoTierProgramme)
	shop.Buyer("rui")
	first := shop.Buyer("ana").Buy("starter", "REF-rui")
	shop.YAML = tilltest.Config
	shop.Buyer("ben").At(shop.AddInstance()).Buy("pro", "REF-rui")
	shop.WantBalance("rui", 20+4+20)
	// Under the first order's tiers its volume now lies in the 50% band, which would take 44.
	shop.Admin().Key("refund").Post("/v1/admin/orders/"+first+"/refunds", nil).Want(http.StatusOK)
	shop.WantBalance("rui", 20)
}

func TestReferrerLearnsNothingOfTheBuyer(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, twoTierProgramme)
	referrer := shop.Buyer("rui")
	id := shop.Buyer("secret-buyer").Buy("starter", "REF-rui")
	shop.Admin().Key("refund").Post("/v1/admin/orders/"+id+"/refunds", nil).Want(http.StatusOK)
	for _, path := range []string{"/v1/me", "/v1/me/referrals", "/v1/me/ledger", "/v1/orders"} {
		if body := string(referrer.Get(path).Want(http.StatusOK).Body); strings.Contains(body, "secret") || strings.Contains(body, id) {
			t.Errorf("%s gives the buyer away: %s", path, body)
		}
	}
}

func TestLedgerCursorShowsAReferrerNoOrder(t *testing.T) {
	shop := storyShop(t)
	shop.Buyer("rui").Buy("starter")
	shop.Buyer("ana").Buy("starter", "REF-rui")
	if page := tilltest.As[server.List[server.Entry]](shop.Buyer("rui").Get("/v1/me/ledger?limit=1")); *page.NextCursor != "2" {
		t.Errorf("the cursor is %q, want only the entry's number", *page.NextCursor)
	}
}
