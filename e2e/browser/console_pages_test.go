package browser_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

const consoleConfig = tilltest.Config + "  referrer_tiers: [{from: 0, percent: 5}, {from: 1000, percent: 10}]\n"

// openConsole signs in with the admin key.
func openConsole(t *testing.T, shop *tilltest.Shop) tab {
	t.Helper()
	b := openTab(t)
	b.visit(shop.URL + "/admin")
	b.choose("Use the admin key")
	b.fill("[name=key]", emulator.AdminKey+"\r")
	b.wantPage("Overview")
	return b
}

// trade makes two months of growing sales.
func trade(shop *tilltest.Shop) {
	shop.AddCoupon(`{"code": "LAUNCH20", "name": "Launch offer", "campaign": "Launch", "percent_off": 20, "max_uses": 500, "combines_with_referral": true}`)
	shop.AddCoupon(`{"code": "PODCAST", "name": "Podcast listeners", "campaign": "Podcasts", "amount_off": {"USD": "5.00"}, "bonus_credits": 25, "combines_with_referral": true}`)
	shop.AddCoupon(`{"code": "SUMMER", "percent_off": 15, "expires_at": "2025-08-31"}`)
	referrers := []string{"ben", "ben", "chi", "dee"}
	for _, user := range referrers {
		shop.Buyer(user)
	}
	random := rand.New(rand.NewPCG(7, 7))
	for day := range 60 {
		shop.PayPal.Advance(24 * time.Hour)
		for range 1 + day/12 + random.IntN(4) {
			codes := [][]string{nil, nil, {"LAUNCH20"}, {"PODCAST"}}[random.IntN(4)]
			if random.IntN(4) == 0 {
				codes = append(codes, "REF-"+referrers[random.IntN(4)])
			}
			id := shop.Buyer(fmt.Sprintf("u%012x", random.Int64N(1<<48))).Buy([]string{"starter", "starter", "pro"}[random.IntN(3)], codes...)
			if random.IntN(22) == 0 {
				shop.Admin().Key(id).Post("/v1/admin/orders/"+id+"/refunds", nil).Want(http.StatusOK)
			}
		}
	}
	// The route would leave the rest to the sweep if a slow machine used up its budget.
	_, err := shop.App.Reconcile.Run(shop.T.Context(), reconcile.Options{By: "admin"})
	shop.Must(err)
	shop.Sweep()
}

// makeTrouble leaves an order with a refund, a dead letter for a refund that PayPal refused with the
// given words, and a finding for a refund that Till was not told of.
func makeTrouble(shop *tilltest.Shop, id, issue string) {
	shop.Admin().Key("part").Post("/v1/admin/orders/"+id+"/refunds", `{"amount": "2.00"}`).Want(http.StatusOK)
	_, err := shop.PayPal.Refund(id, "1.00")
	shop.Must(err)
	altered := shop.Buyer("eve").Approved("starter")
	shop.Must(shop.PayPal.Patch(altered, paypalemu.Patch{Amount: "0.01"}))
	shop.Must(shop.PayPal.BrowserCapture(altered))
	// Till tries again for a while after an issue that it does not know.
	refused := -1
	for range 100 {
		if calls := shop.PayPal.CallsTo(paypalemu.OpRefund); calls > refused {
			refused = calls
			shop.PayPal.RefuseNextRefund(issue)
		}
		shop.Sweep()
		shop.PayPal.Advance(4 * time.Hour)
		if len(tilltest.As[server.List[server.DeadLetter]](shop.Admin().Get("/v1/admin/dead-letters")).Data) > 0 {
			return
		}
	}
	shop.T.Fatal("the refused refund never became a dead letter")
}

func TestConsolePages(t *testing.T) {
	shop := tilltest.NewShop(t, consoleConfig)
	b := openConsole(t, shop)
	lists := map[string]string{
		"orders": "Orders", "coupons": "Coupons", "campaigns": "Campaigns", "referrers": "Top referrers", "reconciliation": "Reconciliation", "dead-letters": "Dead letters",
	}
	b.look("console-empty-overview")
	for route, title := range lists {
		b.goTo("/"+route, title)
		b.waitUsable(".empty")
	}
	b.look("console-empty-list")

	trade(shop)
	b.goTo("/", "Overview")
	b.wantText(".notice", "Nothing needs your attention")
	b.look("console-overview")
	id := shop.Buyer("ana").Buy("pro", "LAUNCH20", "REF-ben")
	makeTrouble(shop, id, "REFUND_FAILED_INSUFFICIENT_FUNDS")
	b.goTo("/reconciliation", "Reconciliation")
	b.choose("Run now")
	b.choose("Run")
	b.wantText(".heading .badge", "Differences")
	b.look("console-report")
	for route, title := range lists {
		b.goTo("/"+route, title)
		b.waitUsable("tbody tr")
		b.look("console-" + route)
	}
	for _, page := range [][3]string{
		{"attention", "/", "Overview"}, {"order", "/orders/" + id, "$56.88"}, {"user", "/users/ben", "ben"},
		{"coupon", "/coupons/PODCAST", "PODCAST"}, {"campaign", "/campaigns/Launch", "Launch"},
	} {
		b.goTo(page[1], page[2])
		b.look("console-" + page[0])
	}

	b.goTo("/orders", "Orders")
	b.choose("Show more")
	b.wait(`document.querySelectorAll("tbody tr").length === 50`)
	b.search("nothing at all", "Search")
	b.wantText(".empty", "Nothing found")
	b.look("console-search")

	b.goTo("/dead-letters", "Dead letters")
	b.choose("Replay")
	b.choose("Replay")
	b.wantReport("succeeded")
	b.wantText(".empty", "No dead letters")

	b.eval(`(window.realFetch = window.fetch, window.fetch = () => Promise.reject(), location.hash = "/")`)
	b.wantText("[role=alert]", "no answer")
	b.look("console-error")
	b.eval("window.fetch = window.realFetch")
	b.choose("Try again")
	b.wantPage("Overview")
}

func TestConsoleManagesCoupons(t *testing.T) {
	shop := tilltest.NewShop(t, consoleConfig)
	b := openConsole(t, shop)
	coupon := func(code string) server.Coupon {
		return tilltest.As[server.Coupon](shop.Admin().Get("/v1/admin/coupons/" + code))
	}

	b.goTo("/coupons", "Coupons")
	b.choose("New coupon")
	b.waitUsable("[name=max_uses]")
	b.fill("[name=code]", "autumn\r")
	b.wantText("dialog [role=alert]", "needs percent_off, amount_off or bonus_credits")
	b.fill("[name=amount_off][data-currency=USD]", "2.50")
	b.fill("[name=max_uses]", "5")
	b.look("console-new-coupon")
	b.choose("More conditions")
	b.click("[name=packs][value=pro]")
	b.look("console-new-coupon-conditions")
	b.choose("Create coupon")
	b.wantReport("Created AUTUMN")

	b.goTo("/coupons/AUTUMN", "AUTUMN")
	b.choose("Edit")
	b.fill("[name=bonus_credits]", "7")
	b.fill("[name=max_uses]", "\r")
	b.wantReport("Saved AUTUMN")
	b.choose("Disable")
	b.choose("Disable")
	b.wantText(".heading .badge", "Disabled")
	if got := coupon("AUTUMN"); got.AmountOff["USD"] != "2.50" || got.BonusCredits != 7 || got.MaxUses != nil || len(got.Packs) != 1 || !got.Disabled {
		t.Errorf("the coupon is %+v", got)
	}

	b.goTo("/coupons", "Coupons")
	b.choose("Import")
	upload := func(name, rows string) {
		file := filepath.Join(t.TempDir(), name)
		shop.Must(os.WriteFile(file, []byte("code,percent_off\n"+rows), 0o600))
		b.do("choosing a file", chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
		b.choose("Check the file")
	}
	upload("faulty.csv", "ONE,10\nTWO,plenty\n")
	b.wantText("dialog table", "percent_off")
	b.look("console-import")
	upload("sound.csv", "ONE,10\nTWO,20\n")
	b.wantText("dialog", "2 new coupons")
	shop.Admin().Get("/v1/admin/coupons/TWO").Want(http.StatusNotFound)
	b.choose("Import")
	b.wantReport("Imported 2 new coupons")
	if got := coupon("TWO").PercentOff; got != 20 {
		t.Errorf("the imported coupon takes %v percent off, want 20", got)
	}

	b.goTo("/campaigns", "Campaigns")
	b.choose("Generate codes")
	b.fill("[name=percent_off]", "50")
	b.fill("[name=campaign]", "Fair 1/2")
	b.fill("[name=count]", "3\r")
	b.wantPage("Fair 1/2")
	b.wait(`document.querySelectorAll("tbody tr").length === 3`)
	b.wantText("tbody", "0 of 1")

	// The file is read in the page, so that the test leaves nothing among the user's downloads.
	b.eval(`(HTMLAnchorElement.prototype.click = () => {}, URL.createObjectURL = (file) => (file.text().then((text) => window.saved = text), ""))`)
	b.choose("Export codes")
	b.choose("Download CSV")
	b.wait(`window.saved?.split("Fair 1/2").length === 4`)
	id := shop.Buyer("ana").Buy("starter")
	b.goTo("/orders", "Orders")
	b.choose("Export")
	b.eval(`(document.querySelector("[name=from]").value = "2020-01-01", document.querySelector("[name=to]").value = "2099-01-01")`)
	b.choose("Download CSV")
	b.wait(fmt.Sprintf("window.saved.includes(%q)", id))
}

func TestConsoleShowsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	shop := tilltest.NewShop(t, consoleConfig)
	b := openConsole(t, shop)
	shop.AddCoupon(`{"code": "MARKUP", "name": "` + markup + `", "campaign": "` + markup + `", "percent_off": 10}`)
	id := shop.Buyer(markup).Buy("starter", "MARKUP")
	shop.Buyer("ana").Buy("starter", "REF-"+markup)
	makeTrouble(shop, id, markup)
	shop.Admin().Post("/v1/admin/reconciliations", "{}").Want(http.StatusOK)
	wantText := func(selector string) {
		t.Helper()
		b.wantText(selector, markup)
		b.wait("document.images.length === 0")
	}

	b.goTo("/users/"+url.PathEscape(markup), markup)
	b.choose("Adjust balance")
	b.fill("[name=credits]", "-5")
	b.look("console-adjust")
	b.fill("[name=reason]", markup+"\r")
	b.wantReport("The balance is now")
	wantText("tbody")
	b.look("console-markup")

	b.goTo("/reconciliation", "Reconciliation")
	b.choose("Resolve")
	b.fill("[name=note]", markup+"\r")
	b.wantReport("resolved")
	for route, title := range map[string]string{
		"/": "Overview", "/orders/" + id: "$8.99", "/coupons": "Coupons", "/coupons/MARKUP": "MARKUP", "/campaigns": "Campaigns",
		"/referrers": "Top referrers", "/dead-letters": "Dead letters", "/reconciliation?findings=resolved": "Reconciliation",
	} {
		b.goTo(route, title)
		wantText("main")
	}
	b.search(markup, "Search")
	wantText("tbody")
}
