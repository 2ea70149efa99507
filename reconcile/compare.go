package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/paypal"
)

// compareWithPayPal sets an order's movements against those that PayPal's lists have shown for it.
// Where they agree, that costs no call. Where they do not, a direct read decides, since lists lag.
func (r *run) compareWithPayPal(ctx context.Context, exam *examination) error {
	order, listed := exam.order, exam.dossier.Listed
	if order.ID == "" || r.paidElsewhere(order) {
		return nil
	}
	recorded := recordedOn(order)
	for _, ours := range recorded {
		theirs, _ := withID(listed, ours.ID)
		if err := r.compareRecorded(ctx, exam, ours, theirs); err != nil {
			return err
		}
	}
	for _, theirs := range listed {
		if _, known := withID(recorded, theirs.ID); !known && theirs.Kind != checkout.Reversal {
			if err := r.compareUnrecorded(ctx, exam, theirs); err != nil {
				return err
			}
		}
	}
	r.compareChargebacks(exam)
	unanswered := slices.ContainsFunc(order.Returns, func(r checkout.Return) bool { return r.Status == checkout.Requested })
	exam.waiting = exam.waiting || unanswered || order.Status == checkout.Capturing
	return nil
}

func withID(movements []movement, id string) (movement, bool) {
	if i := slices.IndexFunc(movements, func(m movement) bool { return m.ID == id }); i >= 0 {
		return movements[i], true
	}
	return movement{}, false
}

// compareRecorded checks a movement that Till has. Listed is zero if no list has shown it.
func (r *run) compareRecorded(ctx context.Context, exam *examination, ours, listed movement) error {
	// A dispute is listed again when it changes. Pending money is not, so it must be asked after.
	pending := ours.Status == checkout.Waiting && ours.Kind != checkout.Dispute
	unreached := !ours.At.Before(r.KnownUntil) || r.Place.Dated && ours.At.Before(r.From)
	// A known difference must not lapse into "not yet known" because this run's period leaves it out.
	last := exam.dossier.from(byPayPal)
	switch {
	case ours.agrees(listed) && !pending, listed.ID == "" && ours.Status == checkout.Denied:
		return nil
	case listed.ID == "" && unreached && last.Status != Disagrees:
		exam.waiting = true
		return nil
	}
	asked := ours
	if listed.Kind == checkout.Reversal {
		asked.Kind = listed.Kind
	}
	theirs, found, err := r.read(ctx, asked, listed)
	onlyInTill, differs := ReturnOnlyInTill, ReturnDiffers
	if ours.Kind == payment {
		onlyInTill, differs = PaymentOnlyInTill, PaymentDiffers
	}
	switch {
	case paypal.IsLasting(err): // It must not stop every run. The order stays unproven, and so comes to notice.
		exam.waiting = true
	case err != nil:
		return err
	case !found:
		exam.add(onlyInTill, ours.ID, "Till has %s, which PayPal does not know.", ours)
	case !ours.agrees(theirs):
		d := exam.add(differs, []any{ours, theirs}, "Till has %s, but PayPal has %s.", ours, theirs)
		if ours.Status != theirs.Status || ours.Kind != theirs.Kind || ours.Kind == checkout.Dispute {
			d.repair, d.movedAt = r.follow(theirs), latest(theirs.At, exam.order.MovedAt)
		}
	case pending:
		exam.pending = true
	}
	return nil
}

func (r *run) compareUnrecorded(ctx context.Context, exam *examination, listed movement) error {
	theirs, _, err := r.read(ctx, listed, listed)
	if paypal.IsLasting(err) {
		theirs, err = listed, nil
	}
	if err != nil || theirs.Status == checkout.Denied {
		return err
	}
	kind := ReturnOnlyAtPayPal
	if theirs.Kind == payment {
		kind = PaymentOnlyAtPayPal
	}
	d := exam.add(kind, []any{theirs.ID, theirs.Status}, "PayPal has %s, which the order does not record.", theirs)
	d.repair, d.movedAt = r.follow(theirs), theirs.At
	return nil
}

// compareChargebacks goes by the sum, since PayPal's history does not name the dispute behind one.
func (r *run) compareChargebacks(exam *examination) {
	var taken money.Amount
	var last movement
	var repairs []func(context.Context) error
	for _, theirs := range exam.dossier.Listed {
		if theirs.Kind == checkout.Reversal && theirs.Status == checkout.Completed {
			taken, last, repairs = taken+theirs.Amount, theirs, append(repairs, r.follow(theirs))
		}
	}
	booked := chargedBack(exam.order)
	if taken <= booked {
		return
	}
	d := exam.add(ReturnOnlyAtPayPal, taken-booked, "PayPal has taken back %s, last in transaction %s, but the order records %s.",
		written(last.Currency, taken), last.ID, written(last.Currency, booked))
	d.movedAt, d.repair = last.At, func(ctx context.Context) (err error) {
		for _, repair := range repairs {
			// The transaction of a lost dispute cannot be read. Following the dispute books it.
			if failure := repair(ctx); !paypal.IsNotFound(failure) {
				err = errors.Join(err, failure)
			}
		}
		return err
	}
}

// read asks PayPal for a movement. Some that it lists cannot be read, and then the list stands.
func (s *Service) read(ctx context.Context, asked, listed movement) (theirs movement, found bool, err error) {
	switch client := s.Checkout.PayPal; asked.Kind {
	case payment:
		capture, failure := client.GetCapture(ctx, asked.ID)
		theirs, err = ofCapture(capture), failure
	case checkout.Dispute:
		dispute, failure := client.GetDispute(ctx, asked.ID)
		theirs, err = ofDispute(dispute), failure
	default:
		refund, failure := client.GetRefund(ctx, asked.ID)
		theirs, err = ofRefund(refund, asked.Kind), failure
	}
	if paypal.IsNotFound(err) {
		return listed, listed.ID != "", nil
	}
	return theirs, true, err
}

// follow is the repair for a movement: what the checkout would have done on hearing of it.
func (s *Service) follow(m movement) func(context.Context) error {
	return func(ctx context.Context) error {
		switch m.Kind {
		case payment:
			_, _, err := s.Checkout.OrderPaidBy(ctx, m.ID, checkout.ByReconcile)
			return err
		case checkout.Dispute:
			return s.Checkout.FollowDispute(ctx, m.ID, checkout.ByReconcile)
		default:
			return s.Checkout.FollowReturn(ctx, m.ID, m.Kind, checkout.ByReconcile)
		}
	}
}
