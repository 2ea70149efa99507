package checkout

import (
	"context"
	"slices"
	"strings"

	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// The refusals of a basket.
var (
	ErrPackUnknown     = fault.Invalid("pack_unknown", "There is no such pack.")
	ErrCurrencyUnknown = fault.Invalid("currency_not_offered", "This pack is not sold in this currency.")
	ErrTooManyCodes    = fault.Invalid("too_many_codes", "An order takes at most one coupon and one referral code.")
	ErrUnverified      = fault.Invalid("account_not_verified", "Verify your email address to get this pack for free.")
	ErrFreeUnlimited   = fault.Invalid("coupon_not_free", "This coupon cannot make an order free, because it has no limit on its uses.")
)

// Pack is something for sale.
type Pack struct {
	ID, Name string
	Credits  credits.Amount
	Prices   map[money.Currency]money.Amount
}

// Buyer is a signed-in user.
type Buyer struct {
	ID string
	// Verified means a verified email address, a phone or a federated sign-in.
	Verified bool
}

// MaxQuantity keeps an order's price and credits far from overflow.
const MaxQuantity = 100

// Basket is what a buyer asks for.
type Basket struct {
	Pack, Currency string
	Quantity       int64
	Codes          []string
}

// Terms are an order as it was quoted. Later edits to packs, coupons or the programme leave them be.
type Terms struct {
	Pack      string         `firestore:"pack"`
	Quantity  int64          `firestore:"quantity"`
	Currency  money.Currency `firestore:"currency"`
	UnitPrice money.Amount   `firestore:"unit_price"`
	// PackCredits are for the whole quantity, before bonuses.
	PackCredits credits.Amount `firestore:"pack_credits"`

	Coupon         string         `firestore:"coupon,omitempty"`
	CouponDiscount money.Amount   `firestore:"coupon_discount,omitempty"`
	CouponBonus    credits.Amount `firestore:"coupon_bonus,omitempty"`
	CouponLimited  bool           `firestore:"coupon_limited,omitempty"`
	// CouponFirstOnly makes the order depend on being a first purchase, as a referral code does.
	CouponFirstOnly bool `firestore:"coupon_first_only,omitempty"`

	Referral         *referral.Terms `firestore:"referral,omitempty"`
	ReferralDiscount money.Amount    `firestore:"referral_discount,omitempty"`
	ReferralBonus    credits.Amount  `firestore:"referral_bonus,omitempty"`
}

// Subtotal is the price before discounts.
func (t Terms) Subtotal() money.Amount { return t.UnitPrice * money.Amount(t.Quantity) }

// Discount is everything that comes off the subtotal.
func (t Terms) Discount() money.Amount { return t.CouponDiscount + t.ReferralDiscount }

// Total is what the buyer pays.
func (t Terms) Total() money.Amount { return t.Subtotal() - t.Discount() }

// Bonus is the credits that come on top of the packs'.
func (t Terms) Bonus() credits.Amount { return t.CouponBonus + t.ReferralBonus }

// Credits is everything that the buyer gets.
func (t Terms) Credits() credits.Amount { return t.PackCredits + t.Bonus() }

// Codes lists the codes that apply.
func (t Terms) Codes() []string {
	codes := []string{}
	if t.Coupon != "" {
		codes = append(codes, t.Coupon)
	}
	if t.referred() {
		codes = append(codes, referral.Code(t.Referral.Referrer))
	}
	return codes
}

func (t Terms) referred() bool { return t.Referral != nil && t.Referral.First }

// Quote is a price, and the debt that the credits would first pay off.
type Quote struct {
	Terms Terms
	Debt  credits.Amount
}

// Quote prices a basket. It consumes nothing.
func (s *Service) Quote(ctx context.Context, buyer Buyer, basket Basket) (Quote, error) {
	asked, err := s.read(basket)
	if err != nil {
		return Quote{}, err
	}
	quote, err := store.View(ctx, s.Store, asked.keys(buyer.ID), func(tx *store.Tx) (Quote, error) { return s.price(tx, buyer, asked) })
	if err != nil {
		return quote, err
	}
	return quote, s.confirmReferrer(ctx, asked)
}

// read turns a basket into terms with its pack and codes, but no discounts yet.
func (s *Service) read(basket Basket) (Terms, error) {
	if basket.Quantity < 1 || basket.Quantity > MaxQuantity {
		return Terms{}, fault.ErrInvalid.Saying("quantity: it must be from 1 to %d", MaxQuantity)
	}
	pack, found := s.pack(basket.Pack)
	if !found {
		return Terms{}, ErrPackUnknown
	}
	currency := money.Currency(strings.ToUpper(basket.Currency))
	price, sold := pack.Prices[currency]
	if !sold {
		return Terms{}, ErrCurrencyUnknown
	}
	terms := Terms{Pack: pack.ID, Quantity: basket.Quantity, Currency: currency, UnitPrice: price, PackCredits: pack.Credits * credits.Amount(basket.Quantity)}
	for _, code := range basket.Codes {
		if err := s.addCode(&terms, code); err != nil {
			return terms, err
		}
	}
	return terms, nil
}

func (s *Service) pack(id string) (Pack, bool) {
	if i := slices.IndexFunc(s.Packs, func(pack Pack) bool { return pack.ID == id }); i >= 0 {
		return s.Packs[i], true
	}
	return Pack{}, false
}

// maxUserID is Firebase's limit, in bytes.
const maxUserID = 128

func (s *Service) addCode(terms *Terms, text string) (err error) {
	referrer, isReferral := referral.ParseCode(text)
	switch {
	case strings.TrimSpace(text) == "":
	case isReferral && terms.Referral != nil, !isReferral && terms.Coupon != "":
		err = ErrTooManyCodes
	case !isReferral:
		terms.Coupon, err = coupons.ParseCode(text)
	case !s.Programme.Enabled:
		err = referral.ErrNoProgramme
	case referrer == "" || len(referrer) > maxUserID:
		err = referral.ErrUnknown
	default:
		terms.Referral = s.Programme.FirstOrder(referrer)
	}
	return err
}

func (t Terms) keys(userID string) []store.Key {
	return Order{UserID: userID, Terms: t}.claimKeys("")
}

// price applies the codes to the terms that were asked for, the coupon first.
func (s *Service) price(tx *store.Tx, buyer Buyer, terms Terms) (Quote, error) {
	account := credits.AccountOf(tx, buyer.ID)
	if terms.Coupon != "" {
		if err := terms.applyCoupon(tx, buyer); err != nil {
			return Quote{}, err
		}
	}
	if err := (Order{UserID: buyer.ID, Terms: terms}).checkLimits(tx, ""); err != nil {
		return Quote{}, err
	}
	switch {
	case terms.Total() == 0:
		terms.Referral = nil
	case terms.referred():
		// Something is left to pay, so that a payer vouches for every referral.
		terms.ReferralDiscount = min(s.Programme.BuyerDiscount.Of(terms.Total()), terms.Total()-1)
		terms.ReferralBonus = credits.Amount(s.Programme.BuyerBonus)
	default:
		terms.Referral = s.Programme.LaterOrder(account.ReferredBy)
	}
	return Quote{terms, account.Debt()}, nil
}

func (t *Terms) applyCoupon(tx *store.Tx, buyer Buyer) (err error) {
	coupon, found := coupons.Coupons.Peek(tx, t.Coupon)
	if !found {
		return coupons.ErrUnknown
	}
	t.CouponBonus, t.CouponLimited, t.CouponFirstOnly = credits.Amount(coupon.BonusCredits), coupon.Limited(), coupon.FirstPurchaseOnly
	t.CouponDiscount, err = coupon.Discount(coupons.Basket{
		UserID: buyer.ID, Pack: t.Pack, Currency: t.Currency, UnitPrice: t.UnitPrice, Quantity: t.Quantity, WithReferral: t.referred(),
	}, tx.Now)
	switch {
	case err != nil || t.Total() > 0:
		return err
	// No payer vouches for a free order, and accounts cost nothing to make.
	case coupon.MaxUses == 0 && coupon.UserID == "":
		return ErrFreeUnlimited
	case !buyer.Verified:
		return ErrUnverified
	default:
		return nil
	}
}

func (s *Service) confirmReferrer(ctx context.Context, terms Terms) error {
	if !terms.referred() {
		return nil
	}
	exists, err := s.UserExists(ctx, terms.Referral.Referrer)
	if err == nil && !exists {
		return referral.ErrUnknown
	}
	return err
}
