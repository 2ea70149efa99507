package paypal

import (
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each resource has a shape that PayPal is known to send, or a way of going wrong.
var eventCases = []struct {
	name, eventType, resource string
	want                      Event
}{
	{
		"approval", "CHECKOUT.ORDER.APPROVED",
		`{"id":"ORDER1","payer":{"email_address":"ana@example.com"},"purchase_units":[{"invoice_id":"till-1"}]}`,
		Event{About: AboutOrder, ResourceID: "ORDER1", OrderID: "ORDER1", InvoiceID: "till-1"},
	},
	{
		"reversed approval", "CHECKOUT.PAYMENT-APPROVAL.REVERSED", `{"order_id":"ORDER1"}`,
		Event{About: AboutOrder, ResourceID: "ORDER1", OrderID: "ORDER1"},
	},
	{
		"capture with related IDs", "PAYMENT.CAPTURE.COMPLETED",
		`{"id":"CAP1","invoice_id":"till-1","supplementary_data":{"related_ids":{"order_id":"ORDER1"}}}`,
		Event{About: AboutCapture, ResourceID: "CAP1", CaptureID: "CAP1", OrderID: "ORDER1", InvoiceID: "till-1"},
	},
	{
		"capture with only a link", "PAYMENT.CAPTURE.PENDING",
		`{"id":"CAP1","links":[{"rel":"up","href":"https://api.example.com/v2/checkout/orders/ORDER1"}]}`,
		Event{About: AboutCapture, ResourceID: "CAP1", CaptureID: "CAP1", OrderID: "ORDER1"},
	},
	{
		"capture of an authorization", "PAYMENT.CAPTURE.DENIED",
		`{"id":"CAP1","links":[{"rel":"up","href":"https://api.example.com/v2/payments/authorizations/AUTH1"}]}`,
		Event{About: AboutCapture, ResourceID: "CAP1", CaptureID: "CAP1"},
	},
	{
		"refund", "PAYMENT.CAPTURE.REFUNDED",
		`{"id":"REF1","links":[{"rel":"up","href":"https://api.example.com/v2/payments/captures/CAP1"}]}`,
		Event{About: AboutRefund, ResourceID: "REF1", CaptureID: "CAP1"},
	},
	{
		"reversal", "PAYMENT.CAPTURE.REVERSED",
		`{"id":"REV1","links":[{"rel":"up","href":"https://api.example.com/v2/payments/captures/CAP1"}]}`,
		Event{About: AboutReversal, ResourceID: "REV1", CaptureID: "CAP1"},
	},
	{
		"dispute", "CUSTOMER.DISPUTE.RESOLVED",
		`{"dispute_id":"PP-D-1","disputed_transactions":[{"seller_transaction_id":"CAP1","invoice_number":"till-1"}]}`,
		Event{About: AboutDispute, ResourceID: "PP-D-1", CaptureID: "CAP1", InvoiceID: "till-1"},
	},
	{
		"free text and odd types beside a good ID", "PAYMENT.CAPTURE.COMPLETED",
		`{"links":7,"id":"CAP1","invoice_id":"for ana@example.com","supplementary_data":{"related_ids":{"order_id":"../X"}}}`,
		Event{About: AboutCapture, ResourceID: "CAP1", CaptureID: "CAP1"},
	},
	{"ignored type", "BILLING.PLAN.CREATED", `{"id":"PLAN1"}`, Event{}},
	{"no resource", "PAYMENT.CAPTURE.COMPLETED", `null`, Event{About: AboutUnreadable}},
	{"bad resource ID", "PAYMENT.CAPTURE.COMPLETED", `{"id":"A/B"}`, Event{About: AboutUnreadable}},
}

func envelope(eventType, resource string) []byte {
	return []byte(`{"id":"WH-1","event_type":"` + eventType + `","resource":` + resource + `}`)
}

func TestEventsKeepOnlyValidIDs(t *testing.T) {
	for _, test := range eventCases {
		test.want.ID, test.want.Type = "WH-1", test.eventType
		if diff := cmp.Diff(test.want, parseEvent(envelope(test.eventType, test.resource))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}

func TestUnreadableBodiesGetStableDistinctIDs(t *testing.T) {
	first, again, other := parseEvent([]byte("{")), parseEvent([]byte("{")), parseEvent([]byte("[]"))
	if first != again || first.ID == other.ID || first.About != AboutUnreadable || other.About != AboutUnreadable {
		t.Errorf("got %+v, %+v and %+v", first, again, other)
	}
}

func FuzzParseEvent(f *testing.F) {
	for _, test := range eventCases {
		f.Add(envelope(test.eventType, test.resource))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		event := parseEvent(body)
		if actionable := event.About != "" && event.About != AboutUnreadable; event.ID == "" || (actionable && event.ResourceID == "") {
			t.Fatalf("an ID is missing: %+v", event)
		}
		for _, id := range []string{event.ID, event.ResourceID, event.OrderID, event.CaptureID, event.InvoiceID} {
			if len(id) > 255 || url.QueryEscape(id) != id || strings.Contains(id, ".") || strings.HasPrefix(id, "__") {
				t.Fatalf("%q is unsafe in a URL or a document path", id)
			}
		}
	})
}
