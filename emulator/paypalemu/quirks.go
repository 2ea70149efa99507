package paypalemu

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Quirks picks a side wherever PayPal's behaviour is undocumented or has been seen both ways.
// A correct integration passes its tests with any of them.
type Quirks struct {
	// OrderLifetime is how long an unpaid order lasts after creation, and again after approval.
	// The default is three hours.
	OrderLifetime time.Duration `json:"-"`
	// ReplayDeclines repeats a refused capture's error for the same request ID, even after a new approval.
	ReplayDeclines bool `json:"replay_declines"`
	// ConcurrentKeyStatus, 409 or 422, refuses a request whose ID is still in progress.
	// By default it is answered as a replay.
	ConcurrentKeyStatus int `json:"concurrent_key_status"`
	// CreateAnswers200 answers a new order with 200 instead of 201.
	CreateAnswers200 bool `json:"create_answers_200"`
	// ApprovalLink is "approve" or "payer-action". By default an order with a payment source gets the latter.
	ApprovalLink string `json:"approval_link"`
	// BrowserLockedOut refuses Patch and BrowserCapture.
	BrowserLockedOut bool `json:"browser_locked_out"`
	// NoPayeeMerchantID leaves payee.merchant_id out of the reply to a capture.
	NoPayeeMerchantID bool `json:"no_payee_merchant_id"`

	// ReversalKeepsStatus leaves a capture's status alone after a reversal or lost dispute.
	// By default it reads as refunded.
	ReversalKeepsStatus bool `json:"reversal_keeps_status"`
	// NegativeReversals gives a reversal's amount a minus sign.
	NegativeReversals bool `json:"negative_reversals"`
	// ReversalsUnreadable answers 404 when a reversal is read as a refund.
	ReversalsUnreadable bool `json:"reversals_unreadable"`
	// ReversalsInOrder lists reversals among an order's refunds.
	ReversalsInOrder bool `json:"reversals_in_order"`
	// DisputePendsCapture shows a capture as PENDING while a dispute is open.
	DisputePendsCapture bool `json:"dispute_pends_capture"`

	// SparseWebhooks leaves out the event fields that PayPal does not always send.
	SparseWebhooks bool `json:"sparse_webhooks"`
	// DeclinedEvent sends PAYMENT.CAPTURE.DECLINED instead of PAYMENT.CAPTURE.DENIED.
	DeclinedEvent bool `json:"declined_event"`
	// FreshRetryHeaders signs each retry anew instead of repeating the first transmission.
	FreshRetryHeaders bool `json:"fresh_retry_headers"`

	// SearchZone ends the times in search results: "Z" (the default), "+00:00" or "+0000".
	SearchZone string `json:"search_zone"`
	// SearchLimit is the most rows that one search may match. The default is 10,000.
	SearchLimit int `json:"search_limit"`
	// SearchDelay is how long a transaction takes to show in searches. The default is no delay.
	SearchDelay time.Duration `json:"-"`
}

func (q Quirks) check() error {
	return errors.Join(
		oneOf("concurrent_key_status", q.ConcurrentKeyStatus, 0, http.StatusConflict, http.StatusUnprocessableEntity),
		oneOf("approval_link", q.ApprovalLink, "", relApprove, relPayerAction),
		oneOf("search_zone", q.SearchZone, "", "Z", "+00:00", "+0000"),
		notNegative("order_lifetime", q.OrderLifetime),
		notNegative("search_limit", q.SearchLimit),
		notNegative("search_delay", q.SearchDelay),
	)
}

// SetQuirks replaces all the quirks.
func (s *Server) SetQuirks(q Quirks) error {
	if err := q.check(); err != nil {
		return err
	}
	s.locked(func() { s.quirks = q })
	return nil
}

func oneOf[T comparable](name string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %#v, but must be one of %s", name, value, encode(allowed))
}

func notNegative[T ~int | ~int64](name string, value T) error {
	if value < 0 {
		return fmt.Errorf("%s must not be negative", name)
	}
	return nil
}

func checkRate(name string, rate float64) error {
	if rate < 0 || rate > 1 {
		return fmt.Errorf("%s must be between 0 and 1", name)
	}
	return nil
}
