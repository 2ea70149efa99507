package paypal

import (
	"cmp"
	"context"

	sdk "github.com/plutov/paypal/v4"

	"github.com/till/till/internal/money"
)

// Order is an order as PayPal has it now. A browser can change one until it is captured, so nothing
// in it need be as it was created. Its status says nothing about money: its capture does.
type Order struct {
	ID, Status, Intent string
	// Units counts the purchase units. The amount, the payee and our IDs are those of the first.
	Units                                                           int
	Currency                                                        money.Currency
	Total                                                           money.Amount
	InvoiceID, CustomID, PayeeID, PayerID, PayerCountry, ApproveURL string
	// Capture is nil before any attempt. Of several, it is the one that took the money or still may.
	Capture *Capture
	Refunds []Refund
	DebugID string
}

// Approved reports whether the buyer has agreed to pay and the order waits to be captured.
func (o Order) Approved() bool { return o.Status == sdk.OrderStatusApproved }

// GetOrder reads an order. PayPal forgets unpaid orders after some hours.
func (c *Client) GetOrder(ctx context.Context, id string) (Order, error) {
	if !ValidID(id) {
		return Order{}, errInvalidID
	}
	return fetch[wireOrder](ctx, c, request{operation: "get_order", path: ordersPath + "/" + id})
}

// CaptureOrder asks for the money. A nil error does not mean that it came: look at the capture.
func (c *Client) CaptureOrder(ctx context.Context, id, requestID string) (Order, error) {
	if !ValidID(id) {
		return Order{}, errInvalidID
	}
	return fetch[wireOrder](ctx, c, request{operation: "capture_order", path: ordersPath + "/" + id + "/capture", requestID: requestID, body: struct{}{}})
}

type wireOrder struct {
	ID     string     `json:"id"`
	Status string     `json:"status"`
	Intent string     `json:"intent"`
	Units  []wireUnit `json:"purchase_units"`
	Payer  wirePayer  `json:"payer"`
	Source struct {
		Wallet wirePayer `json:"paypal"`
	} `json:"payment_source"`
	Links links `json:"links"`
}

type wireUnit struct {
	Amount    wireMoney `json:"amount"`
	InvoiceID string    `json:"invoice_id"`
	CustomID  string    `json:"custom_id"`
	Payee     wirePayee `json:"payee"`
	Payments  struct {
		Captures []wireCapture `json:"captures"`
		Refunds  []wireRefund  `json:"refunds"`
	} `json:"payments"`
}

type wirePayee struct {
	MerchantID string `json:"merchant_id"`
}

// wirePayer reads both the deprecated payer and the wallet that replaces it.
type wirePayer struct {
	PayerID   string `json:"payer_id"`
	AccountID string `json:"account_id"`
	Address   struct {
		Country string `json:"country_code"`
	} `json:"address"`
}

func (w wireOrder) read(debugID string) (order Order, err error) {
	if !ValidID(w.ID) || w.Status == "" {
		return order, errIncomplete
	}
	order = Order{
		ID: w.ID, Status: w.Status, Intent: w.Intent, Units: len(w.Units), DebugID: debugID,
		PayerID:      cmp.Or(w.Source.Wallet.AccountID, w.Payer.PayerID),
		PayerCountry: cmp.Or(w.Source.Wallet.Address.Country, w.Payer.Address.Country),
		ApproveURL:   cmp.Or(w.Links.href("payer-action"), w.Links.href("approve")),
	}
	if len(w.Units) == 0 {
		return order, nil
	}
	first := w.Units[0]
	order.InvoiceID, order.CustomID, order.PayeeID = first.InvoiceID, first.CustomID, first.Payee.MerchantID
	if order.Currency, order.Total, err = first.Amount.read(); err != nil {
		return order, err
	}
	for _, unit := range w.Units {
		if err := order.addPayments(unit); err != nil {
			return order, err
		}
	}
	return order, nil
}

func (o *Order) addPayments(unit wireUnit) error {
	for _, wire := range unit.Payments.Captures {
		capture, err := wire.read(o.DebugID)
		if err != nil {
			return err
		}
		capture.OrderID = o.ID
		capture.PayeeID = cmp.Or(capture.PayeeID, unit.Payee.MerchantID)
		capture.InvoiceID = cmp.Or(capture.InvoiceID, unit.InvoiceID)
		if o.Capture == nil || o.Capture.Denied() || (capture.Paid() && !o.Capture.Paid()) {
			o.Capture = &capture
		}
	}
	for _, wire := range unit.Payments.Refunds {
		refund, err := wire.read(o.DebugID)
		if err != nil {
			return err
		}
		if o.Capture != nil {
			refund.CaptureID = cmp.Or(refund.CaptureID, o.Capture.ID)
		}
		o.Refunds = append(o.Refunds, refund)
	}
	return nil
}
