package paypalemu_test

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/till/till/emulator/paypalemu"
)

// listen receives the emulator's webhooks, and refuses the first few.
func (c *client) listen(refusals int64) <-chan answer {
	received := make(chan answer, 100)
	var count atomic.Int64
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		received <- answer{t: c.t, header: r.Header, body: string(body), err: err}
		if count.Add(1) <= refusals {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	c.t.Cleanup(listener.Close)
	c.control("webhooks/url", `{"url":"`+listener.URL+`"}`)
	return received
}

func (c *client) genuine(header http.Header, body string) bool {
	c.t.Helper()
	block, _ := pem.Decode([]byte(c.do("GET "+header.Get("Paypal-Cert-Url"), "").want(200).body))
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		c.t.Fatal(err)
	}
	signed := fmt.Appendf(nil, "%s|%s|%s|%d", header.Get("Paypal-Transmission-Id"), header.Get("Paypal-Transmission-Time"),
		paypalemu.WebhookID, crc32.ChecksumIEEE([]byte(body)))
	signature, _ := base64.StdEncoding.DecodeString(header.Get("Paypal-Transmission-Sig"))
	return certificate.CheckSignature(x509.SHA256WithRSA, signed, signature) == nil
}

func TestWebhooksAreSignedAndRetried(t *testing.T) {
	for _, fresh := range []bool{false, true} {
		c := start(t, paypalemu.Quirks{FreshRetryHeaders: fresh})
		received := c.listen(1)
		id := c.approved("")
		first, retry := <-received, <-received
		if retry.body != first.body || retry.at("resource.id") != id || !c.genuine(retry.header, retry.body) {
			t.Errorf("the retry %s is not a genuine copy of %s", retry.body, first.body)
		}
		if changed := first.header.Get("Paypal-Transmission-Id") != retry.header.Get("Paypal-Transmission-Id"); changed != fresh {
			t.Errorf("transmission ID changed: %t, want %t", changed, fresh)
		}
		if c.genuine(c.SignWebhook([]byte(first.body), "OTHER"), first.body) {
			t.Error("a misaddressed event passes as genuine")
		}
		c.do("GET /v1/notifications/webhooks/"+paypalemu.WebhookID, "").want(200).mentions("PAYMENT.CAPTURE.REVERSED")
	}
}

func TestEveryEventIsAnnounced(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	c.control("webhooks/hold", "")
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, w := range c.HeldWebhooks() {
			got = append(got, w.EventType)
		}
		if !slices.Equal(got, want) {
			t.Errorf("events are %v, want %v", got, want)
		}
		c.control("webhooks/drop", "")
	}
	order, _ := c.paid()
	c.do("GET /emulator/webhooks", "").want(200, "1.headers.Paypal-Auth-Algo", "SHA256withRSA").mentions("supplementary_data")
	expect("CHECKOUT.ORDER.APPROVED", "PAYMENT.CAPTURE.COMPLETED", "CHECKOUT.ORDER.COMPLETED")

	c.PendNextRefund()
	c.control("refunds/"+c.control("orders/"+order+"/refund", "").at("id")+"/fail", "")
	c.control("orders/"+order+"/refund", `{"amount":"1"}`)
	c.control("orders/"+order+"/reverse", "")
	expect("PAYMENT.REFUND.PENDING", "PAYMENT.REFUND.FAILED", "PAYMENT.CAPTURE.REFUNDED", "PAYMENT.CAPTURE.REVERSED")

	dispute := "disputes/" + c.control("orders/"+order+"/dispute", "").at("id")
	c.control(dispute+"/escalate", "")
	c.control(dispute+"/resolve", `{"buyer_wins":true}`)
	expect("CUSTOMER.DISPUTE.CREATED", "CUSTOMER.DISPUTE.UPDATED", "CUSTOMER.DISPUTE.RESOLVED")

	c.control("orders/"+c.approved("")+"/reverse-approval", "")
	expect("CHECKOUT.ORDER.APPROVED", "CHECKOUT.PAYMENT-APPROVAL.REVERSED")

	for quirks, denial := range map[string]string{`{}`: "DENIED", `{"declined_event":true}`: "DECLINED"} {
		c.control("quirks", quirks)
		pending := c.approved(`{"outcome":"pends"}`)
		c.capture(pending).want(201)
		c.control("orders/"+pending+"/deny-pending", "")
		expect("CHECKOUT.ORDER.APPROVED", "PAYMENT.CAPTURE.PENDING", "CHECKOUT.ORDER.COMPLETED", "PAYMENT.CAPTURE."+denial)
	}
}

func TestFlushKeepsWhatWasRefused(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	c.HoldWebhooks()
	received := c.listen(1)
	c.paid()
	c.do("POST /emulator/webhooks/flush", "").want(502).mentions("503")
	c.do("GET /emulator/webhooks", "").want(200, "0.event_type", "CHECKOUT.ORDER.APPROVED", "1", "")
	c.control("webhooks/flush", `{"repeat":3,"new_ids":true,"shuffle":true}`)
	c.paid()
	c.control("webhooks/flush", `{"drop_rate":1}`)
	ids := map[string]bool{}
	for len(received) > 0 {
		ids[(<-received).at("id")] = true
	}
	if held := c.HeldWebhooks(); len(ids) != 6 || len(held) != 0 {
		t.Errorf("%d event IDs arrived and %d wait, want 6 and none", len(ids), len(held))
	}
	id := c.approved("")
	c.control("webhooks/release", "")
	(<-received).mentions(id)
}
