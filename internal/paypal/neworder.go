package paypal

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	sdk "github.com/plutov/paypal/v4"

	"github.com/till/till/internal/money"
)

// immediatePayment rules out eChecks, which take days to clear.
const immediatePayment = "IMMEDIATE_PAYMENT_REQUIRED"

// NewOrder is an order for some units of one digital item.
type NewOrder struct {
	RequestID, InvoiceID, CustomID, ItemName, SKU string
	Currency                                      money.Currency
	// Discount comes off the whole order, not off each unit.
	UnitPrice, Discount money.Amount
	Quantity            int64
	// ReturnURL is empty for PayPal's JavaScript buttons. CancelURL defaults to it.
	ReturnURL, CancelURL string
}

// CreateOrder makes an order payable to the app's own account, to be captured once it is approved.
func (c *Client) CreateOrder(ctx context.Context, order NewOrder) (Order, error) {
	return fetch[wireOrder](ctx, c, request{operation: "create_order", path: ordersPath, requestID: order.RequestID, body: order.body()})
}

func (o NewOrder) body() map[string]any {
	body := map[string]any{"intent": sdk.OrderIntentCapture, "purchase_units": []sdk.PurchaseUnitRequest{o.unit()}}
	if o.ReturnURL == "" {
		// The buttons choose the payment source themselves, and it may be a card. Only the older
		// application_context carries these preferences without naming a source.
		body["application_context"] = sdk.ApplicationContext{
			ShippingPreference: sdk.ShippingPreferenceNoShipping,
			UserAction:         sdk.UserActionPayNow,
			PaymentMethod:      sdk.PaymentMethod{PayeePreferred: immediatePayment},
			CancelURL:          o.CancelURL,
		}
		return body
	}
	// The library's type for this would send an empty brand name and locale, which are invalid.
	body["payment_source"] = map[string]any{"paypal": map[string]any{"experience_context": map[string]any{
		"shipping_preference":       sdk.ShippingPreferenceNoShipping,
		"user_action":               sdk.UserActionPayNow,
		"payment_method_preference": immediatePayment,
		"return_url":                o.ReturnURL,
		"cancel_url":                cmp.Or(o.CancelURL, o.ReturnURL),
	}}}
	return body
}

func (o NewOrder) unit() sdk.PurchaseUnitRequest {
	subtotal := o.UnitPrice * money.Amount(o.Quantity)
	breakdown := &sdk.PurchaseUnitAmountBreakdown{ItemTotal: writeMoney(o.Currency, subtotal)}
	if o.Discount != 0 {
		breakdown.Discount = writeMoney(o.Currency, o.Discount)
	}
	return sdk.PurchaseUnitRequest{
		InvoiceID: o.InvoiceID,
		CustomID:  o.CustomID,
		Amount:    &sdk.PurchaseUnitAmount{Currency: string(o.Currency), Value: o.Currency.Format(subtotal - o.Discount), Breakdown: breakdown},
		Items: []sdk.Item{{
			Name:       clipLabel(o.ItemName),
			SKU:        clipLabel(o.SKU),
			UnitAmount: writeMoney(o.Currency, o.UnitPrice),
			Quantity:   strconv.FormatInt(o.Quantity, 10),
			Category:   sdk.ItemCategoryDigitalGood,
		}},
	}
}

// clipLabel fits PayPal's limit of 127, whether that counts characters or bytes.
func clipLabel(label string) string {
	return strings.ToValidUTF8(label[:min(len(label), 127)], "")
}
