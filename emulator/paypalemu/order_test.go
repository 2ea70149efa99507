package paypalemu_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/till/till/emulator/paypalemu"
)

func TestOrderIsCapturedOnce(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	body := orderOf(tenDollars + `,"custom_id":"ana","invoice_id":"i-1"`)
	id := c.do("POST /v2/checkout/orders", body, requestID, "k").want(201, "links.1.rel", "approve", "intent", "").at("id")
	c.do("POST /v2/checkout/orders", body, requestID, "k", "Prefer", full).want(200, "id", id, "intent", "CAPTURE")
	refused := c.capture(id).want(422, issue, "ORDER_NOT_APPROVED")
	if debugID := refused.at("debug_id"); debugID == "" || debugID != refused.header.Get("Paypal-Debug-Id") {
		t.Errorf("debug ID %q does not match the header in %v", debugID, refused.header)
	}
	c.control("orders/"+id+"/approve", "")

	var racers sync.WaitGroup
	statuses := make([]int, 10)
	for i := range statuses {
		racers.Go(func() { statuses[i] = c.capture(id, requestID, "k").status })
	}
	racers.Wait()
	if all := fmt.Sprint(statuses); strings.Count(all, "201") != 1 || strings.Count(all, "200") != 9 {
		t.Errorf("statuses are %s, want one 201 and nine replays", all)
	}
	c.capture(id, requestID, "other").want(422, issue, "ORDER_ALREADY_CAPTURED")
	captureID := c.capture(id, requestID, "k").want(200, "purchase_units.0.amount", "", firstCapture+"custom_id", "ana").at(firstCapture + "id")
	c.do("GET /v2/payments/captures/"+captureID, "").want(200, "status", "COMPLETED", "payee.merchant_id", paypalemu.MerchantID,
		"supplementary_data.related_ids.order_id", id, "seller_receivable_breakdown.net_amount.value", "9.16")
	c.truth(id, "charges", "1", "captured", "1000", "fee", "84")

	twin := c.create(tenDollars + `,"invoice_id":"i-1"`)
	c.control("orders/"+twin+"/approve", "")
	c.capture(twin).want(422, issue, "DUPLICATE_INVOICE_ID")
	c.advance("7h")
	c.capture(id, requestID, "k").want(422, issue, "ORDER_ALREADY_CAPTURED")
}

func TestAmountsAreChecked(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	amount := func(currency, value string) string {
		return `"amount":{"currency_code":"` + currency + `","value":"` + value + `"}`
	}
	itemised := func(quantity, currency, discount string) string {
		return `"items":[{"name":"Pack","quantity":"` + quantity + `","unit_amount":{"currency_code":"USD","value":"5"}}],` +
			`"amount":{"currency_code":"USD","value":"9.5","breakdown":{"item_total":{"currency_code":"USD","value":"10"},` +
			`"discount":{"currency_code":"` + currency + `","value":"` + discount + `"}}}`
	}
	c.truth(c.create(itemised("2", "USD", ".50")), "amount", "950")
	c.truth(c.create(amount("HUF", "950")), "amount", "950")
	for unit, want := range map[string]string{
		amount("USD", "0.00"):                  "CANNOT_BE_ZERO_OR_NEGATIVE",
		amount("USD", "-1"):                    "CANNOT_BE_ZERO_OR_NEGATIVE",
		amount("USD", "1.001"):                 "DECIMAL_PRECISION",
		amount("TWD", "1.00"):                  "DECIMALS_NOT_SUPPORTED",
		amount("XXX", "1"):                     "INVALID_CURRENCY_CODE",
		amount("USD", "1000000000000000"):      "MAX_VALUE_EXCEEDED",
		amount("USD", "1,00"):                  "INVALID_PARAMETER_SYNTAX",
		itemised("2", "USD", "1"):              "AMOUNT_MISMATCH",
		itemised("2", "USD", "-1"):             "CANNOT_BE_NEGATIVE",
		itemised("2", "EUR", ".5"):             "MULTI_CURRENCY_ORDER",
		itemised("3", "USD", ".5"):             "ITEM_TOTAL_MISMATCH",
		itemised("1.5", "USD", ".5"):           "INVALID_PARAMETER_SYNTAX",
		tenDollars + `,"items":[{"name":"a"}]`: "ITEM_TOTAL_REQUIRED",
		"":                                     "MISSING_REQUIRED_PARAMETER",
		"{":                                    "MALFORMED_REQUEST_JSON",
	} {
		if got := c.do("POST /v2/checkout/orders", orderOf(unit)); got.at(issue) != want {
			t.Errorf("%s gave %s, want %s", unit, got.body, want)
		}
	}
	if n := len(c.Payments()); n != 2 {
		t.Errorf("%d orders exist, want only the two valid ones", n)
	}
}

func TestOutcomes(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	c.capture(c.approved(`{"outcome":"refuses"}`)).want(422, issue, "TRANSACTION_REFUSED")
	declined := c.approved(`{"outcome":"declines_capture"}`)
	c.capture(declined).want(201, "status", "COMPLETED", firstCapture+"status", "DECLINED")
	c.truth(declined, "charges", "0")
	for control, charges := range map[string]string{"complete-pending": "1", "deny-pending": "0"} {
		id := c.approved(`{"outcome":"pends"}`)
		c.capture(id).want(201, firstCapture+"status", "PENDING", firstCapture+"seller_receivable_breakdown", "")
		c.control("orders/"+id+"/"+control, "")
		c.truth(id, "charges", charges)
	}
}

func TestDeclineLastsUntilApprovedAgain(t *testing.T) {
	for replayed, status := range map[bool]int{false: 201, true: 422} {
		c := start(t, paypalemu.Quirks{ReplayDeclines: replayed})
		id := c.approved(`{"outcome":"declines","payer_id":"ANA","country":"PT"}`)
		c.capture(id, requestID, "1").want(422, issue, "INSTRUMENT_DECLINED")
		c.control("orders/"+id+"/approve", "")
		c.capture(id, requestID, "1").want(status)
		c.capture(id, requestID, "2")
		c.truth(id, "charges", "1", "payer_id", "ANA")
	}
}

func TestOnlyUnpaidOrdersVanish(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	unpaid, late := c.create(tenDollars), c.create(tenDollars)
	paid, _ := c.paid()
	c.advance("2h")
	c.control("orders/"+late+"/approve", "")
	c.advance("2h")
	c.do("GET /v2/checkout/orders/"+unpaid, "").want(404, issue, "INVALID_RESOURCE_ID")
	c.truth(unpaid, "status", "EXPIRED")
	c.do("GET /v2/checkout/orders/"+late, "").want(200, "status", "APPROVED")
	c.control("orders/"+late+"/expire", "")
	c.capture(late).want(404)
	c.do("GET /v2/checkout/orders/"+paid, "").want(200, "status", "COMPLETED")
}

func TestPatches(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	id := c.approved("")
	patch := `[{"op":"add","path":"/purchase_units/@reference_id=='default'/custom_id","value":"ana"}]`
	c.do("PATCH /v2/checkout/orders/"+id, patch).want(204)
	c.control("orders/"+id+"/patch", `{"amount":"0.01","currency":"EUR","payee_id":"OTHER"}`)
	c.control("orders/"+id+"/browser-capture", "")
	c.truth(id, "captured", "1", "currency", "EUR", "payee_id", "OTHER", "custom_id", "ana")
	c.do("PATCH /v2/checkout/orders/"+id, patch).want(422, issue, "ORDER_ALREADY_COMPLETED")
	c.search("").want(200, "total_items", "0")
}

func TestOrderQuirks(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	c.control("quirks", `{"create_answers_200":true,"approval_link":"payer-action","no_payee_merchant_id":true,"browser_locked_out":true,"order_lifetime":"6h"}`)
	id := c.do("POST /v2/checkout/orders", orderOf(tenDollars)).want(200, "status", "PAYER_ACTION_REQUIRED", "links.1.rel", "payer-action").at("id")
	c.advance("5h")
	c.control("orders/"+id+"/approve", "")
	c.do("POST /emulator/orders/"+id+"/browser-capture", "").want(422).mentions("browser_locked_out")
	c.capture(id, "Prefer", full).want(201, "purchase_units.0.payee.merchant_id", "", "purchase_units.0.amount.value", "10.00")
}

func TestApprovalPage(t *testing.T) {
	c := start(t, paypalemu.Quirks{})
	submit := func(id, outcome string) answer {
		form := url.Values{"token": {id}, "outcome": {outcome}, "payer_id": {"TESTPAYERAAAA"}}
		return c.do("POST /checkoutnow", form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
	}
	id := c.do("POST /v2/checkout/orders", `{"intent":"CAPTURE","purchase_units":[{`+tenDollars+`}],"payment_source":{"paypal":{"experience_context":
		{"brand_name":"<b>Shop","return_url":"http://127.0.0.1/back?a=1#top","cancel_url":"app://cancel"}}}}`, requestID, "k").want(201).at("id")
	c.do("GET /checkoutnow?token="+id, "").want(200).mentions("Pay &lt;b&gt;Shop")
	for _, step := range [][2]string{
		{"cancel", "app://cancel?token=" + id},
		{"pends", "http://127.0.0.1/back?a=1&PayerID=TESTPAYERAAAA&token=" + id + "#top"},
	} {
		if got := submit(id, step[0]).want(303).header.Get("Location"); got != step[1] {
			t.Errorf("%s leads to %s, want %s", step[0], got, step[1])
		}
	}
	c.capture(id).want(201, firstCapture+"status", "PENDING", "payer.payer_id", "TESTPAYERAAAA")
	c.do("GET /checkoutnow?token="+id, "").want(409)
	c.do("GET /checkoutnow?token=NONE", "").want(404)
	submit(c.create(tenDollars), "completes").want(200).mentions("Order approved")
}

func BenchmarkPurchase(b *testing.B) {
	c := start(b, paypalemu.Quirks{})
	b.ReportAllocs()
	for b.Loop() {
		c.paid()
	}
}
