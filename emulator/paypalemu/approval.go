package paypalemu

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// Outcome says what the next capture of an approved order does.
type Outcome string

// Declines and Refuses last until the order is approved again.
const (
	Completes       Outcome = ""                 // the money moves
	Declines        Outcome = "declines"         // 422 INSTRUMENT_DECLINED
	DeclinesCapture Outcome = "declines_capture" // the order is COMPLETED, its capture DECLINED
	Pends           Outcome = "pends"            // the capture is PENDING
	Refuses         Outcome = "refuses"          // 422 TRANSACTION_REFUSED
)

// completesByName spells out the zero Outcome for JSON and forms.
const completesByName Outcome = "completes"

// Approval is a buyer's consent to pay.
type Approval struct {
	// PayerID defaults to a fresh payer for each order.
	PayerID string `json:"payer_id"`
	// Country defaults to US.
	Country string  `json:"country"`
	Outcome Outcome `json:"outcome"`
	// Issue replaces TRANSACTION_REFUSED in the outcome Refuses.
	Issue string `json:"issue"`
}

var (
	countrySyntax = regexp.MustCompile(`^([A-Z]{2}|C2)$`)
	errCaptured   = errors.New("it is already captured")
)

func (a Approval) check() error {
	if a.Country != "" && !countrySyntax.MatchString(a.Country) {
		return fmt.Errorf("country is %q, but must be two capital letters", a.Country)
	}
	return oneOf("outcome", cmp.Or(a.Outcome, completesByName), completesByName, Declines, DeclinesCapture, Pends, Refuses)
}

// Approve does what the buyer does on PayPal's page. An unpaid order can be approved again.
func (s *Server) Approve(orderID string, a Approval) error {
	return s.withOrder(orderID, func(o *order) error { return s.approve(o, a) })
}

func (s *Server) approve(o *order, a Approval) error {
	if err := a.check(); err != nil {
		return err
	}
	if o.capture != nil {
		return errCaptured
	}
	a.PayerID = cmp.Or(a.PayerID, o.approval.PayerID, randomText(13))
	a.Country = cmp.Or(a.Country, o.approval.Country, "US")
	o.approval, o.status = a, statusApproved
	s.restartLifetime(o)
	s.announceOrder(eventOrderApproved, o)
	return nil
}

// Expire makes an unpaid order vanish now.
func (s *Server) Expire(orderID string) error {
	return s.withOrder(orderID, func(o *order) error {
		if o.capture != nil {
			return errCaptured
		}
		o.expires = time.Time{}
		return nil
	})
}

// ReverseApproval withdraws an approval that was not captured in time. The order vanishes.
func (s *Server) ReverseApproval(orderID string) error {
	return s.withOrder(orderID, func(o *order) error {
		if o.status != statusApproved {
			return fmt.Errorf("it is %s, not APPROVED", o.status)
		}
		o.expires = time.Time{}
		s.announceReversedApproval(o)
		return nil
	})
}
