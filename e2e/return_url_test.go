package e2e_test

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

const returnURLConfig = `
packs: [{id: starter, credits: 100, prices: {USD: "9.99"}}]
return_urls: ["https://kiosk.example.com/shop/", "myapp://checkout", "http://localhost", "http://127.0.0.1:3000"]
`

func TestReturnURLOffTheListIsRefused(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, returnURLConfig)
	for kind, addresses := range map[string][]string{
		"another place": {
			"https://example.org/shop/", "http://kiosk.example.com/shop/", "https://kiosk.example.com:8443/shop/", "https://kiosk.example.com/",
			"https://kiosk.example.com/shopping", "https://kiosk.example.com/shop%2Fx", "myapp://other", "otherapp://checkout", "http://127.0.0.1:3001",
		},
		"look-alike host": {
			"https://kiosk.example.com.example.org/shop/", "https://mykiosk.example.com/shop/", "https://a.kiosk.example.com/shop/",
			"https://kiosk.example.com./shop/", "https://ki\u043esk.example.com/shop/", "https://\u212aiosk.example.com/shop/",
			"https://kio\u017fk.example.com/shop/", "myapp://checkout.example.org", "http://localhost.example.org", "http://localhost:80.example.org",
		},
		"user info": {
			"https://kiosk.example.com@example.org/shop/", "https://example.org@kiosk.example.com/shop/", "http://localhost:80@example.org",
			"https://example.org#@kiosk.example.com/shop/", "https://example.org?@kiosk.example.com/shop/",
		},
		"backslash": {
			`https://example.org\@kiosk.example.com/shop/`, `https://kiosk.example.com\.example.org/shop/`, `https:\\kiosk.example.com/shop/`,
			`https://kiosk.example.com/shop/..\x`, "https://kiosk.example.com/shop/..%5Cx",
		},
		"dot segment": {
			"https://kiosk.example.com/shop/..", "https://kiosk.example.com/shop/../x", "https://kiosk.example.com/shop/%2e%2E/x",
			"https://kiosk.example.com/shop/.%2e/x", "https://kiosk.example.com/shop/..%2Fx", "https://kiosk.example.com/shop/..;/x",
			"https://kiosk.example.com/shop/.\t./x",
		},
		"no whole address": {
			"//kiosk.example.com/shop/", "/shop/", "https:kiosk.example.com/shop/", "https:///kiosk.example.com/shop/", " https://kiosk.example.com/shop/",
			"javascript:alert(1)", "javascript://checkout/%0Aalert(1)", "myapp://checkout\r\nSet-Cookie: a=b",
		},
	} {
		for _, address := range addresses {
			for place, reply := range map[string]tilltest.Reply{
				"return_url": shop.Buyer(kind).Post("/v1/orders", server.NewOrder{Basket: tilltest.Basket("starter"), ReturnURL: address}),
				"cancel_url": shop.Buyer(kind).Post("/v1/orders", server.NewOrder{Basket: tilltest.Basket("starter"), ReturnURL: "myapp://checkout", CancelURL: address}),
				"/return":    shop.Anyone().Get("/return?token=X&to=" + url.QueryEscape(address)),
			} {
				if reply.Problem().Code != "return_url_not_allowed" {
					t.Errorf("%s as %s, %q: got %d %s", kind, place, address, reply.Status, reply.Body)
				}
			}
		}
	}
}

// leavePayPalPage presses a button on PayPal's page and gives the address that the buyer is sent to.
func leavePayPalPage(shop *tilltest.Shop, order server.NewOrder, button string) (id, next string) {
	shop.T.Helper()
	order.Basket = tilltest.Basket("starter")
	id = tilltest.As[server.Order](shop.Buyer("ana").Post("/v1/orders", order)).ID
	page := shop.Anyone().At(&tilltest.Instance{URL: shop.PayPal.URL})
	return id, page.Post("/checkoutnow?token="+id+"&outcome="+button, nil).Want(http.StatusSeeOther).Header.Get("Location")
}

func TestWebBuyerReturnsStraightToTheApp(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, returnURLConfig)
	for _, address := range []string{
		"https://kiosk.example.com/shop", "https://KIOSK.example.com/shop/done..?step=2", "http://localhost:5173/a", "http://127.0.0.1:3000/",
	} {
		if id, next := leavePayPalPage(shop, server.NewOrder{ReturnURL: address}, "completes"); !strings.HasPrefix(next, address) || !strings.Contains(next, "token="+id) {
			t.Errorf("a buyer bound for %s is sent to %s", address, next)
		}
	}
}

func TestMobileBuyerReturnsThroughTillsPage(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, returnURLConfig)
	order := server.NewOrder{ReturnURL: "myapp://checkout/done?screen=2", CancelURL: "myapp://checkout/cancelled"}
	for button, link := range map[string]string{"completes": "myapp://checkout/done?screen=2&token=", "cancel": "myapp://checkout/cancelled?token="} {
		id, next := leavePayPalPage(shop, order, button)
		page := shop.Anyone().Get(strings.TrimPrefix(next, shop.URL)).Want(http.StatusOK)
		if refresh := page.Header.Get("Refresh"); refresh != "0; url="+link+id || !strings.Contains(string(page.Body), `href="`+html.EscapeString(link+id)+`"`) {
			t.Errorf("want both ways to lead to %s, got Refresh: %s and\n%s", link+id, refresh, page.Body)
		}
	}

	const markup = `"><b>`
	page := shop.Anyone().Get("/return?" + url.Values{"to": {"myapp://checkout/" + markup + "#" + markup}, "token": {markup}}.Encode()).Want(http.StatusOK)
	if strings.Contains(string(page.Body), "<b>") {
		t.Errorf("markup reached the page:\n%s", page.Body)
	}
}
