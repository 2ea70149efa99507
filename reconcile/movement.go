package reconcile

import (
	"fmt"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/paypal"
)

// payment stands beside the checkout's kinds of return.
const payment checkout.ReturnKind = "payment"

// movement is a payment or a return, by Till's account or by PayPal's, in a form that lets the two
// be compared. Its amount and fee carry no sign.
type movement struct {
	ID       string              `firestore:"id"`
	Kind     checkout.ReturnKind `firestore:"kind"`
	Status   checkout.Progress   `firestore:"status"`
	Currency money.Currency      `firestore:"currency"`
	Amount   money.Amount        `firestore:"amount"`
	Fee      money.Amount        `firestore:"fee,omitempty"`
	At       time.Time           `firestore:"at"`
}

func (m movement) String() string {
	status := string(m.Status)
	if m.Kind == checkout.Dispute {
		status = map[checkout.Progress]string{checkout.Waiting: "open", checkout.Completed: "lost", checkout.Denied: "won"}[m.Status]
	}
	return fmt.Sprintf("%s %s of %s (%s, fee %s)", m.Kind, m.ID, written(m.Currency, m.Amount), status, m.Currency.Format(m.Fee))
}

// agrees leaves out the figures of money that has not moved, which PayPal may still revise.
func (m movement) agrees(other movement) bool {
	if m.Status != other.Status || m.Kind != other.Kind {
		return false
	}
	return m.Status != checkout.Completed || m.Currency == other.Currency && m.Amount == other.Amount && (m.Kind != payment || m.Fee == other.Fee)
}

// replaces reports whether a listed movement is news of an earlier one. IDs are not unique in PayPal's
// history, so two chargebacks that took different amounts both stand.
func (m movement) replaces(earlier movement) bool {
	bothTook := m.Kind == checkout.Reversal && earlier.Kind == checkout.Reversal && m.Amount != earlier.Amount
	return m.ID == earlier.ID && !bothTook
}

// recordedOn lists the movements that an order records under a PayPal ID.
func recordedOn(order checkout.Order) (recorded []movement) {
	p := order.Payment
	if p == nil {
		return nil
	}
	recorded = append(recorded, movement{p.CaptureID, payment, p.Status, p.Currency, p.Amount, p.Fee, p.At})
	for _, r := range order.Returns {
		if r.ID != "" {
			recorded = append(recorded, movement{r.ID, r.Kind, r.Status, p.Currency, r.Amount, r.Fee, r.At})
		}
	}
	return recorded
}

func progress(completed, denied bool) checkout.Progress {
	switch {
	case completed:
		return checkout.Completed
	case denied:
		return checkout.Denied
	default:
		return checkout.Waiting
	}
}

// ofTransaction reads a row of PayPal's history. A sale that was reversed since (V) or partly
// refunded (F) still happened.
func ofTransaction(t paypal.Transaction) movement {
	m := movement{t.ID, payment, progress(t.Status != "P" && t.Status != "D", t.Status == "D"), t.Currency, t.Amount, -t.Fee, t.At.UTC()}
	if t.Kind != paypal.Sale {
		m.Kind, m.Amount, m.Fee = checkout.Refund, -t.Amount, t.Fee
	}
	if t.Kind == paypal.Reversal {
		m.Kind = checkout.Reversal
	}
	return m
}

func ofCapture(c paypal.Capture) movement {
	// PayPal may show a payment as pending again for as long as it is disputed.
	paid := c.Paid() || c.Reason == "BUYER_COMPLAINT" || c.Reason == "CHARGEBACK"
	return movement{c.ID, payment, progress(paid, c.Denied()), c.Currency, c.Amount, c.Fee, c.CreatedAt.UTC()}
}

func ofRefund(r paypal.Refund, kind checkout.ReturnKind) movement {
	return movement{r.ID, kind, progress(r.Completed(), r.Failed()), r.Currency, r.Amount, r.Fee, r.CreatedAt.UTC()}
}

func ofDispute(d paypal.Dispute) movement {
	return movement{d.ID, checkout.Dispute, progress(d.Lost(), d.Resolved()), d.Currency, d.Amount, 0, d.UpdatedAt.UTC()}
}
