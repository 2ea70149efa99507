// Package money counts amounts as PayPal does: whole minor units of a currency.
package money

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Currency is an upper-case ISO 4217 code.
type Currency string

// Amount is a number of minor units: cents of a dollar, but whole yen.
type Amount int64

var supported = []Currency{
	"AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "ILS", "INR",
	"JPY", "MXN", "MYR", "NOK", "NZD", "PHP", "PLN", "SEK", "SGD", "THB", "TWD", "USD",
}

// Currencies lists those that PayPal takes.
func Currencies() []Currency { return slices.Clone(supported) }

// ParseCurrency accepts the currencies that PayPal takes, in any letter case.
func ParseCurrency(text string) (Currency, error) {
	currency := Currency(strings.ToUpper(strings.TrimSpace(text)))
	if !slices.Contains(supported, currency) {
		return "", fmt.Errorf("%q is not a currency that PayPal takes", text)
	}
	return currency, nil
}

// Decimals follows PayPal, which unlike ISO 4217 gives HUF and TWD none.
func (c Currency) Decimals() int {
	if c == "JPY" || c == "HUF" || c == "TWD" {
		return 0
	}
	return 2
}

// Parse reads a decimal such as "9.99", "10", ".5" or "-1.50". It never rounds.
func (c Currency) Parse(text string) (Amount, error) {
	units, err := parseDecimal(text, c.Decimals())
	if err != nil {
		return 0, fmt.Errorf("%q is not an amount of %s: %w", text, c, err)
	}
	return Amount(units), nil
}

// Format writes an amount with exactly the currency's decimals.
func (c Currency) Format(amount Amount) string {
	if c.Decimals() == 0 {
		return strconv.FormatInt(int64(amount), 10)
	}
	return formatHundredths(int64(amount))
}

// Share is whole × part ÷ total, rounded down, without overflow. It needs 0 ≤ part ≤ total.
func Share[W, P ~int64](whole W, part, total P) W {
	if total == 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(whole), uint64(part))
	share, _ := bits.Div64(high, low, uint64(total))
	return W(share)
}

// groupedThousand is how much of the world writes a thousand.
var groupedThousand = regexp.MustCompile(`^[1-9][0-9]{0,2}\.[0-9]{3}$`)

// ParseTyped is Parse for what a person may have typed, where 1.000 is not surely one.
func (c Currency) ParseTyped(text string) (Amount, error) {
	if groupedThousand.MatchString(text) {
		return 0, fmt.Errorf("the point in %q could be for decimals or for thousands: write at most two decimals, and no thousands separator", text)
	}
	return c.Parse(text)
}

var decimal = regexp.MustCompile(`^(-?)(?:([0-9]+)|([0-9]*)\.([0-9]+))$`)

func parseDecimal(text string, decimals int) (int64, error) {
	parts := decimal.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("write digits, with a point before any decimals")
	}
	sign, whole, fraction := parts[1], parts[2]+parts[3], strings.TrimRight(parts[4], "0")
	if len(fraction) > decimals {
		return 0, fmt.Errorf("at most %d decimals are allowed", decimals)
	}
	units, err := strconv.ParseInt(sign+"0"+whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 64)
	if err != nil || units > maxUnits || units < -maxUnits {
		return 0, fmt.Errorf("it is too large")
	}
	return units, nil
}

// maxUnits is PayPal's own ceiling, 999999999999999.99.
const maxUnits = 1e17 - 1

func formatHundredths(units int64) string {
	sign := ""
	if units < 0 {
		sign, units = "-", -units
	}
	return fmt.Sprintf("%s%d.%02d", sign, units/100, units%100)
}
