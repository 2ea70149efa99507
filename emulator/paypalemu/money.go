package paypalemu

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// money is an amount as PayPal writes it. Inside the emulator, amounts are minor units.
type money struct {
	Currency string `json:"currency_code"`
	Value    string `json:"value"`
}

// decimals lists PayPal's currencies. It differs from ISO 4217 for HUF and TWD.
var decimals = map[string]int{
	"AUD": 2, "BRL": 2, "CAD": 2, "CHF": 2, "CNY": 2, "CZK": 2, "DKK": 2, "EUR": 2, "GBP": 2,
	"HKD": 2, "HUF": 0, "ILS": 2, "INR": 2, "JPY": 0, "MXN": 2, "MYR": 2, "NOK": 2, "NZD": 2,
	"PHP": 2, "PLN": 2, "SEK": 2, "SGD": 2, "THB": 2, "TWD": 0, "USD": 2,
}

var amountSyntax = regexp.MustCompile(`^-?([0-9]+|[0-9]*\.[0-9]+)$`)

const maxWholeDigits = 15

// minor parses the amount, which may not be negative. The field names it in errors.
func (m money) minor(field string) (int64, error) {
	places, known := decimals[m.Currency]
	unsigned, negative := strings.CutPrefix(m.Value, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	switch {
	case m.Currency == "":
		return 0, missing(field + "/currency_code")
	case m.Value == "":
		return 0, missing(field + "/value")
	case len(m.Value) > 32 || !amountSyntax.MatchString(m.Value):
		return 0, invalid("INVALID_PARAMETER_SYNTAX", field+"/value")
	case !known:
		return 0, unprocessable("INVALID_CURRENCY_CODE")
	case negative:
		return 0, unprocessable("CANNOT_BE_NEGATIVE")
	case places == 0 && fraction != "":
		return 0, unprocessable("DECIMALS_NOT_SUPPORTED")
	case len(fraction) > places:
		return 0, unprocessable("DECIMAL_PRECISION")
	case len(strings.TrimLeft(whole, "0")) > maxWholeDigits:
		return 0, unprocessable("MAX_VALUE_EXCEEDED")
	}
	return strconv.ParseInt(whole+fraction+strings.Repeat("0", places-len(fraction)), 10, 64)
}

// positive parses an amount that must be above zero.
func (m money) positive(field string) (int64, error) {
	amount, err := m.minor(field)
	if strings.HasPrefix(m.Value, "-") || err == nil && amount == 0 {
		return 0, unprocessable("CANNOT_BE_ZERO_OR_NEGATIVE")
	}
	return amount, err
}

func moneyOf(currency string, minor int64) money {
	if decimals[currency] == 0 {
		return money{currency, strconv.FormatInt(minor, 10)}
	}
	sign := ""
	if minor < 0 {
		sign, minor = "-", -minor
	}
	return money{currency, fmt.Sprintf("%s%d.%02d", sign, minor/100, minor%100)}
}

// feeOn is 3.49% plus 49 minor units, and never more than the payment. The sum is split so that
// PayPal's largest amount does not overflow.
func feeOn(amount int64) int64 {
	const basisPoints, fixed = 349, 49
	return min(amount, amount/10000*basisPoints+(amount%10000*basisPoints+5000)/10000+fixed)
}
