package bulk

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/currency"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/sheet"
)

// amounts is a field with an amount for each currency. A file gives them in one cell, as in
// "USD 5.00 EUR 4.50"; as a number beside a currency column; or in columns such as amount_off_usd.
func amounts(name string, of func(*coupons.Spec) *map[string]string) column {
	return column{
		name:  name,
		write: func(spec *coupons.Spec) string { return writeAmounts(*of(spec)) },
		read: func(spec *coupons.Spec, row *sheet.Row) error {
			given, kept := map[string]string{}, maps.Clone(*of(spec))
			for heading, text := range row.Cells() {
				var err error
				if heading == name {
					clear(kept)
					err = readAmounts(given, text, row.Cell("currency"))
				} else if code, ours := strings.CutPrefix(heading, name); ours {
					code = strings.ToUpper(strings.TrimPrefix(code, "_"))
					delete(kept, code)
					err = readAmount(given, text, code)
				}
				if err != nil {
					return err
				}
			}
			maps.Copy(given, kept)
			*of(spec) = given
			return nil
		},
	}
}

// currencyColumns are amount_off_usd and its like.
func currencyColumns() (names []string) {
	for _, code := range money.Currencies() {
		for _, field := range []string{"max_discount", "amount_off", "min_subtotal"} {
			names = append(names, field+"_"+strings.ToLower(string(code)))
		}
	}
	return names
}

func writeAmounts(amounts map[string]string) string {
	var words []string
	for _, code := range slices.Sorted(maps.Keys(amounts)) {
		words = append(words, code, amounts[code])
	}
	return strings.Join(words, " ")
}

var currencyCode = regexp.MustCompile(`[A-Za-z]{3,}`)

// readAmounts reads "USD 5.00; EUR 4,50", "5.00 USD, 4.50 EUR", the API's JSON, or a bare number.
func readAmounts(into map[string]string, text, otherwise string) error {
	codes := currencyCode.FindAllString(text, -1)
	switch {
	case text == "":
		return nil
	case len(codes) == 0 && otherwise == "":
		return fmt.Errorf(`%.40q names no currency: write it like "USD 5.00", or add a currency column`, text)
	case len(codes) == 0:
		return readAmount(into, text, otherwise)
	}
	numbers := currencyCode.Split(text, -1)
	for i, number := range numbers {
		numbers[i] = strings.TrimLeft(strings.TrimRight(number, " \u00A0\n,;|\"}"), " \u00A0\n:=\"{")
	}
	if numbers[0] == "" {
		numbers = numbers[1:]
	} else if numbers[len(codes)] == "" {
		numbers = numbers[:len(codes)]
		for i := 1; i < len(numbers); i++ { // In "10 USD,15 EUR" the comma ends an amount.
			numbers[i] = strings.TrimSpace(strings.TrimPrefix(numbers[i], ","))
		}
	}
	if len(numbers) != len(codes) || slices.ContainsFunc(numbers, unclear.MatchString) {
		return fmt.Errorf(`%.80q is not a list of amounts such as "USD 5.00 EUR 4.50"`, text)
	}
	for i, code := range codes {
		if err := readAmount(into, afterSeparator.ReplaceAllString(numbers[i], ""), code); err != nil {
			return err
		}
	}
	return nil
}

var (
	// unclear is no number, or one such as in "USD,5", which may be 5 or 0.5.
	unclear        = regexp.MustCompile(`^$|^,\d`)
	afterSeparator = regexp.MustCompile(`^[;|,]\s*`)
)

// readAmount allows the currency's own sign, which a spreadsheet adds to a cell formatted as money.
func readAmount(into map[string]string, text, code string) error {
	if text == "" {
		return nil
	}
	known, err := money.ParseCurrency(code)
	if err != nil {
		return err
	}
	if _, twice := into[string(known)]; twice {
		return fmt.Errorf("the row has two amounts in %s", known)
	}
	sign := fmt.Sprint(currency.NarrowSymbol(currency.MustParseISO(string(known))))
	into[string(known)], err = sheet.Decimal(strings.TrimSpace(strings.Replace(text, sign, "", 1)))
	return err
}
