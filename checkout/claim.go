package checkout

import (
	"context"
	"slices"

	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// Claim marks an order that holds the limited things that it depends on: a use of its coupon, and
// being the first purchase of its account and payer.
type Claim struct {
	Payer string `firestore:"payer"`
}

// Payer is what Till remembers of a PayPal account, under the hash of its ID.
type Payer struct {
	HasPaid bool `firestore:"has_paid,omitempty"`
	// FirstOrder is the order that holds the claim to be the payer's first purchase.
	FirstOrder string `firestore:"first_order,omitempty"`
}

// Payers are keyed by PayerHash.
var Payers = store.NewCollection[Payer]("payers")

// PayerHash stands in for a PayPal payer ID, which Till never stores.
func PayerHash(payerID string) string {
	if payerID == "" {
		return ""
	}
	return store.Digest("payer", payerID)
}

func (t Terms) firstOnly() bool { return t.CouponFirstOnly || t.referred() }

// needsClaim reports whether the buyer could be charged for something that has run out.
func (o Order) needsClaim() bool {
	return o.Claim == nil && (o.Terms.CouponLimited || o.Terms.firstOnly())
}

// withPresentLimits notices a limit that was put on the order's coupon after the order was made.
func (s *Service) withPresentLimits(ctx context.Context, order Order) (Order, error) {
	if order.Terms.Coupon == "" || order.Status != Created || order.needsClaim() {
		return order, nil
	}
	coupon, _, err := coupons.Coupons.Read(ctx, s.Store, order.Terms.Coupon)
	order.Terms.CouponLimited = coupon.Limited()
	return order, err
}

func (o Order) couponUse(payer string) coupons.Use {
	return coupons.Use{Code: o.Terms.Coupon, UserID: o.UserID, Payer: payer}
}

func (o Order) claimKeys(payer string) []store.Key {
	keys := []store.Key{credits.Accounts.Key(o.UserID)}
	if o.Terms.Coupon != "" {
		keys = append(keys, o.couponUse(payer).Keys()...)
	}
	if payer != "" { // Even if the claim does not need it: then settlement has nothing left to read.
		keys = append(keys, Payers.Key(payer))
	}
	if o.Terms.referred() {
		// Settlement looks at the referrer again, so a claim need not queue for a popular one.
		keys = append(keys, credits.Accounts.Key(o.Terms.Referral.Referrer).PeekOnly())
	}
	return keys
}

// checkLimits says why the order cannot be claimed now, if there is a reason. It only peeks: claim
// writes each document on which a limit rests, and that guards it.
func (o Order) checkLimits(tx *store.Tx, payer string) error {
	account, _ := credits.Accounts.Peek(tx, o.UserID)
	if account.Deleted {
		return credits.ErrDeleted
	}
	if o.Terms.referred() {
		referrer, _ := credits.Accounts.Peek(tx, o.Terms.Referral.Referrer)
		if err := o.referrer(referrer).MayRefer(o.UserID, payer); err != nil {
			return err
		}
	}
	if o.Terms.Coupon != "" {
		if err := coupons.Check(tx, o.couponUse(payer)); err != nil {
			return err
		}
	}
	switch {
	case !o.Terms.firstOnly() || isFirstPurchase(tx, account, payer):
		return nil
	case o.Terms.referred():
		return referral.ErrNotFirstOrder
	default:
		return coupons.ErrNotFirstOrder
	}
}

func isFirstPurchase(tx *store.Tx, account credits.Account, payerHash string) bool {
	var payer Payer
	if payerHash != "" {
		payer, _ = Payers.Peek(tx, payerHash)
	}
	return !account.HasPaid && account.FirstOrder == "" && payer == Payer{}
}

func (o Order) referrer(account credits.Account) referral.Referrer {
	return referral.Referrer{UserID: o.Terms.Referral.Referrer, ReferredBy: account.ReferredBy, Payers: account.Payers, Deleted: account.Deleted}
}

// claim takes everything limited that the order depends on, or nothing.
func (o *Order) claim(tx *store.Tx, payer string) error {
	if err := o.checkLimits(tx, payer); err != nil {
		return err
	}
	if o.Terms.Coupon != "" {
		coupons.Take(tx, o.couponUse(payer))
	}
	if o.Terms.firstOnly() {
		o.markFirst(tx, payer, o.ID)
	}
	if o.Terms.Coupon != "" || o.Terms.firstOnly() {
		o.Claim, o.CouponUsed, o.MovedAt = &Claim{payer}, o.Terms.Coupon, tx.Now
	}
	return nil
}

// release gives back the order's claim, if it has one.
func (o *Order) release(tx *store.Tx) {
	if o.Claim == nil {
		return
	}
	if o.Terms.Coupon != "" {
		coupons.GiveBack(tx, o.couponUse(o.Claim.Payer))
	}
	if o.Terms.firstOnly() {
		o.markFirst(tx, o.Claim.Payer, "")
	}
	o.Claim, o.CouponUsed, o.MovedAt = nil, "", tx.Now
}

func (o Order) markFirst(tx *store.Tx, payerHash, orderID string) {
	account := credits.AccountOf(tx, o.UserID)
	account.FirstOrder = orderID
	account.Save(tx)
	if payerHash != "" {
		payer, _ := Payers.Get(tx, payerHash)
		payer.FirstOrder = orderID
		Payers.Put(tx, payerHash, payer)
	}
}

// MarkPaid ends first-purchase eligibility for an account and, if there is one, its payer.
func MarkPaid(tx *store.Tx, userID, payerHash string) {
	account := credits.AccountOf(tx, userID)
	account.HasPaid = true
	if payerHash != "" && !slices.Contains(account.Payers, payerHash) {
		account.Payers = append(account.Payers, payerHash)
		payer, _ := Payers.Get(tx, payerHash)
		payer.HasPaid = true
		Payers.Put(tx, payerHash, payer)
	}
	account.Save(tx)
}
