package coupons

import (
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// The limits on a coupon's uses.
var (
	ErrExhausted   = fault.Conflict("coupon_exhausted", "This coupon has run out. You have not been charged.")
	ErrAlreadyUsed = fault.Conflict("coupon_already_used", "You have already used this coupon. You have not been charged.")
)

// Use is one order's use of a coupon. Payer is empty until PayPal has named one, and on free orders.
type Use struct{ Code, UserID, Payer string }

// Tally counts the uses of one coupon by one account or by one PayPal payer.
type Tally struct {
	Code   string `firestore:"code"`
	UserID string `firestore:"user_id,omitempty"`
	Payer  string `firestore:"payer,omitempty"`
	// Uses includes the ImportedUses from before Till.
	Uses         int64 `firestore:"uses"`
	ImportedUses int64 `firestore:"imported_uses,omitempty"`
}

// Tallies are keyed by Tally.ID.
var Tallies = store.NewCollection[Tally]("coupon_tallies")

// ID derives from what the tally counts.
func (t Tally) ID() string { return store.Digest(t.Code, t.UserID, t.Payer) }

// Keys names the documents that Check, Take and GiveBack need.
func (u Use) Keys() []store.Key {
	keys := []store.Key{Coupons.Key(u.Code)}
	for _, tally := range u.tallies() {
		keys = append(keys, Tallies.Key(tally.ID()))
	}
	return keys
}

// Check reports whether a use is left. A refusal does not contend for the coupon.
func Check(tx *store.Tx, use Use) error {
	coupon, found := Coupons.Peek(tx, use.Code)
	if !found {
		return ErrUnknown
	}
	for _, blank := range use.tallies() {
		if tally, _ := Tallies.Peek(tx, blank.ID()); coupon.MaxUsesPerUser > 0 && tally.Uses >= coupon.MaxUsesPerUser {
			return ErrAlreadyUsed
		}
	}
	if coupon.MaxUses > 0 && coupon.Uses >= coupon.MaxUses {
		return ErrExhausted
	}
	return nil
}

// Take counts a use that Check has allowed in the same change.
func Take(tx *store.Tx, use Use) { count(tx, use, 1) }

// GiveBack undoes Take, for an order that was not honoured.
func GiveBack(tx *store.Tx, use Use) { count(tx, use, -1) }

func count(tx *store.Tx, use Use, by int64) {
	coupon, _ := Coupons.Get(tx, use.Code)
	coupon.Uses += by
	Coupons.Put(tx, use.Code, coupon)
	for _, tally := range use.tallies() {
		if stored, found := Tallies.Get(tx, tally.ID()); found {
			tally = stored
		}
		tally.Uses += by
		Tallies.Put(tx, tally.ID(), tally)
	}
}

func (u Use) tallies() []Tally {
	tallies := []Tally{{Code: u.Code, UserID: u.UserID}}
	if u.Payer != "" {
		tallies = append(tallies, Tally{Code: u.Code, Payer: u.Payer})
	}
	return tallies
}
