package paypal

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// These are replies that PayPal may give and the emulator does not.

func readReply[W resource[T], T any](t *testing.T, body string) (T, error) {
	t.Helper()
	var wire W
	if err := json.Unmarshal([]byte(body), &wire); err != nil {
		t.Fatal(err)
	}
	return wire.read("")
}

func TestOrderShowsTheCaptureThatTookMoney(t *testing.T) {
	order, err := readReply[wireOrder](t, `{"id":"ORDER1","status":"COMPLETED",
		"payer":{"payer_id":"PAYER1","address":{"country_code":"NO"}},
		"purchase_units":[{"payee":{"merchant_id":"SHOP1"},"payments":{"captures":[
			{"id":"CAP1","status":"DECLINED"},
			{"id":"CAP2","status":"PENDING"},
			{"id":"CAP3","status":"REFUNDED","amount":{"currency_code":"XTS","value":"10"},"create_time":"2026-03-01T05:00:00-07:00",
				"seller_receivable_breakdown":{"paypal_fee":{"currency_code":"USD","value":"0.50"}}},
			{"id":"CAP4","status":"FAILED"}],
		"refunds":[{"id":"REF1","status":"COMPLETED","amount":{"currency_code":"XTS","value":"-.5"}}]}},{}]}`)
	want := Order{
		ID: "ORDER1", Status: "COMPLETED", Units: 2, PayeeID: "SHOP1", PayerID: "PAYER1", PayerCountry: "NO",
		Capture: &Capture{
			ID: "CAP3", OrderID: "ORDER1", Status: "REFUNDED", PayeeID: "SHOP1", Currency: "XTS", Amount: 1000,
			CreatedAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		},
		Refunds: []Refund{{ID: "REF1", CaptureID: "CAP3", Status: "COMPLETED", Currency: "XTS", Amount: 50}},
	}
	if diff := cmp.Diff(want, order); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestMoneyIsNeverGuessed(t *testing.T) {
	for _, body := range []string{
		`{}`,
		`{"id":"A/B","status":"PENDING"}`,
		`{"id":"ID1","status":"COMPLETED"}`,
		`{"id":"ID1","status":"COMPLETED","amount":{"currency_code":"USD","value":"9.999"}}`,
	} {
		if capture, err := readReply[wireCapture](t, body); err == nil {
			t.Errorf("%s was read as %+v", body, capture)
		}
		if refund, err := readReply[wireRefund](t, body); err == nil {
			t.Errorf("%s was read as %+v", body, refund)
		}
	}
}

func TestDisputeIsLostOnlyWhenTheMerchantPays(t *testing.T) {
	for outcome, lost := range map[string]bool{
		"RESOLVED_BUYER_FAVOUR": true, "ACCEPTED": true,
		"RESOLVED_SELLER_FAVOUR": false, "RESOLVED_WITH_PAYOUT": false, "CANCELED_BY_BUYER": false, "DENIED": false, "NONE": false,
	} {
		dispute, err := readReply[wireDispute](t, `{"dispute_id":"PP-D-1","status":"RESOLVED",
			"dispute_amount":{"currency_code":"USD","value":"9.99"},
			"dispute_outcome":{"outcome_code":"`+outcome+`","amount_refunded":{"currency_code":"USD","value":"4.00"}}}`)
		if err != nil || dispute.Lost() != lost || dispute.Amount != 400 {
			t.Errorf("%s: got %+v, %v", outcome, dispute, err)
		}
	}
}

func TestEverySpellingOfATimeIsRead(t *testing.T) {
	want := time.Date(2026, 6, 4, 1, 27, 43, 0, time.UTC)
	for text, want := range map[string]time.Time{
		`"2026-06-04T01:27:43Z"`: want, `"2026-06-04T01:27:43.000Z"`: want, `"2026-06-04T01:27:43+0000"`: want,
		`"2026-06-04T01:27:43+00:00"`: want, `"2026-06-03T18:27:43-0700"`: want, `null`: {},
	} {
		var got wireTime
		if err := json.Unmarshal([]byte(text), &got); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestTheAccountsOwnPurchaseIsNoSale(t *testing.T) {
	if got := kindOf("T0006", -999); got != Other {
		t.Errorf("got %s", got)
	}
}
