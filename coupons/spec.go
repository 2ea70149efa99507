package coupons

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/till/till/internal/calendar"
	"github.com/till/till/internal/money"
)

// Spec is a coupon as an operator writes it, in the API or in a file.
type Spec struct {
	Code     string `json:"code,omitempty" doc:"Ignores letter case, and cannot start with REF-."`
	Name     string `json:"name,omitempty"`
	Campaign string `json:"campaign,omitempty" doc:"Groups coupons for lists, exports and figures."`

	PercentOff   float64           `json:"percent_off,omitempty"`
	MaxDiscount  map[string]string `json:"max_discount,omitempty" doc:"Caps percent_off, by currency."`
	AmountOff    map[string]string `json:"amount_off,omitempty" doc:"A fixed discount, by currency."`
	BonusCredits int64             `json:"bonus_credits,omitempty" doc:"Extra credits, once per order."`
	MaxQuantity  *int64            `json:"max_quantity,omitempty" doc:"How many units are discounted. Default 1."`

	MaxUses        *int64 `json:"max_uses,omitempty" nullable:"true" doc:"Leave it out, or set it to null, for no limit."`
	MaxUsesPerUser *int64 `json:"max_uses_per_user,omitempty" doc:"Counted by account and by PayPal payer. Default 1; 0 lifts it."`

	StartsAt             string            `json:"starts_at,omitempty" doc:"A date or a time."`
	ExpiresAt            string            `json:"expires_at,omitempty" doc:"A time, or a date that it lasts through in the shop's time zone."`
	Packs                []string          `json:"packs,omitempty" doc:"The packs that it applies to. Default all."`
	MinSubtotal          map[string]string `json:"min_subtotal,omitempty"`
	FirstPurchaseOnly    bool              `json:"first_purchase_only,omitempty"`
	UserID               string            `json:"user_id,omitempty" doc:"The only user who may use it."`
	CombinesWithReferral bool              `json:"combines_with_referral,omitempty"`
	Disabled             bool              `json:"disabled,omitempty" doc:"Refuses new orders. Orders already made keep their terms."`
}

// FieldError is what is wrong with one field of a Spec.
type FieldError struct {
	Field string
	Cause error
}

func (e FieldError) Error() string { return e.Field + ": " + e.Cause.Error() }

// FieldErrors are all the faults of one Spec.
type FieldErrors []FieldError

func (e FieldErrors) Error() string {
	faults := make([]string, len(e))
	for i, each := range e {
		faults[i] = each.Error()
	}
	return strings.Join(faults, "; ")
}

func (e *FieldErrors) note(field string, cause error) {
	if cause != nil {
		*e = append(*e, FieldError{field, cause})
	}
}

// Rules are what a Spec is read against.
type Rules struct {
	Zone  *time.Location
	Packs []string
}

// Parse checks a spec and fills in its defaults. Its error is FieldErrors.
func (r Rules) Parse(spec Spec) (Coupon, error) {
	var faults FieldErrors
	coupon := Coupon{
		Code:                 faults.code(spec.Code),
		Name:                 faults.text("name", spec.Name),
		Campaign:             faults.text("campaign", spec.Campaign),
		PercentOff:           faults.percent(spec.PercentOff),
		MaxDiscount:          faults.amounts("max_discount", spec.MaxDiscount),
		AmountOff:            faults.amounts("amount_off", spec.AmountOff),
		BonusCredits:         faults.number("bonus_credits", &spec.BonusCredits, 0, 0, 1e9),
		MaxQuantity:          faults.number("max_quantity", spec.MaxQuantity, 1, 1, 100),
		MaxUses:              faults.number("max_uses", spec.MaxUses, 0, 1, 1e9),
		MaxUsesPerUser:       faults.number("max_uses_per_user", spec.MaxUsesPerUser, 1, 0, 1e9),
		StartsAt:             faults.moment("starts_at", spec.StartsAt, r.Zone, calendar.Start),
		ExpiresAt:            faults.moment("expires_at", spec.ExpiresAt, r.Zone, calendar.End),
		Packs:                faults.packs(spec.Packs, r.Packs),
		MinSubtotal:          faults.amounts("min_subtotal", spec.MinSubtotal),
		FirstPurchaseOnly:    spec.FirstPurchaseOnly,
		UserID:               faults.user(spec.UserID),
		CombinesWithReferral: spec.CombinesWithReferral,
		Disabled:             spec.Disabled,
	}
	if len(faults) == 0 {
		faults.note(coupon.contradiction())
	}
	if len(faults) > 0 {
		return Coupon{}, faults
	}
	return coupon, nil
}

func (c Coupon) contradiction() (field string, cause error) {
	switch {
	case c.PercentOff == 0 && len(c.AmountOff) == 0 && c.BonusCredits == 0:
		return "percent_off", errors.New("a coupon needs percent_off, amount_off or bonus_credits")
	case c.PercentOff > 0 && len(c.AmountOff) > 0:
		return "amount_off", errors.New("give percent_off or amount_off, not both")
	case c.PercentOff == 0 && len(c.MaxDiscount) > 0:
		return "max_discount", errors.New("it caps percent_off, which is not set")
	case !c.ExpiresAt.IsZero() && !c.ExpiresAt.After(c.StartsAt):
		return "expires_at", errors.New("it must be after starts_at")
	default:
		return "", nil
	}
}

// Spec writes the coupon so that Parse gives it back.
func (c Coupon) Spec() Spec {
	spec := Spec{
		Code: c.Code, Name: c.Name, Campaign: c.Campaign, PercentOff: c.PercentOff.Number(), MaxDiscount: c.MaxDiscount.text(),
		AmountOff: c.AmountOff.text(), BonusCredits: c.BonusCredits, MaxQuantity: &c.MaxQuantity, MaxUsesPerUser: &c.MaxUsesPerUser,
		StartsAt: momentText(c.StartsAt), ExpiresAt: momentText(c.ExpiresAt), Packs: c.Packs, MinSubtotal: c.MinSubtotal.text(),
		FirstPurchaseOnly: c.FirstPurchaseOnly, UserID: c.UserID, CombinesWithReferral: c.CombinesWithReferral, Disabled: c.Disabled,
	}
	if c.MaxUses > 0 {
		spec.MaxUses = &c.MaxUses
	}
	return spec
}

func (a Amounts) text() map[string]string {
	if len(a) == 0 {
		return nil
	}
	text := map[string]string{}
	for currency, amount := range a {
		text[currency] = money.Currency(currency).Format(amount)
	}
	return text
}

func momentText(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format(time.RFC3339Nano)
}

func (e *FieldErrors) code(text string) string {
	code, err := ParseCode(text)
	if strings.HasPrefix(code, "REF-") {
		err = errors.New("REF- is kept for referral codes")
	}
	e.note("code", err)
	return code
}

func (e *FieldErrors) text(field, text string) string {
	if utf8.RuneCountInString(text) > 255 || !utf8.ValidString(text) {
		e.note(field, errors.New("it must be text of at most 255 characters"))
	}
	return strings.TrimSpace(text)
}

// user refuses a blank ID, which would open one user's coupon to everyone.
func (e *FieldErrors) user(text string) string {
	userID := e.text("user_id", text)
	if userID == "" && text != "" {
		e.note("user_id", errors.New("it is blank: name a user, or leave it out"))
	}
	return userID
}

func (e *FieldErrors) percent(number float64) money.Percent {
	percent, err := money.ParsePercent(strconv.FormatFloat(number, 'f', -1, 64))
	e.note("percent_off", err)
	return percent
}

func (e *FieldErrors) number(field string, given *int64, otherwise, least, most int64) int64 {
	if given == nil {
		return otherwise
	}
	if *given < least || *given > most {
		e.note(field, fmt.Errorf("%d is not from %d to %d", *given, least, most))
	}
	return *given
}

func (e *FieldErrors) moment(field, text string, zone *time.Location, parse func(string, *time.Location) (time.Time, error)) time.Time {
	if text == "" {
		return time.Time{}
	}
	moment, err := parse(text, zone)
	e.note(field, err)
	return moment
}

func (e *FieldErrors) packs(given, known []string) (packs []string) {
	for _, pack := range given {
		if !slices.Contains(known, pack) {
			e.note("packs", fmt.Errorf("there is no pack %q", pack))
		}
		packs = append(packs, pack)
	}
	return packs
}

func (e *FieldErrors) amounts(field string, given map[string]string) Amounts {
	if len(given) == 0 {
		return nil
	}
	amounts := Amounts{}
	for name, text := range given {
		currency, currencyErr := money.ParseCurrency(name)
		amount, err := currency.ParseTyped(strings.TrimSpace(text))
		if _, twice := amounts[string(currency)]; err == nil && (twice || amount <= 0) {
			err = fmt.Errorf("%s needs one amount, above zero", currency)
		}
		e.note(field, cmp.Or(currencyErr, err))
		amounts[string(currency)] = amount
	}
	return amounts
}
