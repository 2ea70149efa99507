package paypal

import (
	"cmp"
	"context"
	"time"

	sdk "github.com/plutov/paypal/v4"

	"github.com/till/till/internal/money"
)

// NewRefund asks for a capture's money to go back. Only its RequestID keeps a repeat from paying twice.
type NewRefund struct {
	CaptureID, RequestID string
	// Key comes back as the refund's CustomID and InvoiceID. It has at most 127 characters.
	Key      string
	Currency money.Currency
	// Amount is zero to refund whatever is left.
	Amount money.Amount
}

// Refund is money going back to a buyer. PayPal gives reversals this form too.
type Refund struct {
	ID, CaptureID, Status, CustomID, InvoiceID string
	Currency                                   money.Currency
	// Amount and Fee, the part of PayPal's fee that it gave back, are never negative.
	Amount, Fee money.Amount
	CreatedAt   time.Time
	DebugID     string
}

// Completed reports whether the buyer has the money.
func (r Refund) Completed() bool { return r.Status == "COMPLETED" }

// Failed reports whether the money stays with the merchant.
func (r Refund) Failed() bool { return r.Status == "FAILED" || r.Status == "CANCELLED" }

// Refund returns money from a capture.
func (c *Client) Refund(ctx context.Context, refund NewRefund) (Refund, error) {
	if !ValidID(refund.CaptureID) {
		return Refund{}, errInvalidID
	}
	body := struct {
		sdk.RefundCaptureRequest
		CustomID string `json:"custom_id,omitempty"`
	}{sdk.RefundCaptureRequest{InvoiceID: refund.Key}, refund.Key}
	if refund.Amount != 0 {
		body.Amount = writeMoney(refund.Currency, refund.Amount)
	}
	made, err := fetch[wireRefund](ctx, c, request{
		operation: "refund", path: capturesPath + "/" + refund.CaptureID + "/refund", requestID: refund.RequestID, body: body,
	})
	if err != nil {
		return Refund{}, err
	}
	made.CaptureID = cmp.Or(made.CaptureID, refund.CaptureID)
	return made, nil
}

// GetRefund reads a refund or a reversal.
func (c *Client) GetRefund(ctx context.Context, id string) (Refund, error) {
	if !ValidID(id) {
		return Refund{}, errInvalidID
	}
	return fetch[wireRefund](ctx, c, request{operation: "get_refund", path: refundsPath + "/" + id})
}

type wireRefund struct {
	ID        string    `json:"id"`
	Status    string    `json:"status"`
	CustomID  string    `json:"custom_id"`
	InvoiceID string    `json:"invoice_id"`
	Amount    wireMoney `json:"amount"`
	Breakdown wireFee   `json:"seller_payable_breakdown"`
	CreatedAt wireTime  `json:"create_time"`
	lineage
}

func (w wireRefund) read(debugID string) (Refund, error) {
	if !ValidID(w.ID) || w.Status == "" {
		return Refund{}, errIncomplete
	}
	currency, amount, err := w.Amount.read()
	refund := Refund{
		ID: w.ID, CaptureID: w.captureID(), Status: w.Status, CustomID: w.CustomID, InvoiceID: w.InvoiceID,
		Currency: currency, Amount: absolute(amount), Fee: absolute(w.Breakdown.Fee.in(currency)),
		CreatedAt: w.CreatedAt.Time, DebugID: debugID,
	}
	if refund.Completed() && currency == "" {
		// Read as zero, it would be booked once and for all without taking any credits back.
		return refund, errNoAmount
	}
	return refund, err
}
