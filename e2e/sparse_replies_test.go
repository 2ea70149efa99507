package e2e_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/tilltest"
)

// instanceBehind starts an instance that gets the local PayPal's replies only after an edit.
func instanceBehind(shop *tilltest.Shop, edit func(reply *http.Response, body []byte) []byte) *tilltest.Instance {
	target, err := url.Parse(shop.PayPal.URL)
	shop.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(reply *http.Response) error {
		body, err := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		reply.Body = io.NopCloser(bytes.NewReader(edit(reply, body)))
		reply.Header.Del("Content-Length")
		return err
	}
	front := httptest.NewServer(proxy)
	shop.T.Cleanup(front.Close)
	direct := shop.Env["PAYPAL_BASE_URL"]
	defer func() { shop.Env["PAYPAL_BASE_URL"] = direct }()
	shop.Env["PAYPAL_BASE_URL"] = front.URL
	return shop.AddInstance()
}

func TestCaptureEventSettlesAnOrderThatPayPalNoLongerShows(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Approved("starter")
	shop.Must(shop.PayPal.BrowserCapture(id))
	forgetful := instanceBehind(shop, func(reply *http.Response, body []byte) []byte {
		if !strings.HasSuffix(reply.Request.URL.Path, "/orders/"+id) {
			return body
		}
		reply.StatusCode = http.StatusNotFound
		return []byte(`{"name": "RESOURCE_NOT_FOUND"}`)
	})
	shop.PayPal.Advance(4 * time.Hour)

	shop.Must(forgetful.App.Checkout.Receive(t.Context(), paypal.Event{
		ID: "WH-1", Type: "PAYMENT.CAPTURE.COMPLETED", About: paypal.AboutCapture, ResourceID: shop.PayPal.Payment(id).CaptureID, OrderID: id,
	}))

	shop.WantBalance("ana", 100)
	wantAtPayPal(shop, id, starterPrice, 0)
}

func TestWrongMerchantIsNoticedWhenTheNewOrderNamesNoPayee(t *testing.T) {
	shop := storyShop(t)
	terse := instanceBehind(shop, func(reply *http.Response, body []byte) []byte {
		if reply.Request.Method == http.MethodPost {
			return bytes.ReplaceAll(body, []byte(paypalemu.MerchantID), nil)
		}
		return body
	})
	terse.App.Checkout.MerchantID = "MISTYPED"
	shop.Buyer("ana").At(terse).Post("/v1/orders", tilltest.Basket("starter")).Want(http.StatusInternalServerError)
}

func TestRefusedRefundDoesNotBookAListedChargebackAgain(t *testing.T) {
	shop := storyShop(t)
	shop.Must(shop.PayPal.SetQuirks(paypalemu.Quirks{ReversalsInOrder: true}))
	id := shop.Buyer("ana").Buy("starter")
	dispute, err := shop.PayPal.OpenDispute(id, "4.00")
	shop.Must(err)
	_, err = shop.PayPal.Reverse(id, "4.00")
	shop.Must(errors.Join(err, shop.PayPal.ResolveDispute(dispute, true), shop.App.Checkout.FollowDispute(t.Context(), dispute, checkout.ByWebhook)))

	shop.PayPal.RefuseNextRefund("REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK")
	shop.Admin().Key("k").Post(refundPath(id), `{"amount": "1.00"}`).Want(http.StatusConflict)

	shop.WantBalance("ana", 60)
}
