package paypalemu

import (
	"cmp"
	"errors"
	"net/http"
	"time"
)

type capture struct {
	id       string
	order    *order
	status   string // COMPLETED, PENDING or DECLINED; what the API shows also follows the refunds
	created  time.Time
	updated  time.Time
	refunds  []*refund // reversals too
	disputes []*dispute
}

func (s *Server) captureOrder(c *call) (reply, error) {
	if earlier, ok := s.recall(c); ok {
		if earlier.refusal != nil {
			return reply{}, earlier.refusal
		}
		return reply{http.StatusOK, s.capturedJSON(c, earlier.order)}, nil
	}
	if err := cmp.Or(checkOrderKey(c), c.decode(&struct{}{})); err != nil {
		return reply{}, err
	}
	o := s.liveOrder(c.id)
	if o == nil {
		return reply{}, notFound()
	}
	if err := s.refuseCapture(o); err != nil {
		if s.quirks.ReplayDeclines && o.status == statusApproved {
			s.remember(c, orderKeyLifetime, replay{refusal: err})
		}
		return reply{}, err
	}
	s.charge(o)
	s.remember(c, orderKeyLifetime, replay{order: o})
	return reply{http.StatusCreated, s.capturedJSON(c, o)}, nil
}

func (s *Server) refuseCapture(o *order) error {
	switch {
	case o.capture != nil:
		return unprocessable("ORDER_ALREADY_CAPTURED")
	case o.status != statusApproved:
		return unprocessable("ORDER_NOT_APPROVED")
	case o.paysMerchant() && s.invoices[o.unit.InvoiceID]:
		return unprocessable("DUPLICATE_INVOICE_ID")
	case o.approval.Outcome == Declines:
		return unprocessable("INSTRUMENT_DECLINED")
	case o.approval.Outcome == Refuses:
		return unprocessable(cmp.Or(o.approval.Issue, "TRANSACTION_REFUSED"))
	}
	return nil
}

func (s *Server) charge(o *order) {
	now := s.Now()
	c := &capture{id: s.name("CAPTURE"), order: o, created: now}
	o.capture, o.status, o.updated = c, statusCompleted, now
	s.captures[c.id] = c
	s.book(transaction{id: c.id, code: codeSale, capture: c, amount: o.total, at: now})
	switch o.approval.Outcome {
	case Pends:
		s.setCaptureStatus(c, statusPending)
	case DeclinesCapture:
		s.setCaptureStatus(c, statusDeclined)
	default:
		s.setCaptureStatus(c, statusCompleted)
	}
	s.announceOrder(eventOrderCompleted, o)
}

func (s *Server) setCaptureStatus(c *capture, status string) {
	c.status, c.updated = status, s.Now()
	if invoice := c.order.unit.InvoiceID; invoice != "" && c.order.paysMerchant() {
		s.invoices[invoice] = status != statusDeclined
	}
	s.announceCapture(c)
}

// BrowserCapture captures an approved order behind the server's back.
func (s *Server) BrowserCapture(orderID string) error {
	return s.withOrder(orderID, func(o *order) error {
		if s.quirks.BrowserLockedOut {
			return errBrowserLockedOut
		}
		if err := s.refuseCapture(o); err != nil {
			return err
		}
		s.charge(o)
		return nil
	})
}

// CompletePending clears an order's pending capture.
func (s *Server) CompletePending(orderID string) error { return s.endPending(orderID, statusCompleted) }

// DenyPending declines an order's pending capture.
func (s *Server) DenyPending(orderID string) error { return s.endPending(orderID, statusDeclined) }

func (s *Server) endPending(orderID, status string) error {
	return s.withOrder(orderID, func(o *order) error {
		if o.capture == nil || o.capture.status != statusPending {
			return errors.New("it has no pending capture")
		}
		s.setCaptureStatus(o.capture, status)
		return nil
	})
}

// ForeignPayment makes a completed payment to the same account that the server under test never
// asked for: another shop's, or a stranger's. Its invoice ID counts as used, but need not be new.
func (s *Server) ForeignPayment(amount, currency, customID, invoiceID string) (orderID string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, err := s.addOrder(unit{Amount: unitAmount{money: money{currency, amount}}, CustomID: customID, InvoiceID: invoiceID})
	if err != nil {
		return "", err
	}
	o.foreign = true
	if err := s.approve(o, Approval{}); err != nil {
		return "", err
	}
	s.charge(o)
	return o.id, nil
}

func (s *Server) getCapture(c *call) (reply, error) {
	found := s.captures[c.id]
	if found == nil {
		return reply{}, notFound()
	}
	return reply{http.StatusOK, s.standaloneCaptureJSON(found)}, nil
}

type captureJSON struct {
	ID            string          `json:"id"`
	Status        string          `json:"status"`
	StatusDetails reasonJSON      `json:"status_details,omitzero"`
	Amount        money           `json:"amount"`
	FinalCapture  bool            `json:"final_capture"`
	Receivable    feeBreakdown    `json:"seller_receivable_breakdown,omitzero"`
	InvoiceID     string          `json:"invoice_id,omitempty"`
	CustomID      string          `json:"custom_id,omitempty"`
	Payee         payee           `json:"payee,omitzero"`
	Supplementary supplementsJSON `json:"supplementary_data,omitzero"`
	CreateTime    string          `json:"create_time"`
	UpdateTime    string          `json:"update_time"`
	Links         []link          `json:"links"`
}

type reasonJSON struct {
	Reason string `json:"reason"`
}

type feeBreakdown struct {
	Gross         money `json:"gross_amount"`
	Fee           money `json:"paypal_fee"`
	Net           money `json:"net_amount"`
	TotalRefunded money `json:"total_refunded_amount,omitzero"`
}

type supplementsJSON struct {
	Related struct {
		OrderID string `json:"order_id"`
	} `json:"related_ids"`
}

func capturePath(c *capture) string { return "/v2/payments/captures/" + c.id }

// shownStatus is a capture's status in the API, with the reason if it is pending.
func (s *Server) shownStatus(c *capture) (status, reason string) {
	out := c.outflow()
	gone := out.refunded
	if !s.quirks.ReversalKeepsStatus {
		gone += out.chargedBack()
	}
	switch {
	case c.status == statusPending:
		return statusPending, "ECHECK"
	case gone == c.order.total:
		return "REFUNDED", ""
	case out.disputed && s.quirks.DisputePendsCapture:
		return statusPending, "BUYER_COMPLAINT"
	case gone > 0:
		return "PARTIALLY_REFUNDED", ""
	}
	return c.status, ""
}

// captureJSON is a capture as it appears inside its order.
func (s *Server) captureJSON(c *capture) captureJSON {
	o := c.order
	out := captureJSON{
		ID: c.id, Amount: o.unit.Amount.money, FinalCapture: true,
		InvoiceID: o.unit.InvoiceID, CustomID: o.unit.CustomID,
		CreateTime: stamp(c.created), UpdateTime: stamp(c.updated),
		Links: []link{
			s.link("self", http.MethodGet, capturePath(c)),
			s.link("refund", http.MethodPost, capturePath(c)+"/refund"),
			s.link("up", http.MethodGet, orderPath(o)),
		},
	}
	out.Status, out.StatusDetails.Reason = s.shownStatus(c)
	// PayPal shows a fee and a net amount even on a declined capture.
	if fee := feeOn(o.total); out.Status != statusPending {
		out.Receivable = feeBreakdown{Gross: out.Amount, Fee: o.money(fee), Net: o.money(o.total - fee)}
	}
	return out
}

func (s *Server) standaloneCaptureJSON(c *capture) captureJSON {
	out := s.captureJSON(c)
	out.Payee, out.Supplementary.Related.OrderID = c.order.unit.Payee, c.order.id
	return out
}
