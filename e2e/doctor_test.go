package e2e_test

import (
	"strings"
	"testing"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

func TestDoctorPassesASoundDeploymentAndBindsNothing(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Subscribe()
	shop.YAML = "public_url: " + shop.URL + shop.YAML
	for _, merchant := range []string{"FIRST", "SECOND"} {
		unused := envChanges{"GOOGLE_CLOUD_PROJECT": shop.Project + "-unused", "PAYPAL_MERCHANT_ID": merchant}
		output, err := deployedCommand(shop, unused, tillBinary(t), "doctor").CombinedOutput()
		if err != nil || strings.Contains(string(output), "To mend it") {
			t.Errorf("got %v:\n%s", err, output)
		}
		wantEachPhrase(t, string(output), "ok    Database: it is unused", "ok    Indexes", "ok    Firebase Auth", "ok    Transaction Search", "ok    PayPal webhook")
	}
}

func TestDoctorSaysHowToMendEachFault(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	diagnose := func(changes envChanges, phrases ...string) {
		t.Helper()
		output, err := deployedCommand(shop, changes, tillBinary(t), "doctor").CombinedOutput()
		if err == nil {
			t.Errorf("the doctor passed:\n%s", output)
		}
		wantEachPhrase(t, string(output), append(phrases, "To mend it")...)
	}
	diagnose(envChanges{"PAYPAL_CLIENT_ID": "", "TILL_CONFIG": "absent.yaml"}, "FAIL  Environment: PAYPAL_CLIENT_ID", "FAIL  Configuration")
	diagnose(envChanges{"PAYPAL_CLIENT_SECRET": "wrong", "TILL_WEBHOOK_SECRET": "whsec_c2hvcnQ=", "TILL_ADMIN_KEY": ""},
		"FAIL  PayPal credentials", "FAIL  Outgoing webhooks", "warn  Keys: TILL_ADMIN_KEY", "warn  Deep links: myapp://checkout")
	shop.PayPal.FailNext(paypalemu.OpSearch, paypalemu.Forbidden)
	diagnose(nil, "FAIL  Transaction Search: PayPal answered 403", "FAIL  PayPal webhook: PayPal answered 404")
	shop.PayPal.SetWebhookURL(shop.URL + "/webhooks")
	diagnose(nil, "FAIL  PayPal webhook: events go to "+shop.URL+"/webhooks,")
	shop.Subscribe()
	shop.YAML = "public_url: https://pay.example.com" + shop.YAML
	diagnose(nil, "not to https://pay.example.com/v1/webhooks/paypal")
}
