package browser_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/till/till/internal/fault"
	"github.com/till/till/tilltest"
)

func TestReferenceShowsEveryRouteAndError(t *testing.T) {
	b := openTab(t)
	shop := tilltest.NewShop(t, tilltest.Config)
	b.visit(shop.URL + "/docs#create-order")
	b.wantText("#create-order", "At most one coupon and one referral code")
	b.wantText("#create-order pre", `{"pack":"PACK","currency":"USD"}`)
	b.look("reference")

	document := tilltest.As[struct {
		Paths map[string]map[string]struct{ OperationID string }
	}](shop.Anyone().Get("/openapi.json"))
	for path, methods := range document.Paths {
		for _, operation := range methods {
			b.wantText("#"+operation.OperationID+" > summary", path)
		}
	}
	b.wantText("#receive-paypal-event", "/v1/webhooks/paypal")
	for _, known := range fault.All() {
		b.wantText("#error-"+known.Code, known.Message)
	}

	b.eval(element("#list-orders > summary") + ".focus()")
	b.press(kb.Enter + kb.Tab + kb.Tab + kb.Enter)
	b.wantText("#list-orders", "approve_url")
}

func TestReturnPageForwardsAndOffersAButton(t *testing.T) {
	b := openTab(t)
	d := startDev(t)
	b.visit(d.URL + "/return?token=ORDER1&to=" + url.QueryEscape("myapp://checkout"))
	b.wait(element("#open") + `.href === "myapp://checkout?token=ORDER1"`)
	b.look("return")

	// No app is installed here, so a web address stands in for one that the browser agrees to open.
	b.eval(fmt.Sprintf("location.assign(%q)", "/return?token=ORDER1&to="+url.QueryEscape(d.URL+"/docs")))
	b.wait(`location.pathname + location.search === "/docs?token=ORDER1"`)
}
