package checkout

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/till/till/credits"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/notify"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// ReturnKind is how money goes back to a buyer.
type ReturnKind string

// The kinds of return.
const (
	Refund   ReturnKind = "refund"
	Reversal ReturnKind = "reversal"
	Dispute  ReturnKind = "dispute"
)

// Return is money that has gone back to the buyer, or may.
type Return struct {
	// ID is PayPal's. A refund that Till has asked for has none until PayPal answers.
	ID     string       `firestore:"id,omitempty"`
	Kind   ReturnKind   `firestore:"kind"`
	Status Progress     `firestore:"status"`
	Amount money.Amount `firestore:"amount"`
	// Fee is the part of PayPal's fee that came back.
	Fee money.Amount `firestore:"fee,omitempty"`
	// At is PayPal's time: of a refund's creation, or of a dispute's last update.
	At time.Time `firestore:"at"`

	// The rest is set only on refunds that Till asked for. Key is what PayPal knows one by. It
	// changes with each Replay of a refused Request.
	Request string `firestore:"request,omitempty"`
	Key     string `firestore:"key,omitempty"`
	Replay  int    `firestore:"replay,omitempty"`
	Forgive bool   `firestore:"forgive,omitempty"`
	By      Actor  `firestore:"by,omitempty"`
	Issue   string `firestore:"issue,omitempty"`
}

// TakenBack is what returns have undone of an order so far.
type TakenBack struct {
	Buyer    credits.Amount `firestore:"buyer"`
	Forgiven credits.Amount `firestore:"forgiven"`
	Referrer referral.Share `firestore:"referrer"`
	// Steps counts the take-backs, and so names their entries.
	Steps int `firestore:"steps"`
}

func returnOf(refund paypal.Refund, kind ReturnKind) Return {
	r := Return{ID: refund.ID, Kind: kind, Status: Waiting, Amount: refund.Amount, Fee: refund.Fee, At: refund.CreatedAt.UTC(), Key: cmp.Or(refund.CustomID, refund.InvoiceID)}
	if refund.Completed() {
		r.Status = Completed
	} else if refund.Failed() {
		r.Status = Denied
	}
	return r
}

// Returned is the money that has gone back. One chargeback can arrive as both a reversal and a
// lost dispute, so only the larger of those two counts.
func (o Order) Returned() money.Amount {
	if o.Payment == nil {
		return 0
	}
	sums := map[ReturnKind]money.Amount{}
	for _, r := range o.Returns {
		if r.Status == Completed {
			sums[r.Kind] += r.Amount
		}
	}
	return min(o.Payment.Amount, sums[Refund]+max(sums[Reversal], sums[Dispute]))
}

// book records what PayPal says of a return, and brings the credits into line with it.
func (s *Service) book(tx *store.Tx, order *Order, news Return, why cause) (changed bool) {
	before := order.Returned()
	news.At = cmp.Or(news.At, tx.Now)
	merged, changed := order.merge(news)
	if !changed {
		return false
	}
	order.MovedAt = tx.Now
	order.note(tx, order.describe(merged), why)
	returned := order.Returned()
	order.Status = order.statusAfter(returned)
	if order.Verdict == Rejected {
		return true
	}
	if returned != before {
		order.takeBack(tx, returned, merged.Forgive)
		s.announce(tx, *order, notify.OrderRefunded, strconv.Itoa(order.TakenBack.Steps), nil)
	}
	if merged.Kind == Dispute {
		s.announce(tx, *order, notify.OrderDisputed, merged.ID+merged.At.String(), map[string]any{"dispute_id": merged.ID, "dispute_status": merged.Outcome()})
	}
	return true
}

// merge keeps one record for each PayPal ID, whichever route reports it and however often.
func (o *Order) merge(news Return) (merged Return, changed bool) {
	known := slices.IndexFunc(o.Returns, func(r Return) bool { return r.ID == news.ID })
	asked := slices.IndexFunc(o.Returns, func(r Return) bool { return r.ID == "" && r.Key == news.Key })
	switch {
	case asked >= 0:
		r := &o.Returns[asked]
		r.ID, r.Status, r.Amount, r.Fee, r.At = news.ID, news.Status, news.Amount, news.Fee, news.At
		if known >= 0 { // It was first seen without our key.
			r.update(o.Returns[known])
			merged = *r
			o.Returns = slices.Delete(o.Returns, known, known+1)
			return merged, true
		}
		return *r, true
	case known >= 0:
		changed = o.Returns[known].update(news)
		return o.Returns[known], changed
	default:
		news.Key = ""
		o.Returns = append(o.Returns, news)
		return news, true
	}
}

// update applies a later report. Reports can overtake each other, so an earlier state is ignored.
func (r *Return) update(news Return) (changed bool) {
	// PayPal may list a reversal among an order's refunds. Only its own event says which it is.
	if news.Kind == Reversal && r.Kind == Refund && r.Request == "" {
		r.Kind, changed = Reversal, true
	}
	stages := []Progress{Requested, Waiting, Completed, Denied}
	later := slices.Index(stages, news.Status) > slices.Index(stages, r.Status)
	if r.Kind == Dispute && !news.At.Equal(r.At) { // An appeal can turn a dispute either way.
		later = news.At.After(r.At) && (news.Status != r.Status || news.Amount != r.Amount)
	}
	if later {
		r.Status, r.Amount, r.Fee, r.At = news.Status, news.Amount, news.Fee, news.At
	}
	return changed || later
}

// Outcome is the status in words that suit the kind of return.
func (r Return) Outcome() string {
	if r.Kind == Dispute {
		return map[Progress]string{Waiting: "open", Completed: "lost", Denied: "won"}[r.Status]
	}
	return string(r.Status)
}

func (o Order) describe(r Return) string {
	return string(r.Kind) + " of " + o.Payment.Currency.Format(r.Amount) + " " + string(o.Payment.Currency) + " " + r.Outcome()
}

func (o Order) statusAfter(returned money.Amount) Status {
	switch {
	case returned == o.Payment.Amount:
		return Refunded
	case o.Verdict == Rejected:
		return Failed
	case returned > 0:
		return PartiallyRefunded
	default:
		return Paid
	}
}

// takeBack posts the target less what was taken already, so any split of the same money ends the
// same. If a return is undone, that difference gives credits back.
func (o *Order) takeBack(tx *store.Tx, returned money.Amount, forgive bool) {
	taken, total := &o.TakenBack, o.Terms.Total()
	taken.Steps++
	step := strconv.Itoa(taken.Steps)

	due := money.Share(o.Terms.Credits(), returned, total) - taken.Buyer - taken.Forgiven
	forgiven := max(min(due, 0), -taken.Forgiven)
	if forgive && due > 0 {
		forgiven = max(0, due-max(0, credits.AccountOf(tx, o.UserID).Balance))
	}
	taken.Buyer, taken.Forgiven = taken.Buyer+due-forgiven, taken.Forgiven+forgiven
	if due != forgiven {
		credits.Post(tx, o.entry("take_back:"+step, o.UserID, credits.TakeBack, forgiven-due, credits.Returns).Noted(o.freeText()))
	}

	if o.Reward == nil {
		return
	}
	target := referral.Share{Volume: money.Share(o.Reward.Share.Volume, returned, total), Flat: money.Share(o.Reward.Share.Flat, returned, total)}
	by := referral.Share{Volume: taken.Referrer.Volume - target.Volume, Flat: taken.Referrer.Flat - target.Flat}
	taken.Referrer = target
	o.postReferral(tx, "reward_take_back:"+step, credits.RewardTakeBack, referral.Adjust(tx, *o.Terms.Referral, o.Reward.Year, by))
}

// returnKeys names what booking a return needs.
func (o Order) returnKeys() []store.Key {
	keys := []store.Key{credits.Accounts.Key(o.UserID)}
	if o.Reward != nil {
		referrer := o.Terms.Referral.Referrer
		keys = append(keys, credits.Accounts.Key(referrer), referral.Standings.Key(referral.StandingID(referrer, o.Reward.Year)))
	}
	return keys
}
