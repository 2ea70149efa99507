package paypal

import (
	"context"
	"time"

	"github.com/till/till/internal/money"
)

// Capture is one attempt to take an order's money. When it is neither paid nor denied, it is open.
type Capture struct {
	ID, OrderID, Status, Reason, InvoiceID, PayeeID string
	Currency                                        money.Currency
	Amount, Fee                                     money.Amount
	CreatedAt                                       time.Time
	DebugID                                         string
}

// Paid reports whether the money arrived, even if it has been refunded since.
func (c Capture) Paid() bool {
	return c.Status == "COMPLETED" || c.Status == "PARTIALLY_REFUNDED" || c.Status == "REFUNDED"
}

// Denied reports whether the money will never arrive.
func (c Capture) Denied() bool { return c.Status == "DECLINED" || c.Status == "FAILED" }

// GetCapture reads a capture, which stays readable after its order is gone.
func (c *Client) GetCapture(ctx context.Context, id string) (Capture, error) {
	if !ValidID(id) {
		return Capture{}, errInvalidID
	}
	return fetch[wireCapture](ctx, c, request{operation: "get_capture", path: capturesPath + "/" + id})
}

type wireCapture struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Details struct {
		Reason string `json:"reason"`
	} `json:"status_details"`
	Amount    wireMoney `json:"amount"`
	InvoiceID string    `json:"invoice_id"`
	Payee     wirePayee `json:"payee"`
	Breakdown wireFee   `json:"seller_receivable_breakdown"`
	CreatedAt wireTime  `json:"create_time"`
	lineage
}

type wireFee struct {
	Fee wireMoney `json:"paypal_fee"`
}

// lineage leads from a payment back to what it belongs to. PayPal may give either part.
type lineage struct {
	Supplementary struct {
		Related struct {
			OrderID   string `json:"order_id"`
			CaptureID string `json:"capture_id"`
		} `json:"related_ids"`
	} `json:"supplementary_data"`
	Links links `json:"links"`
}

func (l lineage) orderID() string {
	return firstValid(ValidID, l.Supplementary.Related.OrderID, l.Links.parent(ordersPath))
}

func (l lineage) captureID() string {
	return firstValid(ValidID, l.Supplementary.Related.CaptureID, l.Links.parent(capturesPath))
}

func (w wireCapture) read(debugID string) (Capture, error) {
	if !ValidID(w.ID) || w.Status == "" {
		return Capture{}, errIncomplete
	}
	currency, amount, err := w.Amount.read()
	capture := Capture{
		ID: w.ID, OrderID: w.orderID(), Status: w.Status, Reason: w.Details.Reason,
		InvoiceID: w.InvoiceID, PayeeID: w.Payee.MerchantID,
		Currency: currency, Amount: amount, Fee: w.Breakdown.Fee.in(currency),
		CreatedAt: w.CreatedAt.Time, DebugID: debugID,
	}
	if capture.Paid() && currency == "" {
		// Read as zero, it would pass for a payment of the wrong amount and be refunded.
		return capture, errNoAmount
	}
	return capture, err
}
