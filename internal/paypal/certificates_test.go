package paypal

import (
	"net/url"
	"testing"
)

// This compares text only. No client is built for PayPal's own addresses.
func TestOnlyTheEnvironmentsOwnCertificateAddressesAreListed(t *testing.T) {
	const path = "/v1/notifications/certs/CERT-360caa42-fca2a594"
	for _, test := range []struct {
		base, address string
		want          bool
	}{
		{LiveURL, "https://api.paypal.com" + path, true},
		{LiveURL, "https://api-m.paypal.com" + path, true},
		{SandboxURL, "https://api.sandbox.paypal.com" + path, true},
		{"http://127.0.0.1:9000", "http://127.0.0.1:9000" + path, true},
		{LiveURL, "https://api.sandbox.paypal.com" + path, false},
		{SandboxURL, "https://api.paypal.com" + path, false},
		{"http://127.0.0.1:9000", "https://api.paypal.com" + path, false},
		{"http://127.0.0.1:9000", "http://127.0.0.1:9001" + path, false},
		{LiveURL, "http://api.paypal.com" + path, false},
		{LiveURL, "https://api.paypal.com.example.com" + path, false},
		{LiveURL, "https://api.paypal.com@example.com" + path, false},
		{LiveURL, "https://api.paypal.com" + path + "/../../x", false},
		{LiveURL, "https://api.paypal.com" + path + "?x", false},
		{LiveURL, "https://api.paypal.com", false},
		{LiveURL, "", false},
	} {
		base, err := url.Parse(test.base)
		if err != nil {
			t.Fatal(err)
		}
		if got := listed(certificateOrigins(base), test.address); got != test.want {
			t.Errorf("%q under %s: got %v", test.address, test.base, got)
		}
	}
}
