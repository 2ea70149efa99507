package checkout

import (
	"cmp"
	"errors"
	"time"

	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/notify"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// settle gives a completed payment its one verdict. It may run any number of times.
func (s *Service) settle(tx *store.Tx, order *Order, payment Payment, why cause) (changed bool) {
	if order.Verdict != "" {
		return false
	}
	order.Payment = &payment
	if err := s.honour(tx, order); err != nil {
		s.reject(tx, order, fault.From(err), why)
	} else {
		s.grant(tx, order, why)
	}
	return true
}

// honour checks the payment against the terms, and every limit by the order's claim or afresh.
func (s *Service) honour(tx *store.Tx, order *Order) error {
	payment := order.Payment
	switch {
	case !order.Open():
		return fault.ByCode(order.Failure)
	case payment.Amount != order.Terms.Total() || payment.Currency != order.Terms.Currency || payment.Payee != s.MerchantID:
		return ErrAltered
	case credits.AccountOf(tx, order.UserID).Deleted:
		return credits.ErrDeleted
	case order.Terms.referred() && errors.Is(order.mayReward(tx), referral.ErrCircular):
		return referral.ErrCircular
	case order.Claim != nil && order.Claim.Payer == payment.Payer:
		return nil
	default:
		order.release(tx)
		return order.claim(tx, payment.Payer)
	}
}

// grant gives buyer and referrer their credits.
func (s *Service) grant(tx *store.Tx, order *Order, why cause) {
	order.Status, order.Declined = Paid, false
	order.decide(tx, Granted)
	order.note(tx, "paid", why)
	credits.Post(tx, order.purchaseEntry())
	if order.Terms.firstOnly() {
		order.markFirst(tx, order.Claim.Payer, "")
	}
	if order.Payment != nil {
		MarkPaid(tx, order.UserID, order.Payment.Payer)
	}
	s.announce(tx, *order, notify.OrderPaid, "", nil)
	if order.Terms.Referral != nil && order.mayReward(tx) == nil {
		s.reward(tx, order)
	}
}

// reject grants nothing, returns the claim and queues the refund.
func (s *Service) reject(tx *store.Tx, order *Order, reason *fault.Error, why cause) {
	order.close(tx, Failed, reason, why)
	order.decide(tx, Rejected)
	if payee := order.Payment.Payee; payee != "" && payee != s.MerchantID {
		order.note(tx, "paid to another merchant, so there is nothing to refund", why)
		return
	}
	order.requestRefund(tx, Return{Request: automatic, Amount: order.Payment.Amount, By: why.by})
}

func (o *Order) decide(tx *store.Tx, verdict Verdict) {
	o.Verdict, o.SettledAt, o.MovedAt, o.Due = verdict, tx.Now, tx.Now, time.Time{}
}

func (o Order) purchaseEntry() credits.Entry {
	entry := o.entry("purchase", o.UserID, credits.Purchase, o.Terms.Credits(), credits.Sales).Noted(o.freeText())
	sold := o.Terms.PackCredits
	if o.Payment == nil {
		sold = 0
	}
	entry.Against = map[string]credits.Amount{credits.Sales: -sold, credits.Bonuses: sold - entry.Credits}
	return entry
}

func (o Order) entry(step, userID string, kind credits.Kind, amount credits.Amount, book string) credits.Entry {
	entry := credits.NewEntry(o.ID+":"+step, userID, kind, amount, book)
	entry.OrderID = o.ID
	return entry
}

func (o Order) freeText() credits.Note {
	return credits.Note{Reference: o.Reference, Description: o.Description}
}

func (o Order) mayReward(tx *store.Tx) error {
	return o.referrer(credits.AccountOf(tx, o.Terms.Referral.Referrer)).MayRefer(o.UserID, o.Payment.Payer)
}

func (s *Service) reward(tx *store.Tx, order *Order) {
	terms := *order.Terms.Referral
	buyer := credits.AccountOf(tx, order.UserID)
	buyer.ReferredBy = cmp.Or(buyer.ReferredBy, terms.Referrer)
	buyer.Save(tx)

	volume := money.Share(referral.Volume(order.Terms.PackCredits), order.Terms.Total(), order.Terms.Subtotal())
	order.Reward = &Reward{s.Programme.Year(tx.Now), referral.Share{Volume: volume, Flat: terms.Flat}}
	earned := order.postReferral(tx, "reward", credits.Reward, referral.Reward(tx, terms, order.Reward.Year, order.Reward.Share))
	if earned > 0 {
		s.announce(tx, *order, notify.ReferralRewarded, "", map[string]any{"referrer_id": terms.Referrer, "reward_credits": earned})
	}
}

// postReferral books a movement in the referrer's earnings, with the figures behind it.
func (o Order) postReferral(tx *store.Tx, step string, kind credits.Kind, moved referral.Movement) credits.Amount {
	audit := &credits.RewardAudit{
		Year: moved.Year, VolumeBefore: int64(moved.Before), VolumeAfter: int64(moved.After),
		Flat: credits.Amount(moved.Flat), Tiered: credits.Amount(moved.Tiered),
	}
	for _, band := range moved.Bands {
		audit.Rates = append(audit.Rates, credits.Rate{Volume: int64(band.Volume), Percent: band.Percent})
	}
	entry := o.entry(step, o.Terms.Referral.Referrer, kind, audit.Flat+audit.Tiered, credits.Referrals)
	if entry.Audit = audit; entry.Credits != 0 || len(audit.Rates) > 0 {
		credits.Post(tx, entry)
	}
	return entry.Credits
}

// settleKeys names what settling usually needs. The store fetches the rest, such as the documents
// of a claim that must be given back.
func (s *Service) settleKeys(order Order, payer string) []store.Key {
	keys := []store.Key{credits.Accounts.Key(order.UserID)}
	if payer != "" {
		keys = append(keys, Payers.Key(payer))
	}
	if order.Claim == nil {
		keys = append(keys, order.claimKeys(payer)...)
	}
	if terms := order.Terms.Referral; terms != nil {
		standing := referral.StandingID(terms.Referrer, s.Programme.Year(s.Store.Now()))
		keys = append(keys, credits.Accounts.Key(terms.Referrer), referral.Standings.Key(standing))
	}
	return keys
}
