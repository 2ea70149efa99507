package paypal_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
)

const certificates = "/v1/notifications/certs/"

var eventBody = []byte(`{ "id": "WH-1", "event_type": "CHECKOUT.ORDER.APPROVED", "summary": "A & B", "resource": {"id": "ORDER1"} }`)

// signedWith is a genuine delivery's headers with one of them replaced.
func (a *account) signedWith(name, value string) http.Header {
	header := a.emu.SignWebhook(eventBody, paypalemu.WebhookID)
	header.Set(name, value)
	return header
}

func TestEventsLeadBackToTheirPayment(t *testing.T) {
	for _, sparse := range []bool{false, true} {
		a := newAccount(t, paypalemu.Quirks{SparseWebhooks: sparse})
		order := a.paid()
		refund, err := a.emu.Refund(order.ID, "1.00")
		check(t, err)
		reversal, err := a.emu.Reverse(order.ID, "2.00")
		check(t, err)
		dispute := a.lostDispute(order.ID, "3.00")

		resources := map[paypal.Subject]string{}
		for _, delivery := range a.emu.HeldWebhooks() {
			event, err := a.VerifyEvent(t.Context(), delivery.Header, delivery.Body)
			check(t, err)
			resources[event.About] = event.ResourceID
			needsOrder := event.About == paypal.AboutOrder || event.About == paypal.AboutCapture
			if event.ID != delivery.ID || !slices.Contains(paypal.EventTypes, event.Type) ||
				(needsOrder && event.OrderID != order.ID) || (!needsOrder && event.CaptureID != order.Capture.ID) {
				t.Errorf("%s was read as %+v", delivery.Body, event)
			}
		}
		wantEqual(t, map[paypal.Subject]string{
			paypal.AboutOrder: order.ID, paypal.AboutCapture: order.Capture.ID,
			paypal.AboutRefund: refund, paypal.AboutReversal: reversal, paypal.AboutDispute: dispute,
		}, resources)
	}
}

func TestOnlyWhatPayPalSignedForUsVerifies(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	for name, header := range map[string]http.Header{
		"unsigned":          {},
		"another body":      a.emu.SignWebhook([]byte("{}"), paypalemu.WebhookID),
		"another webhook":   a.emu.SignWebhook(eventBody, "OTHER"),
		"another time":      a.signedWith("Paypal-Transmission-Time", "2020-01-01T00:00:00Z"),
		"another ID":        a.signedWith("Paypal-Transmission-Id", "1"),
		"another algorithm": a.signedWith("Paypal-Auth-Algo", "SHA1withRSA"),
		"not base64":        a.signedWith("Paypal-Transmission-Sig", "!"),
	} {
		if _, err := a.VerifyEvent(t.Context(), header, eventBody); !errors.Is(err, paypal.ErrBadSignature) {
			t.Errorf("%s: %v", name, err)
		}
	}
	config := configFor(a.emu.URL)
	config.WebhookID = ""
	if _, err := newClient(t, config).VerifyEvent(t.Context(), a.emu.SignWebhook(eventBody, ""), eventBody); !errors.Is(err, paypal.ErrBadSignature) {
		t.Errorf("with no webhook ID: %v", err)
	}
}

func TestSignedNonsenseIsAnEventNotAnError(t *testing.T) {
	a, body := newAccount(t, paypalemu.Quirks{}), []byte("<html>")
	event, err := a.VerifyEvent(t.Context(), a.emu.SignWebhook(body, paypalemu.WebhookID), body)
	check(t, err)
	wantEqual(t, paypal.AboutUnreadable, event.About)
}

func TestCertificateOffTheListIsNeverFetched(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) })
	for _, address := range []string{
		elsewhere + certificates + "CERT-1",
		a.emu.URL + "@" + strings.TrimPrefix(elsewhere, "http://") + certificates + "CERT-1",
		a.emu.URL + certificates + "CERT-1?again",
		a.emu.URL + "/v2/checkout/orders/ORDER1",
	} {
		if _, err := a.VerifyEvent(t.Context(), a.signedWith("Paypal-Cert-Url", address), eventBody); !errors.Is(err, paypal.ErrBadSignature) {
			t.Errorf("%s: %v", address, err)
		}
	}
	wantEqual(t, 0, a.emu.CallsTo(paypalemu.OpCertificate))
}

func TestCertificateIsFetchedOnceAndOutlastsUnknownOnes(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	header := a.emu.SignWebhook(eventBody, paypalemu.WebhookID)
	verify := func() error { _, err := a.VerifyEvent(t.Context(), header, eventBody); return err }
	a.emu.FailNext(paypalemu.OpCertificate, paypalemu.HTML500)
	if err := verify(); !errors.Is(err, paypal.ErrCertificateUnavailable) || errors.Is(err, paypal.ErrBadSignature) {
		t.Errorf("during an outage: %v", err)
	}
	together(t, 32, verify)
	wantEqual(t, 2, a.emu.CallsTo(paypalemu.OpCertificate))

	began, unknown := time.Now(), header.Clone()
	for i := range 200 {
		unknown.Set("Paypal-Cert-Url", fmt.Sprint(a.emu.URL, certificates, "CERT-", i))
		if _, err := a.VerifyEvent(t.Context(), unknown, eventBody); !errors.Is(err, paypal.ErrCertificateUnavailable) {
			t.Fatalf("an unknown certificate: %v", err)
		}
	}
	if fetched := a.emu.CallsTo(paypalemu.OpCertificate); fetched > 13+int(time.Since(began).Seconds()) {
		t.Errorf("%d certificates were fetched", fetched)
	}
	check(t, verify())
}

func TestUnfitCertificatesAreRefused(t *testing.T) {
	a, now := newAccount(t, paypalemu.Quirks{}), time.Now()
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	check(t, err)
	certificate := func(public any, from, until time.Time) []byte {
		template := &x509.Certificate{NotBefore: from, NotAfter: until}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
		check(t, err)
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	for _, test := range []struct {
		served []byte
		want   error
		cause  string
	}{
		{certificate(key.Public(), now.Add(-2*day), now.Add(-day)), paypal.ErrBadSignature, "out of date"},
		{certificate(key.Public(), now.Add(day), now.Add(2*day)), paypal.ErrBadSignature, "out of date"},
		{certificate(make(ed25519.PublicKey, ed25519.PublicKeySize), now.Add(-day), now.Add(day)), paypal.ErrBadSignature, "RSA"},
		{[]byte("<html>"), paypal.ErrCertificateUnavailable, "PEM"},
		{make([]byte, 1<<20), paypal.ErrCertificateUnavailable, "larger than"},
	} {
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			wantEqual(t, "", r.Header.Get("Authorization"))
			_, _ = w.Write(test.served)
		})
		_, err := newClient(t, configFor(base)).VerifyEvent(t.Context(), a.signedWith("Paypal-Cert-Url", base+certificates+"CERT-1"), eventBody)
		if !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("want a word of %q, got %v", test.cause, err)
		}
	}
}

func TestSubscriptionSaysWhereEventsGo(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	listener := serve(t, http.NotFound)
	a.emu.SetWebhookURL(listener)
	subscription, err := a.Subscription(t.Context())
	if err != nil || subscription.URL != listener || len(subscription.EventTypes) == 0 {
		t.Errorf("got %+v, %v", subscription, err)
	}
}
