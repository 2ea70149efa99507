package paypalemu

import (
	"errors"
	"fmt"
)

// outflow is what has gone back, or is on its way back, to a capture's payer.
type outflow struct {
	refunded  int64
	refunding int64
	reversed  int64
	lost      int64
	disputed  bool // a dispute is open
}

func (c *capture) outflow() outflow {
	var out outflow
	for _, r := range c.refunds {
		switch {
		case r.reversal:
			out.reversed += r.amount
		case r.status == statusCompleted:
			out.refunded += r.amount
		case r.status == statusPending:
			out.refunding += r.amount
		}
	}
	for _, d := range c.disputes {
		out.lost += d.lost
		out.disputed = out.disputed || d.outcome == ""
	}
	return out
}

// chargedBack takes reversals and lost disputes as two reports of the same money.
func (o outflow) chargedBack() int64 { return max(o.reversed, o.lost) }

func (o outflow) unrefunded(c *capture) int64 { return c.order.total - o.refunded - o.refunding }

func (o outflow) left(c *capture) int64 { return o.unrefunded(c) - o.chargedBack() }

// withPayment runs a control on an order's completed capture, under the lock.
func (s *Server) withPayment(orderID string, control func(*capture) error) error {
	return s.withOrder(orderID, func(o *order) error {
		if o.capture == nil || o.capture.status != statusCompleted {
			return errors.New("it has no completed capture")
		}
		return control(o.capture)
	})
}

// upTo parses a control's amount in the capture's currency. An empty one means the most allowed.
func (c *capture) upTo(amount string, most int64) (int64, error) {
	if most == 0 {
		return 0, errors.New("nothing is left of the payment")
	}
	if amount == "" {
		return most, nil
	}
	minor, err := money{c.order.unit.Amount.Currency, amount}.positive("amount")
	if err == nil && minor > most {
		return 0, fmt.Errorf("amount is %s, but may be at most %s", amount, c.order.money(most).Value)
	}
	return minor, err
}

// Reverse makes PayPal take money back from the merchant. An empty amount takes all that is not
// yet refunded or reversed. Money that a lost dispute already took does not leave a second time.
func (s *Server) Reverse(orderID, amount string) (id string, err error) {
	err = s.withPayment(orderID, func(c *capture) error {
		before := c.outflow()
		minor, err := c.upTo(amount, before.unrefunded(c)-before.reversed)
		if err != nil {
			return err
		}
		id = s.reversalID(c, minor)
		r := &refund{id: id, capture: c, amount: minor, reversal: true}
		s.addRefund(r)
		s.bookChargeback(id, codeReversal, c, before)
		s.setRefundStatus(r, statusCompleted)
		return nil
	})
	return id, err
}

// reversalID is that of the lost dispute's transaction when the reversal reports the same money.
func (s *Server) reversalID(c *capture, amount int64) string {
	for _, d := range c.disputes {
		if d.lost == amount && d.transactionID != "" && s.refunds[d.transactionID] == nil {
			return d.transactionID
		}
	}
	return s.name("REVERSAL")
}

// bookChargeback books the money that has left since before, and reports whether any has.
func (s *Server) bookChargeback(id, code string, c *capture, before outflow) bool {
	taken := c.outflow().chargedBack() - before.chargedBack()
	if taken > 0 {
		s.book(transaction{id: id, code: code, capture: c, amount: -taken, at: s.Now()})
	}
	return taken > 0
}
