package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/store"
)

// Till's own participants.
const (
	byPayPal   = "paypal"
	byCredits  = "credits"
	byCoupons  = "coupons"
	byReferral = "referral"
)

// ownNames are the names under which Till reports by itself.
var ownNames = []string{byPayPal, byCredits, byCoupons, byReferral}

// witnesses says whose word a kind of finding is. Any other is the credits'.
var witnesses = map[Kind]string{
	PaymentOnlyInTill: byPayPal, PaymentOnlyAtPayPal: byPayPal, PaymentDiffers: byPayPal,
	ReturnOnlyInTill: byPayPal, ReturnOnlyAtPayPal: byPayPal, ReturnDiffers: byPayPal, RefundOwed: byPayPal,
	OrderCoupon: byCoupons, OrderReward: byReferral,
}

// dossier is what others have said of an order. It is kept apart from the order, so that
// reconciliation never contends with a capture.
type dossier struct {
	OrderID string `firestore:"order_id"`
	// Listed is the order's part of PayPal's lists.
	Listed []movement `firestore:"listed,omitempty"`
	// LookAgain brings the order into the next run, even if it does not move.
	LookAgain bool `firestore:"look_again,omitempty"`

	// MovedAt is the state of the order that the rest is about.
	MovedAt time.Time `firestore:"moved_at,omitempty"`
	// Roster names the participants of that time, so that a new one does not undo every earlier proof.
	Roster        []string       `firestore:"roster,omitempty"`
	Asked         bool           `firestore:"asked,omitempty"`
	Confirmations []Confirmation `firestore:"confirmations,omitempty"`
}

var dossiers = store.NewCollection[dossier]("proofs")

// about gives the dossier without whatever was said of another state of the order.
func (s *Service) about(order checkout.Order, d dossier) dossier {
	if d.OrderID = order.ID; !d.MovedAt.Equal(order.MovedAt) {
		d.MovedAt, d.Asked, d.Confirmations = order.MovedAt, false, nil
		d.Roster = mapped(s.Participants, func(p Participant) string { return p.Name })
	}
	return d
}

// owing lists the app's services that must confirm an order. It never hears of a rejected payment.
func (s *Service) owing(order checkout.Order, d dossier) []Participant {
	return slices.DeleteFunc(slices.Clone(s.Participants), func(p Participant) bool {
		return order.Verdict != checkout.Granted || !slices.Contains(d.Roster, p.Name)
	})
}

func (d dossier) from(participant string) Confirmation {
	if i := slices.IndexFunc(d.Confirmations, func(c Confirmation) bool { return c.Participant == participant }); i >= 0 {
		return d.Confirmations[i]
	}
	return Confirmation{Participant: participant, Status: Waiting}
}

// with gives the dossier with a participant's latest word. One that repeats the last keeps its time.
func (d dossier) with(word Confirmation) dossier {
	if last := d.from(word.Participant); last.Status == word.Status && last.Detail == word.Detail && slices.Equal(last.DependsOn, word.DependsOn) {
		return d
	}
	d.Confirmations = append(slices.DeleteFunc(slices.Clone(d.Confirmations), func(c Confirmation) bool { return c.Participant == word.Participant }), word)
	return d
}

// ownParticipants names the parts of Till that took part in an order.
func ownParticipants(order checkout.Order) []string {
	took := map[string]bool{
		byPayPal: order.InvoiceID != "", byCredits: true, byCoupons: order.Terms.Coupon != "", byReferral: order.Terms.Referral != nil,
	}
	return slices.DeleteFunc(slices.Clone(ownNames), func(name string) bool { return !took[name] })
}

// testify gives the dossier with the word of Till's own participants.
func (r *run) testify(exam *examination) dossier {
	d, own := r.about(exam.order, exam.dossier), ownParticipants(exam.order)
	d.LookAgain = exam.waiting || exam.pending
	if exam.order.Verdict == "" {
		return d
	}
	for _, name := range own {
		word := Confirmation{Participant: name, Status: Agrees, At: r.Store.Now()}
		if name == byPayPal && exam.waiting {
			word = Confirmation{Participant: name, Status: Waiting}
		}
		for _, found := range exam.found {
			if witness := witnesses[found.Kind]; witness == name || name == byCredits && !slices.Contains(own, witness) {
				word.Status, word.Detail, word.At = Disagrees, found.Evidence, r.Store.Now()
			}
		}
		d = d.with(word)
	}
	return d
}

// editDossiers changes many dossiers in one commit.
func (s *Service) editDossiers(ctx context.Context, orderIDs []string, edit func(tx *store.Tx, i int, stored dossier) (_ dossier, changed bool)) error {
	if len(orderIDs) == 0 {
		return nil
	}
	return store.Do(ctx, s.Store, keysOf(dossiers, slices.Compact(slices.Sorted(slices.Values(orderIDs)))), func(tx *store.Tx) error {
		for i, id := range orderIDs {
			stored, _ := dossiers.Peek(tx, id)
			stored.OrderID = id
			if edited, changed := edit(tx, i, stored); changed {
				dossiers.Put(tx, id, edited)
			}
		}
		return nil
	})
}

func sameMovement(a, b movement) bool { return a.String() == b.String() }

// fileListed stores what PayPal's lists show, and has the orders looked at if that is news.
func (s *Service) fileListed(ctx context.Context, batch []sighting) error {
	batch = slices.DeleteFunc(batch, func(seen sighting) bool { return seen.order.ID == "" })
	return s.editDossiers(ctx, mapped(batch, func(seen sighting) string { return seen.order.ID }), func(_ *store.Tx, i int, d dossier) (dossier, bool) {
		news := batch[i].movement
		if slices.ContainsFunc(d.Listed, func(filed movement) bool { return sameMovement(filed, news) }) {
			return d, false
		}
		d.Listed, d.LookAgain = append(slices.DeleteFunc(d.Listed, news.replaces), news), true
		return d, true
	})
}

// file stores the outcome of examinations, unless later news has overtaken them.
func (s *Service) file(ctx context.Context, exams []*examination) error {
	return s.editDossiers(ctx, mapped(exams, func(exam *examination) string { return exam.subject }), func(_ *store.Tx, i int, stored dossier) (dossier, bool) {
		exam := exams[i]
		if exam.order.ID == "" || stored.MovedAt.After(exam.order.MovedAt) || !slices.EqualFunc(stored.Listed, exam.dossier.Listed, sameMovement) {
			return stored, false
		}
		d := s.about(exam.order, stored)
		for _, name := range ownNames {
			word := exam.dossier.from(name)
			d = d.with(word)
		}
		d.LookAgain = exam.dossier.LookAgain
		unchanged := d.LookAgain == stored.LookAgain && slices.EqualFunc(d.Confirmations, stored.Confirmations, func(a, b Confirmation) bool {
			return a.Participant == b.Participant && a.Status == b.Status && a.At.Equal(b.At)
		})
		return d, !unchanged
	})
}
