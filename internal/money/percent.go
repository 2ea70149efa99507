package money

import (
	"fmt"
	"strconv"
	"strings"
)

// Percent is a rate in hundredths of a percent, so that 12.5% is 1250.
type Percent int64

// Whole is 100%.
const Whole Percent = 10_000

// ParsePercent reads a rate from 0 to 100 with at most two decimals, with or without its sign.
func ParsePercent(text string) (Percent, error) {
	units, err := parseDecimal(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")), 2)
	if err != nil {
		return 0, fmt.Errorf("%q is not a percentage: %w", text, err)
	}
	if units < 0 || Percent(units) > Whole {
		return 0, fmt.Errorf("%q is not a percentage from 0 to 100", text)
	}
	return Percent(units), nil
}

// Of is the rate's part of a non-negative amount, rounded once, half up.
func (p Percent) Of(amount Amount) Amount {
	return (Share(2*amount, p, Whole) + 1) / 2
}

// Number is the rate as the API shows it, such as 12.5.
func (p Percent) Number() float64 { return float64(p) / 100 }

func (p Percent) String() string { return strconv.FormatFloat(p.Number(), 'f', -1, 64) }
