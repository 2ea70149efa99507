package bulk

import (
	"strconv"
	"strings"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/sheet"
)

// column is one field of a coupon as it stands in a file. An empty cell is the field's default.
type column struct {
	name  string
	write func(*coupons.Spec) string
	read  func(*coupons.Spec, *sheet.Row) error
}

// columns are the fields of coupons.Spec under their names in the API, in the order of an export.
var columns = []column{
	field("code", func(s *coupons.Spec) *string { return &s.Code }, readID, verbatim),
	field("name", func(s *coupons.Spec) *string { return &s.Name }, readText, verbatim),
	field("campaign", func(s *coupons.Spec) *string { return &s.Campaign }, readText, verbatim),
	field("percent_off", func(s *coupons.Spec) *float64 { return &s.PercentOff }, readPercent, writePercent),
	amounts("max_discount", func(s *coupons.Spec) *map[string]string { return &s.MaxDiscount }),
	amounts("amount_off", func(s *coupons.Spec) *map[string]string { return &s.AmountOff }),
	field("bonus_credits", func(s *coupons.Spec) *int64 { return &s.BonusCredits }, readCount, writeCount),
	field("max_quantity", func(s *coupons.Spec) **int64 { return &s.MaxQuantity }, readLimit, writeLimit),
	field("max_uses", func(s *coupons.Spec) **int64 { return &s.MaxUses }, readLimit, writeLimit),
	field("max_uses_per_user", func(s *coupons.Spec) **int64 { return &s.MaxUsesPerUser }, readLimit, writeLimit),
	field("starts_at", func(s *coupons.Spec) *string { return &s.StartsAt }, readText, verbatim),
	field("expires_at", func(s *coupons.Spec) *string { return &s.ExpiresAt }, readText, verbatim),
	field("packs", func(s *coupons.Spec) *[]string { return &s.Packs }, readList, writeList),
	amounts("min_subtotal", func(s *coupons.Spec) *map[string]string { return &s.MinSubtotal }),
	field("first_purchase_only", func(s *coupons.Spec) *bool { return &s.FirstPurchaseOnly }, sheet.YesNo, strconv.FormatBool),
	field("user_id", func(s *coupons.Spec) *string { return &s.UserID }, readUserID, verbatim),
	field("combines_with_referral", func(s *coupons.Spec) *bool { return &s.CombinesWithReferral }, sheet.YesNo, strconv.FormatBool),
	field("disabled", func(s *coupons.Spec) *bool { return &s.Disabled }, sheet.YesNo, strconv.FormatBool),
}

// field reads its cell only if the file has the column, so that an overwrite leaves the rest alone.
func field[T any](name string, of func(*coupons.Spec) *T, read func(string) (T, error), write func(T) string) column {
	return column{
		name:  name,
		write: func(spec *coupons.Spec) string { return write(*of(spec)) },
		read: func(spec *coupons.Spec, row *sheet.Row) (err error) {
			var value T
			text, given := row.Lookup(name)
			if text != "" {
				value, err = read(text)
			}
			if given {
				*of(spec) = value
			}
			return err
		},
	}
}

func verbatim(text string) string { return text }

func readText(text string) (string, error) { return text, nil }

func readID(text string) (string, error) { return text, sheet.Intact(text) }

func readUserID(text string) (string, error) { return text, checkUserID(text) }

func readList(text string) ([]string, error) { return sheet.List(text), nil }

func writeList(items []string) string { return strings.Join(items, " ") }

const maxCount = 1e9

func readCount(text string) (int64, error) { return sheet.Whole(text, 0, maxCount) }

func writeCount(count int64) string {
	if count == 0 {
		return ""
	}
	return strconv.FormatInt(count, 10)
}

func readLimit(text string) (*int64, error) {
	limit, err := readCount(text)
	return &limit, err
}

func writeLimit(limit *int64) string {
	if limit == nil {
		return ""
	}
	return strconv.FormatInt(*limit, 10)
}

func readPercent(text string) (float64, error) {
	percent, err := sheet.Percent(text)
	return percent.Number(), err
}

func writePercent(percent float64) string {
	switch text := strconv.FormatFloat(percent, 'f', -1, 64); {
	case percent == 0:
		return ""
	case percent < 1:
		return text + "%"
	default:
		return text
	}
}
