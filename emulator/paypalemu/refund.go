package paypalemu

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

const refundWindow = 180 * 24 * time.Hour

// refund is money that the merchant gives back or, if it is a reversal, that PayPal takes back.
type refund struct {
	refundLabels
	id       string
	capture  *capture
	amount   int64
	status   string
	reversal bool
	running  int64 // what had gone back on the capture once this one was made
	created  time.Time
	updated  time.Time
}

type refundLabels struct {
	CustomID  string `json:"custom_id,omitempty"`
	InvoiceID string `json:"invoice_id,omitempty"`
	Note      string `json:"note_to_payer,omitempty"`
}

type refundRequest struct {
	refundLabels
	Amount *money `json:"amount"`
}

// refundPlan is what tests have ordered for the coming refunds.
type refundPlan struct {
	pending  int
	refusals []string
}

func (s *Server) refundCapture(c *call) (reply, error) {
	earlier, ok := s.recall(c)
	if !ok {
		made, err := s.refundByAPI(c)
		if err != nil {
			return reply{}, err
		}
		earlier = replay{refund: made}
		s.remember(c, refundKeyLifetime, earlier)
	}
	out := s.refundJSON(earlier.refund)
	if !c.wantsRepresentation() {
		out = refundJSON{ID: out.ID, Status: out.Status, Links: out.Links}
	}
	return reply{http.StatusCreated, out}, nil
}

func (s *Server) refundByAPI(c *call) (*refund, error) {
	paid := s.captures[c.id]
	if paid == nil {
		return nil, notFound()
	}
	var request refundRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	amount, err := s.refundable(paid, request.Amount)
	if err = cmp.Or(request.check(), err); err != nil {
		return nil, err
	}
	switch out := paid.outflow(); {
	case out.disputed && amount < out.left(paid):
		return nil, unprocessable("TRANSACTION_DISPUTED")
	case s.refundBills[request.InvoiceID]:
		return nil, unprocessable("DUPLICATE_INVOICE_ID").saying("Invoice ID was previously used to refund a capture.")
	case len(s.nextRefunds.refusals) > 0:
		issue := s.nextRefunds.refusals[0]
		s.nextRefunds.refusals = s.nextRefunds.refusals[1:]
		return nil, unprocessable(issue)
	}
	if request.InvoiceID != "" {
		s.refundBills[request.InvoiceID] = true
	}
	return s.startRefund(paid, amount, request.refundLabels), nil
}

func (l refundLabels) check() error {
	return cmp.Or(
		checkLength("/custom_id", l.CustomID, 127),
		checkLength("/invoice_id", l.InvoiceID, 127),
		checkLength("/note_to_payer", l.Note, 255),
	)
}

// refundable returns the amount that a refund would be for. A nil amount asks for what is left.
func (s *Server) refundable(c *capture, asked *money) (int64, error) {
	out := c.outflow()
	left := out.left(c)
	switch {
	case !c.order.paysMerchant():
		return 0, forbidden()
	case c.status == statusPending:
		return 0, unprocessable("PENDING_CAPTURE")
	case c.status != statusCompleted:
		return 0, unprocessable("REFUND_NOT_ALLOWED")
	case left == 0 && out.chargedBack() > 0:
		return 0, unprocessable("REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK")
	case left == 0:
		return 0, unprocessable("CAPTURE_FULLY_REFUNDED")
	case s.Now().Sub(c.created) > refundWindow:
		return 0, unprocessable("REFUND_TIME_LIMIT_EXCEEDED")
	case asked == nil:
		return left, nil
	}
	amount, err := asked.positive("/amount")
	switch {
	case err != nil:
		return 0, err
	case asked.Currency != c.order.unit.Amount.Currency:
		return 0, unprocessable("REFUND_CAPTURE_CURRENCY_MISMATCH")
	case amount > left:
		return 0, unprocessable("REFUND_AMOUNT_EXCEEDED")
	}
	return amount, nil
}

func (s *Server) addRefund(r *refund) {
	c := r.capture
	out := c.outflow()
	r.running = out.refunded + out.reversed + r.amount
	r.CustomID = cmp.Or(r.CustomID, c.order.unit.CustomID)
	r.created = s.Now()
	c.refunds = append(c.refunds, r)
	s.refunds[r.id] = r
}

func (s *Server) startRefund(c *capture, amount int64, labels refundLabels) *refund {
	r := &refund{refundLabels: labels, id: s.name("REFUND"), capture: c, amount: amount}
	s.addRefund(r)
	s.book(transaction{id: r.id, code: codeRefund, capture: c, refund: r, amount: -amount, at: r.created})
	if s.nextRefunds.pending > 0 {
		s.nextRefunds.pending--
		s.setRefundStatus(r, statusPending)
	} else {
		s.setRefundStatus(r, statusCompleted)
	}
	return r
}

func (s *Server) setRefundStatus(r *refund, status string) {
	r.status, r.updated = status, s.Now()
	r.capture.updated = r.updated
	s.announceRefund(r)
}

// Refund refunds a payment as the merchant does in PayPal's dashboard. An empty amount refunds the rest.
func (s *Server) Refund(orderID, amount string) (refundID string, err error) {
	err = s.withPayment(orderID, func(c *capture) error {
		var asked *money
		if amount != "" {
			asked = &money{c.order.unit.Amount.Currency, amount}
		}
		minor, err := s.refundable(c, asked)
		if err == nil {
			refundID = s.startRefund(c, minor, refundLabels{}).id
		}
		return err
	})
	return refundID, err
}

// PendNextRefund leaves the next refund, from the API or the dashboard, PENDING.
func (s *Server) PendNextRefund() { s.locked(func() { s.nextRefunds.pending++ }) }

// RefuseNextRefund answers the next valid refund call with a 422 and that issue, such as
// REFUND_FAILED_INSUFFICIENT_FUNDS.
func (s *Server) RefuseNextRefund(issue string) {
	s.locked(func() { s.nextRefunds.refusals = append(s.nextRefunds.refusals, issue) })
}

// CompleteRefund clears a pending refund.
func (s *Server) CompleteRefund(refundID string) error { return s.endRefund(refundID, statusCompleted) }

// FailRefund fails a pending refund, whose amount can then be refunded again.
func (s *Server) FailRefund(refundID string) error { return s.endRefund(refundID, statusFailed) }

func (s *Server) endRefund(id, status string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.refunds[id]
	if r == nil {
		return fmt.Errorf("refund %q: %w", id, ErrNotFound)
	}
	if r.status != statusPending {
		return fmt.Errorf("refund %s is %s, not PENDING", id, r.status)
	}
	s.setRefundStatus(r, status)
	return nil
}

func (s *Server) getRefund(c *call) (reply, error) {
	r := s.refunds[c.id]
	if r == nil || r.reversal && s.quirks.ReversalsUnreadable {
		return reply{}, notFound()
	}
	return reply{http.StatusOK, s.refundJSON(r)}, nil
}

type refundJSON struct {
	ID            string       `json:"id"`
	Status        string       `json:"status"`
	StatusDetails reasonJSON   `json:"status_details,omitzero"`
	Amount        money        `json:"amount,omitzero"`
	Payable       feeBreakdown `json:"seller_payable_breakdown,omitzero"`
	refundLabels
	CreateTime string `json:"create_time,omitempty"`
	UpdateTime string `json:"update_time,omitempty"`
	Links      []link `json:"links"`
}

// PayPal writes refund times in its home zone, unlike all the others.
var pacific = time.FixedZone("", -7*60*60)

func (s *Server) refundJSON(r *refund) refundJSON {
	o := r.capture.order
	amount := o.money(r.amount)
	if r.reversal && s.quirks.NegativeReversals {
		amount = o.money(-r.amount)
	}
	out := refundJSON{
		ID: r.id, Status: r.status, Amount: amount, refundLabels: r.refundLabels,
		Payable:    feeBreakdown{Gross: amount, Fee: o.money(0), Net: amount, TotalRefunded: o.money(r.running)},
		CreateTime: stamp(r.created.In(pacific)), UpdateTime: stamp(r.updated.In(pacific)),
		Links: []link{
			s.link("self", http.MethodGet, "/v2/payments/refunds/"+r.id),
			s.link("up", http.MethodGet, capturePath(r.capture)),
		},
	}
	if r.status == statusPending {
		out.StatusDetails.Reason = "ECHECK"
	}
	return out
}
