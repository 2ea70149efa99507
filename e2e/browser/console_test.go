package browser_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/till/till/emulator"
	"github.com/till/till/server"
)

// signIn sends the console's sign-in form as one of the users of `till dev`.
func (b tab) signIn(d dev, user, password string) {
	b.t.Helper()
	b.eval("sessionStorage.removeItem('till.console')")
	b.visit(d.URL + "/admin")
	b.fill("[name=email]", user+"@example.com")
	b.fill("[name=password]", password+"\r")
}

// wantPage waits until the console has loaded all of a page with this title.
func (b tab) wantPage(title string) {
	b.t.Helper()
	b.wantText("h1", title)
	b.wait(`!document.querySelector("main [aria-busy]")`)
	if failure := b.eval(`document.querySelector("main [role=alert] .empty")?.innerText ?? ""`); failure != "" {
		b.t.Errorf("the page %q says: %s", title, failure)
	}
}

func (b tab) goTo(route, title string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("(%s?.remove(), location.hash = %q)", element("h1"), route))
	b.wantPage(title)
}

func (b tab) search(query, title string) {
	b.t.Helper()
	b.eval(element("h1") + "?.remove()")
	b.fill("#search", query+"\r")
	b.wantPage(title)
}

// choose clicks the button or summary with this label, in the dialog if one is open.
func (b tab) choose(label string) {
	b.t.Helper()
	control := fmt.Sprintf(`[...(document.querySelector("dialog") ?? document).querySelectorAll("button, summary")].find((b) => b.innerText === %q)`, label)
	b.wait(control)
	b.eval(fmt.Sprintf(`(%s?.removeAttribute("data-chosen"), %s.dataset.chosen = "")`, element("[data-chosen]"), control))
	b.click("[data-chosen]")
}

func (b tab) wantReport(text string) {
	b.t.Helper()
	b.wantText(".toasts", text)
}

// tabTo presses Tab until the focus is on something with this text.
func (b tab) tabTo(text string) {
	b.t.Helper()
	for range 40 {
		if b.press(kb.Tab); b.eval("document.activeElement.innerText") == text {
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %q", text)
}

func TestConsole(t *testing.T) {
	d := startDev(t)
	browser := openTab(t)
	id := browser.buyReferred(d)
	step := func(name string, run func(b tab, d dev)) {
		t.Run(name, func(t *testing.T) { run(tab{t, browser.ctx}, dev{t, d.URL}) })
	}
	wantRefunds := func(d dev, want int) {
		d.t.Helper()
		var order server.AdminOrder
		if err := json.Unmarshal([]byte(d.call(http.MethodGet, "/v1/admin/orders/"+id, emulator.AdminKey, "")), &order); err != nil || len(order.Returns) != want {
			d.t.Errorf("the order has the refunds %v (error %v), want %d", order.Returns, err, want)
		}
	}

	step("a wrong password and a buyer's account open nothing", func(b tab, d dev) {
		b.signIn(d, "admin", "guess")
		b.wantText("[role=alert]", "password is wrong")
		b.look("console-sign-in")
		b.signIn(d, "ana", "password")
		b.wantText("[role=alert]", "neither the admin nor the support claim")
		b.wait(`!document.querySelector(".frame") && !sessionStorage.getItem("till.console")`)
	})

	step("support reads and cannot act", func(b tab, d dev) {
		b.signIn(d, "support", "password")
		b.wantText(".who", "Read only")
		for route, title := range map[string]string{
			"/orders": "Orders", "/orders/" + id: "$7.19", "/users/ana": "ana", "/coupons": "Coupons", "/coupons/LAUNCH20": "LAUNCH20", "/campaigns": "Campaigns", "/reconciliation": "Reconciliation",
		} {
			b.goTo(route, title)
			if buttons := b.eval(`[...document.querySelectorAll("main button:not([hidden])")].map((b) => b.innerText)`); buttons != "" {
				b.t.Errorf("support is offered %s at %s", buttons, route)
			}
		}
	})

	step("the overview shows the purchase at once", func(b tab, d dev) {
		b.signIn(d, "admin", "password")
		b.wantText(".revenue strong", "$7.19")
		b.wantText(".reward_credits strong", "23 credits")
	})

	step("an old token is renewed", func(b tab, _ dev) {
		b.eval(`sessionStorage.setItem("till.console", JSON.stringify({...JSON.parse(sessionStorage.getItem("till.console")), token: "old", expiresAt: 0}))`)
		b.search("ANA@example.com", "ana")
		b.wantBalance("110")
		b.wait(`!performance.getEntries().some((request) => request.name.includes("example.com"))`)
	})

	step("a double click refunds once", func(b tab, d dev) {
		b.search(id, "$7.19")
		b.choose("Refund")
		b.fill("[name=amount]", "1.00")
		b.look("console-refund")
		b.do("double-clicking", chromedp.DoubleClick(chromedp.CSS("dialog [type=submit]")))
		b.wantReport("Refunded $1.00")
		wantRefunds(d, 1)
	})

	step("a retry after a lost answer refunds once", func(b tab, d dev) {
		b.wantPage("$7.19")
		b.choose("Refund")
		b.eval(`((real) => window.fetch = (...args) => (window.fetch = real, real(...args).then(() => Promise.reject())))(window.fetch)`)
		b.fill("[name=amount]", "2.00\r")
		b.wantText("dialog [role=alert]", "no answer")
		b.press(kb.Enter)
		b.wantReport("Refunded $2.00")
		wantRefunds(d, 2)
	})

	step("a refund that PayPal refused can be tried again", func(b tab, d dev) {
		b.wantPage("$7.19")
		b.choose("Refund")
		d.call(http.MethodPost, "/dev/paypal/refunds/refuse-next", "", `{"issue": "REFUND_FAILED_INSUFFICIENT_FUNDS"}`)
		b.fill("[name=amount]", "0.19\r")
		b.wantText("dialog [role=alert]", "PayPal refused")
		b.press(kb.Enter)
		b.wantReport("Refunded $0.19")
	})

	step("the keyboard finds the order and refunds the rest", func(b tab, _ dev) {
		b.goTo("/", "Overview")
		// Unlike a keyboard, chromedp types the slash although the page has taken the key.
		b.press("/" + kb.Backspace + strings.ToLower(id) + kb.Enter)
		b.wantPage("$7.19")
		b.tabTo("Refund")
		b.press(kb.Enter)
		b.waitUsable("dialog [name=amount]")
		b.press(kb.Enter)
		b.wantReport("Refunded $4.00")
		b.wantText(".heading .badge", "Refunded")
		b.wantText(".timeline", "by admin:admin")
		b.tabTo("ana")
		b.press(kb.Enter)
		b.wantPage("ana")
		b.wantBalance("0")
		b.search("REF-ben", "ben")
		b.wantBalance("0")
	})

	step("the keyboard reads a chart", func(b tab, _ dev) {
		b.goTo("/", "Overview")
		b.tabTo("90 days")
		b.press(kb.Tab + kb.ArrowLeft + kb.ArrowRight)
		b.wantText(".revenue .readout", "$")
	})

	step("the shop shows both balances fallen", func(b tab, d dev) {
		b.choose("Sign out")
		b.wait(`document.querySelector("[name=email]") && !sessionStorage.getItem("till.console")`)
		for _, user := range []string{"ana", "ben"} {
			b.shopAs(d, user)
			b.wantBalance("0")
		}
	})
}
