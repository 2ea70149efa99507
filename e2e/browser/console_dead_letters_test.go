package browser_test

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

func TestConsoleDismissesADeadLetterUnlessMoneyIsOwed(t *testing.T) {
	shop := tilltest.NewShop(t, consoleConfig)
	unreadable := []byte(`{"id": "WH-1", "event_type": "PAYMENT.CAPTURE.REFUNDED"}`)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, shop.URL+"/v1/webhooks/paypal", bytes.NewReader(unreadable))
	shop.Must(err)
	request.Header = shop.PayPal.SignWebhook(unreadable, paypalemu.WebhookID)
	response, err := http.DefaultClient.Do(request)
	shop.Must(err)
	shop.Must(response.Body.Close())

	b := openConsole(t, shop)
	b.goTo("/dead-letters", "Dead letters")
	b.choose("Dismiss")
	b.choose("Dismiss")
	b.wantReport("dismissed")
	b.wantText(".empty", "No dead letters")

	b.goTo("/orders", "Orders")
	makeTrouble(shop, shop.Buyer("ana").Buy("starter"), "REFUND_FAILED_INSUFFICIENT_FUNDS")
	b.goTo("/dead-letters", "Dead letters")
	b.choose("Dismiss")
	b.choose("Dismiss")
	b.wantText("dialog [role=alert]", "still owed")
}
