// Package referral owns REF- codes, who may use them, and what referrers earn.
package referral

import (
	"slices"
	"strings"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/money"
)

// The reasons for which a referral code is refused.
var (
	ErrNoProgramme   = fault.Invalid("referral_disabled", "This shop does not take referral codes.")
	ErrUnknown       = fault.Invalid("referral_unknown", "We do not know this referral code.")
	ErrSelf          = fault.Invalid("referral_self", "You cannot use your own referral code. You have not been charged.")
	ErrCircular      = fault.Invalid("referral_circular", "You cannot use the code of someone whom you referred. You have not been charged.")
	ErrNotFirstOrder = fault.Conflict("referral_not_first_order", "A referral code is for a first purchase only. You have not been charged.")
)

const prefix = "REF-"

// Code is the user's referral code. It is derived, never stored.
func Code(userID string) string { return prefix + userID }

// ParseCode gives the user that a code names, and whether it is a referral code at all. The prefix
// ignores letter case; the user ID does not.
func ParseCode(text string) (userID string, isReferral bool) {
	text = strings.TrimSpace(text)
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return "", false
	}
	return text[len(prefix):], true
}

// Programme is what the shop offers. The zero value of Enabled offers nothing.
type Programme struct {
	Enabled       bool
	BuyerDiscount money.Percent
	BuyerBonus    int64
	ReferrerFlat  int64
	Tiers         Tiers
	// AllOrders lets a referred buyer's later orders add to the referrer's volume.
	AllOrders bool

	YearStartMonth time.Month
	YearStartDay   int
	Zone           *time.Location
}

// Year names the programme's year by the calendar year in which it starts.
func (p Programme) Year(at time.Time) int {
	year := at.In(p.Zone).Year()
	if at.Before(time.Date(year, p.YearStartMonth, p.YearStartDay, 0, 0, 0, 0, p.Zone)) {
		return year - 1
	}
	return year
}

// Terms are the programme as one order was quoted it.
type Terms struct {
	Referrer string `firestore:"referrer"`
	// First marks the order that came with the code. Only it has a discount, a bonus and a flat reward.
	First bool  `firestore:"first,omitempty"`
	Flat  int64 `firestore:"flat,omitempty"`
	Tiers Tiers `firestore:"tiers,omitempty"`
}

// FirstOrder gives the terms of an order made with the referrer's code.
func (p Programme) FirstOrder(referrer string) *Terms {
	return &Terms{Referrer: referrer, First: true, Flat: p.ReferrerFlat, Tiers: p.Tiers}
}

// LaterOrder gives the terms of a referred buyer's later order, or nil if it earns nothing.
func (p Programme) LaterOrder(referrer string) *Terms {
	if !p.AllOrders || referrer == "" {
		return nil
	}
	return &Terms{Referrer: referrer, Tiers: p.Tiers}
}

// Referrer is what the rules need to know of the user whose code is used.
type Referrer struct {
	UserID, ReferredBy string
	Payers             []string
	Deleted            bool
}

// MayRefer says why this referrer cannot earn from this buyer and payer, if there is a reason.
func (r Referrer) MayRefer(buyer, payer string) error {
	switch {
	case r.Deleted:
		return ErrUnknown
	case r.UserID == buyer || slices.Contains(r.Payers, payer):
		return ErrSelf
	case r.ReferredBy == buyer:
		return ErrCircular
	default:
		return nil
	}
}
