package browser_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/till/till/emulator"
)

// shopAs opens the shop as any user.
func (b tab) shopAs(d dev, userID string) {
	b.t.Helper()
	b.visit(d.URL)
	b.waitUsable("#pay")
	b.eval("window.beforeSignIn = true")
	b.fill("#other-user", userID+"\r")
	b.wait(fmt.Sprintf("!window.beforeSignIn && %s?.textContent === %q", element("#user"), userID))
	b.waitUsable("#pay")
}

// applyCode types a code and waits for the total that it should give.
func (b tab) applyCode(code, total string) {
	b.t.Helper()
	b.waitUsable("#pay")
	b.fill("#code", code+"\r")
	b.wantText("#price .total", total)
}

// payAtPayPal leaves the shop, presses one of PayPal's buttons (#approve, #decline, #pend or #cancel)
// and gives the order's ID.
func (b tab) payAtPayPal(button string) string {
	b.t.Helper()
	b.click("#pay")
	b.waitUsable(button)
	id := b.eval(`new URLSearchParams(location.search).get("token")`)
	b.click(button)
	return id
}

func (b tab) wantBalance(credits string) {
	b.t.Helper()
	b.wait(fmt.Sprintf("%s.textContent === %q", element("#balance"), credits))
}

// buyReferred has ana follow ben's link, add a coupon, be declined and then pay $7.19. That leaves
// her 110 credits and him 23. It gives the order's ID.
func (b tab) buyReferred(d dev) string {
	b.t.Helper()
	b.shopAs(d, "ben")
	link := b.eval(element("#referral-link") + ".value")
	b.shopAs(d, "ana")
	b.visit(link)
	b.wantText("#price .total", "$8.99")
	b.applyCode(" launch20", "$7.19")
	b.look("shop-basket")
	id := b.payAtPayPal("#decline")
	b.wantText("#outcome", "declined")
	b.wantBalance("0")
	b.wantText("#price .total", "$7.19")
	b.look("shop-declined")
	b.click("#retry")
	b.click("#approve")
	b.wantText("#outcome", "110 credits are yours, for $7.19")
	b.wantBalance("110")
	return id
}

func TestShop(t *testing.T) {
	d := startDev(t)
	browser := openTab(t)
	step := func(name string, run func(b tab, d dev)) {
		t.Run(name, func(t *testing.T) { run(tab{t, browser.ctx}, dev{t, d.URL}) })
	}

	step("coupon, referral link and a decline", func(b tab, d dev) {
		id := b.buyReferred(d)
		b.look("shop-paid")
		b.visit(d.URL + "/?token=" + id)
		b.wantText("#outcome", "110 credits are yours")
		b.wantBalance("110")
		b.click(`#users [value="ben"]`)
		b.wantBalance("23")
		b.wantText("#referrals", "1 referred, 23 credits earned")
		b.wantText("#ledger", "Referral reward")
		b.applyCode("LAUNCH20", "$7.99")
		b.click(`.pack:has([value="plus"])`)
		b.wantText("#price .total", "$31.20")
		b.look("shop-referrer")
	})

	step("refusals give their reasons and keep the price", func(b tab, d dev) {
		b.shopAs(d, "chi")
		b.applyCode("FIVEOFF", "$4.99")
		for code, reason := range map[string]string{"REF-nobody": "referral code", "LAUNCH20": "at most one coupon"} {
			b.fill("#code", code+"\r")
			b.wantText("#refusal", reason)
			b.waitUsable("#pay")
			b.wantText("#price .total", "$4.99")
		}
		b.click(".chip")
		b.wantText("#price .total", "$9.99")
		for code, reason := range map[string]string{"NOSUCH": "do not know this code", "LASTYEAR": "has expired", "REF-chi": "your own referral code"} {
			b.fill("#code", code+"\r")
			b.wantText("#refusal", reason)
			b.waitUsable("#pay")
		}
		b.look("shop-refusal")
	})

	step("a new price leaves a half-typed code alone", func(b tab, d dev) {
		b.shopAs(d, "chi")
		b.fill("#code", "FIVE")
		b.click(`.pack:has([value="plus"])`)
		b.wantText("#price .total", "$39.00")
		b.wait(element("#code") + `.value === "FIVE"`)
	})

	step("cancelling keeps the basket", func(b tab, d dev) {
		b.shopAs(d, "canceller")
		b.click(`.pack:has([value="plus"])`)
		b.applyCode("FIVEOFF", "$34.00")
		b.payAtPayPal("#cancel")
		b.wantText("#outcome", "have not been charged")
		b.wantText("#price .total", "$34.00")
		b.wantBalance("0")
	})

	step("a pending payment arrives when it clears", func(b tab, d dev) {
		b.shopAs(d, "waiter")
		id := b.payAtPayPal("#pend")
		b.wantText("#outcome", "pending")
		b.wantBalance("0")
		b.waitUsable("#pay")
		b.applyCode("FIVEOFF", "$4.99")
		b.look("shop-pending")
		d.call(http.MethodPost, "/dev/paypal/orders/"+id+"/complete-pending", "", "")
		b.wantBalance("100")
		b.wantText("#outcome", "100 credits are yours")
		b.wantText("#price .total", "$4.99")
	})

	step("a payer who has used the coupon is not charged", func(b tab, d dev) {
		for _, buyer := range [][2]string{{"first", "are yours"}, {"second", "already used this coupon"}} {
			b.shopAs(d, buyer[0])
			b.applyCode("FIVEOFF", "$4.99")
			b.click("#pay")
			b.click(`[value="TESTPAYERAAAA"]`)
			b.click("#approve")
			b.wantText("#outcome", buyer[1])
		}
		b.wantBalance("0")
	})

	step("a free pack skips PayPal", func(b tab, d dev) {
		b.shopAs(d, "lucky")
		b.applyCode("FREEPACK", "$0.00")
		b.click("#pay")
		b.wantText("#outcome", "100 credits are yours")
		b.wantBalance("100")
	})

	step("the keyboard is enough", func(b tab, d dev) {
		b.shopAs(d, "typist")
		// Past the logo, three users, the ID field and two links lies the currency.
		b.press(strings.Repeat(kb.Tab, 8) + kb.ArrowUp)
		b.wantText("#price .total", "¥1,500")
		b.press(kb.Tab + kb.ArrowDown)
		b.wantText("#price .total", "¥5,800")
		b.press(kb.Tab + "LAUNCH20" + kb.Enter)
		b.wantText("#price .total", "¥4,640")
		b.press(strings.Repeat(kb.Tab, 3) + kb.Enter)
		b.waitUsable("#approve")
		b.press(kb.Tab + kb.Tab + kb.Enter)
		b.wantBalance("500")
	})
}

func TestShopShowsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	config := filepath.Join(t.TempDir(), "till.yaml")
	yaml := "packs: [{id: only, name: '" + markup + "', credits: 5, prices: {GBP: '2.00'}}]\nreferral: {buyer_discount_percent: 50}"
	if err := os.WriteFile(config, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	d, b := startDev(t, "--config", config), openTab(t)
	wantText := func(selector string) {
		t.Helper()
		b.wantText(selector, markup)
		b.wait("document.images.length === 0")
	}
	b.shopAs(d, markup)
	wantText("#user")
	wantText("#packs")
	link := b.eval(element("#referral-link") + ".value")

	d.call(http.MethodPost, "/v1/users/ana/grants", emulator.ServiceKey, `{"credits": 1, "reference": "gift", "reason": "`+markup+`"}`)
	b.shopAs(d, "ana")
	b.visit(link)
	wantText("#codes")
	wantText("#ledger")
	b.look("shop-markup")
	b.click("#pay")
	b.waitUsable("#approve")
	wantText("main")
}
