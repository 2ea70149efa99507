package paypalemu

// Payment is PayPal's side of the truth about one order. Amounts are in minor units.
type Payment struct {
	OrderID   string `json:"order_id"`
	InvoiceID string `json:"invoice_id"`
	CustomID  string `json:"custom_id"`
	// Status is the order's, or EXPIRED for one that the API no longer shows.
	Status   string `json:"status"`
	PayerID  string `json:"payer_id"`
	PayeeID  string `json:"payee_id"`
	Currency string `json:"currency"`
	Amount   int64  `json:"amount"`
	// Foreign marks an order made by [Server.ForeignPayment].
	Foreign bool `json:"foreign"`

	CaptureID     string `json:"capture_id"`
	CaptureStatus string `json:"capture_status"`
	// Charges counts the captures that took money, which pending and declined ones have not.
	Charges  int   `json:"charges"`
	Captured int64 `json:"captured"`
	Fee      int64 `json:"fee"`
	// Refunded counts completed refunds only.
	Refunded int64 `json:"refunded"`
	// Reversed and LostDisputes can be the same money; see [Payment.Returned].
	Reversed     int64 `json:"reversed"`
	LostDisputes int64 `json:"lost_disputes"`

	Refunds   []Movement `json:"refunds,omitempty"`
	Reversals []Movement `json:"reversals,omitempty"`
	Disputes  []Movement `json:"disputes,omitempty"`
}

// Movement is one refund, reversal or dispute.
type Movement struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Amount int64  `json:"amount"`
	// Outcome is a resolved dispute's outcome code.
	Outcome string `json:"outcome,omitempty"`
}

// Returned is the money that has gone back to the payer, with a chargeback counted once.
func (p Payment) Returned() int64 { return p.Refunded + max(p.Reversed, p.LostDisputes) }

// Payment describes one order, expired or not. It is the zero value for an unknown ID.
func (s *Server) Payment(orderID string) Payment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.orders[orderID]; o != nil {
		return s.payment(o)
	}
	return Payment{}
}

// Payments describes every order, oldest first.
func (s *Server) Payments() []Payment {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Payment, len(s.orderList))
	for i, o := range s.orderList {
		all[i] = s.payment(o)
	}
	return all
}

func (s *Server) payment(o *order) Payment {
	p := Payment{
		OrderID: o.id, InvoiceID: o.unit.InvoiceID, CustomID: o.unit.CustomID, Status: o.status,
		PayerID: o.approval.PayerID, PayeeID: o.unit.Payee.MerchantID,
		Currency: o.unit.Amount.Currency, Amount: o.total, Foreign: o.foreign,
	}
	if o.expired(s.Now()) {
		p.Status = "EXPIRED"
	}
	c := o.capture
	if c == nil {
		return p
	}
	p.CaptureID = c.id
	p.CaptureStatus, _ = s.shownStatus(c)
	if c.status == statusCompleted {
		p.Charges, p.Captured, p.Fee = 1, o.total, feeOn(o.total)
	}
	out := c.outflow()
	p.Refunded, p.Reversed, p.LostDisputes = out.refunded, out.reversed, out.lost
	for _, r := range c.refunds {
		list := &p.Refunds
		if r.reversal {
			list = &p.Reversals
		}
		*list = append(*list, Movement{ID: r.id, Status: r.status, Amount: r.amount})
	}
	for _, d := range c.disputes {
		p.Disputes = append(p.Disputes, Movement{d.id, d.status, d.amount, d.outcome})
	}
	return p
}
