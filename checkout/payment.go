package checkout

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
)

// conclude records the capture that PayPal's API shows on an order, and any refunds beside it.
func (s *Service) conclude(ctx context.Context, seen Order, remote paypal.Order, by Actor) (Order, error) {
	payment, err := s.paymentOn(ctx, seen, remote)
	if err != nil {
		return seen, errors.Join(errUndecided, err)
	}
	why := cause{by, remote.DebugID}
	order, err := s.change(ctx, seen.ID, s.settleKeys(seen, payment.Payer), func(tx *store.Tx, order *Order) (bool, error) {
		if payment.Status != Completed {
			return order.noteUnpaid(tx, payment, why), nil
		}
		changed := s.settle(tx, order, payment, why)
		for _, refund := range remote.Refunds {
			changed = s.book(tx, order, returnOf(refund, Refund), why) || changed
		}
		return changed, nil
	})
	if err != nil {
		return seen, errors.Join(errUndecided, err)
	}
	if refund, queued := order.refundFor(automatic); queued && refund.Status == Requested {
		// The queue has it too, so a failure here only delays the refund.
		_ = s.Queue.Attempt(ctx, newRefundTask(order.ID, automatic))
	}
	return order, nil
}

func (s *Service) paymentOn(ctx context.Context, order Order, remote paypal.Order) (Payment, error) {
	capture := *remote.Capture
	payment := Payment{
		CaptureID: capture.ID, Status: Waiting, Currency: capture.Currency, Amount: capture.Amount, Fee: capture.Fee,
		Payee: capture.PayeeID, Payer: PayerHash(remote.PayerID), Country: remote.PayerCountry, At: cmp.Or(capture.CreatedAt, s.Store.Now()).UTC(),
	}
	if earlier := order.Payment; earlier != nil {
		payment.Payee, payment.Payer, payment.Country = cmp.Or(payment.Payee, earlier.Payee), cmp.Or(payment.Payer, earlier.Payer), cmp.Or(payment.Country, earlier.Country)
	}
	if order.Claim != nil {
		payment.Payer = cmp.Or(payment.Payer, order.Claim.Payer)
	}
	switch {
	case capture.Denied():
		payment.Status = Denied
		return payment, nil
	case capture.Paid():
		payment.Status = Completed
	}
	if payment.Payee != "" {
		return payment, nil
	}
	// PayPal sometimes leaves the payee out of one reply and names it in another.
	again, err := s.PayPal.GetOrder(ctx, order.ID)
	if payment.Payee = again.PayeeID; payment.Payee == "" && (err == nil || paypal.IsNotFound(err)) {
		capture, err = s.PayPal.GetCapture(ctx, capture.ID)
		payment.Payee = capture.PayeeID
	}
	return payment, err
}

// lookAtPending follows the capture, which stays readable for longer than its order may.
func (s *Service) lookAtPending(ctx context.Context, order Order, by Actor) (Order, error) {
	capture, err := s.PayPal.GetCapture(ctx, order.Payment.CaptureID)
	if err != nil {
		return order, payPalUnavailable(err)
	}
	var remote paypal.Order
	if capture.Paid() { // It may have been refunded already, and only the order lists refunds.
		if remote, err = s.PayPal.GetOrder(ctx, order.ID); err != nil && !paypal.IsNotFound(err) {
			return order, payPalUnavailable(err)
		}
	}
	remote.Capture, remote.DebugID = &capture, capture.DebugID
	return s.conclude(ctx, order, remote, by)
}

// noteUnpaid records a capture that is pending or was denied. A pending one keeps the order's claim.
func (o *Order) noteUnpaid(tx *store.Tx, payment Payment, why cause) (changed bool) {
	earlier := o.Payment
	if o.Verdict != "" || earlier != nil && earlier.CaptureID == payment.CaptureID && (earlier.Status == payment.Status || earlier.Status == Denied) {
		return false
	}
	o.Payment, o.MovedAt, o.Due = &payment, tx.Now, tx.Now.Add(firstLook)
	o.note(tx, "payment "+string(payment.Status), why)
	switch {
	case !o.Open():
	case payment.Status == Denied:
		o.close(tx, Failed, ErrDeclined, why)
	default:
		o.Status = Pending
		if o.needsClaim() {
			// If it is gone, settlement tries again when the money arrives, and refunds it if need be.
			_ = o.claim(tx, payment.Payer)
		}
	}
	return true
}

// announce queues an outgoing webhook about the order.
func (s *Service) announce(tx *store.Tx, order Order, eventType, occasion string, more map[string]any) {
	s.Outbox.Emit(tx, eventType, order.ID, occasion, func() map[string]any {
		terms := order.Terms
		data := map[string]any{
			"user_id": order.UserID, "status": order.Status, "pack": terms.Pack, "quantity": terms.Quantity, "codes": terms.Codes(),
			"currency": terms.Currency, "total": terms.Currency.Format(terms.Total()), "credits": terms.Credits(),
			"returned": terms.Currency.Format(order.Returned()), "credits_taken_back": order.TakenBack.Buyer,
		}
		maps.Copy(data, more)
		return data
	})
}
