// Package coupons owns coupons: what each offers, to whom, and how often it has been used.
package coupons

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/store"
)

// The reasons for which a coupon does not apply to a basket.
var (
	ErrMalformed     = fault.Invalid("code_malformed", "A code has up to 255 letters, digits, hyphens, underscores and dots, and starts with a letter or digit.")
	ErrUnknown       = fault.Invalid("coupon_unknown", "We do not know this code.")
	ErrDisabled      = fault.Invalid("coupon_disabled", "This coupon is no longer offered.")
	ErrNotStarted    = fault.Invalid("coupon_not_started", "This coupon is not valid yet.")
	ErrExpired       = fault.Invalid("coupon_expired", "This coupon has expired.")
	ErrWrongUser     = fault.Invalid("coupon_wrong_user", "This coupon belongs to another account.")
	ErrWrongPack     = fault.Invalid("coupon_wrong_pack", "This coupon does not apply to this pack.")
	ErrWrongCurrency = fault.Invalid("coupon_wrong_currency", "This coupon does not apply in this currency.")
	ErrBelowMinimum  = fault.Invalid("coupon_below_minimum", "This order is too small for this coupon.")
	ErrNotCombinable = fault.Invalid("coupon_not_combinable", "This coupon cannot be used together with a referral code.")
	ErrNotFirstOrder = fault.Conflict("coupon_not_first_order", "This coupon is for a first purchase only. You have not been charged.")
)

// Amounts are minor units by currency.
type Amounts map[string]money.Amount

// Coupon is an offer and the count of its uses.
type Coupon struct {
	Code     string `firestore:"code"`
	Name     string `firestore:"name,omitempty"`
	Campaign string `firestore:"campaign,omitempty"`

	PercentOff   money.Percent `firestore:"percent_off,omitempty"`
	MaxDiscount  Amounts       `firestore:"max_discount,omitempty"`
	AmountOff    Amounts       `firestore:"amount_off,omitempty"`
	BonusCredits int64         `firestore:"bonus_credits,omitempty"`
	MaxQuantity  int64         `firestore:"max_quantity"`

	StartsAt             time.Time `firestore:"starts_at,omitempty"`
	ExpiresAt            time.Time `firestore:"expires_at,omitempty"`
	Packs                []string  `firestore:"packs,omitempty"`
	MinSubtotal          Amounts   `firestore:"min_subtotal,omitempty"`
	FirstPurchaseOnly    bool      `firestore:"first_purchase_only,omitempty"`
	UserID               string    `firestore:"user_id,omitempty"`
	CombinesWithReferral bool      `firestore:"combines_with_referral,omitempty"`
	Disabled             bool      `firestore:"disabled,omitempty"`

	// MaxUses and MaxUsesPerUser are zero for no limit.
	MaxUses        int64 `firestore:"max_uses,omitempty"`
	MaxUsesPerUser int64 `firestore:"max_uses_per_user"`
	// Uses counts paid orders, orders that are being paid, and the ImportedUses from before Till.
	Uses         int64     `firestore:"uses"`
	ImportedUses int64     `firestore:"imported_uses,omitempty"`
	CreatedAt    time.Time `firestore:"created_at"`
}

// Coupons are keyed by code.
var Coupons = store.NewCollection[Coupon]("coupons")

var wellFormed = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

// dottedI is the Turkish capital of i.
var dottedI = regexp.MustCompile(`I\x{307}+`)

// ParseCode gives the stored spelling of a code, whatever its letter case and surrounding spaces.
func ParseCode(text string) (string, error) {
	upper := strings.ToUpper(cases.Fold().String(norm.NFD.String(strings.TrimSpace(text)))) // Folding makes ß an ss.
	code := norm.NFC.String(dottedI.ReplaceAllString(upper, "I"))
	if utf8.RuneCountInString(code) > 255 || !wellFormed.MatchString(code) {
		return "", ErrMalformed
	}
	return code, nil
}

// Basket is what a coupon is asked to apply to.
type Basket struct {
	UserID       string
	Pack         string
	Currency     money.Currency
	UnitPrice    money.Amount
	Quantity     int64
	WithReferral bool
}

// Limited reports whether one buyer's use can stand in the way of another use.
func (c Coupon) Limited() bool { return c.MaxUses > 0 || c.MaxUsesPerUser > 0 }

// Discount is what the coupon takes off the basket, or why it does not apply.
func (c Coupon) Discount(basket Basket, now time.Time) (money.Amount, error) {
	if err := c.appliesTo(basket, now); err != nil {
		return 0, err
	}
	covered := basket.UnitPrice * money.Amount(min(basket.Quantity, c.MaxQuantity))
	discount := c.PercentOff.Of(covered) + c.AmountOff[string(basket.Currency)]
	if limit, capped := c.MaxDiscount[string(basket.Currency)]; capped {
		discount = min(discount, limit)
	}
	return min(discount, covered), nil
}

func (c Coupon) appliesTo(basket Basket, now time.Time) error {
	currency := basket.Currency
	minimum := c.MinSubtotal[string(currency)]
	switch {
	case c.Disabled:
		return ErrDisabled
	case now.Before(c.StartsAt):
		return ErrNotStarted
	case !c.ExpiresAt.IsZero() && !now.Before(c.ExpiresAt):
		return ErrExpired
	case c.UserID != "" && c.UserID != basket.UserID:
		return ErrWrongUser
	case len(c.Packs) > 0 && !slices.Contains(c.Packs, basket.Pack):
		return ErrWrongPack
	// Paying in another currency must not be a way round a cap or a minimum.
	case c.AmountOff.omits(currency) || c.MaxDiscount.omits(currency) || c.MinSubtotal.omits(currency):
		return ErrWrongCurrency
	case basket.UnitPrice*money.Amount(basket.Quantity) < minimum:
		return ErrBelowMinimum.Saying("This coupon needs an order of at least %s %s.", currency.Format(minimum), currency)
	case basket.WithReferral && !c.CombinesWithReferral:
		return ErrNotCombinable
	default:
		return nil
	}
}

func (a Amounts) omits(currency money.Currency) bool {
	_, listed := a[string(currency)]
	return len(a) > 0 && !listed
}
