package paypalemu_test

import (
	"testing"

	"github.com/till/till/emulator/paypalemu"
)

func (c *client) refund(captureID, value, key string) answer {
	body := `{"amount":{"currency_code":"USD","value":"` + value + `"}}`
	if value == "" {
		body = ""
	}
	return c.do("POST /v2/payments/captures/"+captureID+"/refund", body, requestID, key, "Prefer", full)
}

func (c *client) search(extra string) answer {
	return c.do("GET /v1/reporting/transactions?start_date=2030-03-01T12:00:00Z&end_date=2030-03-31T00:00:00-0000"+extra, "")
}

const (
	row0 = "transaction_details.0.transaction_info."
	row1 = "transaction_details.1.transaction_info."
)

func TestRefundsNeverExceedThePayment(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	order, capture := c.paid()
	first := c.refund(capture, "3", "a").want(201, "status", "COMPLETED", "links.1.href", c.URL+"/v2/payments/captures/"+capture).at("id")
	c.refund(capture, "3", "a").want(201, "id", first)
	c.refund(capture, "7.01", "b").want(422, issue, "REFUND_AMOUNT_EXCEEDED")
	c.control("refunds/refuse-next", `{"issue":"REFUND_FAILED_INSUFFICIENT_FUNDS"}`)
	c.refund(capture, "1", "b").want(422, issue, "REFUND_FAILED_INSUFFICIENT_FUNDS")

	c.control("refunds/pend-next", "")
	failing := c.refund(capture, "", "c").want(201, "status", "PENDING", "amount.value", "7.00").at("id")
	c.refund(capture, "1", "d").want(422, issue, "CAPTURE_FULLY_REFUNDED")
	c.control("refunds/"+failing+"/fail", "")
	c.refund(capture, "", "c").want(201, "status", "FAILED")
	c.truth(order, "refunded", "300", "capture_status", "PARTIALLY_REFUNDED")

	c.control("refunds/pend-next", "")
	last := c.control("orders/"+order+"/refund", "").at("id")
	c.control("refunds/"+last+"/complete", "")
	c.do("GET /v2/payments/refunds/"+last, "").want(200, "seller_payable_breakdown.total_refunded_amount.value", "10.00")
	c.truth(order, "refunded", "1000", "capture_status", "REFUNDED")
	c.search("").want(200, "total_items", "3", row0+"transaction_status", "V", row0+"fee_amount.value", "-0.84",
		row1+"transaction_id", first, row1+"transaction_amount.value", "-3.00", row1+"paypal_reference_id", capture)
}

func TestChargebackReportedBothWaysLeavesOnce(t *testing.T) {
	for _, reversalFirst := range []bool{false, true} {
		c := start(t, paypalemu.Quirks{})
		order, capture := c.paid()
		dispute := c.control("orders/"+order+"/dispute", `{"amount":"4"}`).at("id")
		c.refund(capture, "1", "a").want(422, issue, "TRANSACTION_DISPUTED")
		var reversal string
		for _, reverse := range []bool{reversalFirst, !reversalFirst} {
			if reverse {
				reversal = c.control("orders/"+order+"/reverse", `{"amount":"4"}`).at("id")
			} else {
				c.control("disputes/"+dispute+"/resolve", `{"buyer_wins":true}`)
			}
		}
		c.search("").want(200, "total_items", "2", row1+"transaction_id", reversal, row1+"transaction_amount.value", "-4.00")
		c.do("GET /v1/customer/disputes/"+dispute, "").want(200, "dispute_outcome.outcome_code", "RESOLVED_BUYER_FAVOUR",
			"disputed_transactions.0.seller_transaction_id", capture)
		c.refund(capture, "", "b").want(201, "amount.value", "6.00")
		if got := c.Payment(order).Returned(); got != 1000 {
			t.Errorf("%d went back, want 1000", got)
		}
	}
}

func TestReversalQuirks(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	order, _ := c.paid()
	reversal := c.control("orders/"+order+"/reverse", "").at("id")
	listed := "purchase_units.0.payments.refunds.0.amount.value"
	c.do("GET /v2/payments/refunds/"+reversal, "").want(200, "amount.value", "10.00")
	c.do("GET /v2/checkout/orders/"+order, "").want(200, firstCapture+"status", "REFUNDED", listed, "")
	c.control("quirks", `{"reversal_keeps_status":true,"negative_reversals":true,"reversals_unreadable":true,"reversals_in_order":true}`)
	c.do("GET /v2/payments/refunds/"+reversal, "").want(404)
	c.do("GET /v2/checkout/orders/"+order, "").want(200, firstCapture+"status", "COMPLETED", listed, "-10.00")
}

func TestDisputesAreListedInPages(t *testing.T) {
	c := start(t, paypalemu.Quirks{DisputePendsCapture: true})
	first, _ := c.paid()
	second, capture := c.paid()
	older, newer := c.control("orders/"+first+"/dispute", "").at("id"), c.control("orders/"+second+"/dispute", "").at("id")
	next := c.do("GET /v1/customer/disputes?page_size=1", "").want(200, "items.0.dispute_id", older).at("links.1.href")
	c.do("GET "+next, "").want(200, "items.0.dispute_id", newer, "links.1", "")
	c.do("GET /v1/customer/disputes?disputed_transaction_id="+capture, "").want(200, "items.0.dispute_id", newer)
	c.truth(second, "capture_status", "PENDING")
	c.control("disputes/"+newer+"/resolve", `{"buyer_wins":false}`)
	c.truth(second, "capture_status", "COMPLETED", "lost_disputes", "0")
}

func TestSearchLimits(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	c.control("quirks", `{"search_delay":"3h","search_limit":2,"search_zone":"+0000"}`)
	c.paid()
	c.search("").want(404, "name", "INVALID_REQUEST")
	c.advance("1h")
	c.control("foreign-payments", `{"amount":"500","currency":"JPY","invoice_id":"other-1"}`)
	c.advance("2h")
	c.search("").want(200, "total_items", "1", "last_refreshed_datetime", "2030-03-01T12:00:00+0000", "end_date", "2030-03-01T12:00:00+0000")
	c.paid()
	c.advance("1h")
	c.search("&page_size=1&page=2").want(200, "total_pages", "2", row0+"invoice_id", "other-1", row0+"transaction_amount.value", "500")
	c.advance("2h")
	c.search("").want(400, "name", "RESULTSET_TOO_LARGE", "total_items", "3", "maximum_items", "2")
	c.search("&page_size=501").want(400, "details.0.field", "page_size")
	c.do("GET /v1/reporting/transactions?start_date=2030-01-01T00:00:00Z&end_date=2030-02-01T00:00:01Z", "").want(400).mentions("31 days")
}
