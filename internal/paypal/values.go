package paypal

import (
	"errors"
	"time"

	sdk "github.com/plutov/paypal/v4"

	"github.com/till/till/internal/money"
)

var (
	errIncomplete = errors.New("it has no valid ID or no status")
	errNoAmount   = errors.New("it says that money moved, but not how much")
)

type wireMoney sdk.Money

func writeMoney(currency money.Currency, amount money.Amount) *sdk.Money {
	return &sdk.Money{Currency: string(currency), Value: currency.Format(amount)}
}

// read takes any currency, so that a payment in the wrong one can be seen and refunded.
// An absent amount is zero, in no currency.
func (m wireMoney) read() (money.Currency, money.Amount, error) {
	if m == (wireMoney{}) {
		return "", 0, nil
	}
	currency := money.Currency(m.Currency)
	amount, err := currency.Parse(m.Value)
	return currency, amount, err
}

// in is the amount if it can be read in that currency, and otherwise zero. It is for figures such as
// fees, which must never hold up a payment.
func (m wireMoney) in(currency money.Currency) money.Amount {
	if own, amount, err := m.read(); err == nil && own == currency {
		return amount
	}
	return 0
}

func absolute(amount money.Amount) money.Amount { return max(amount, -amount) }

// wireTime is in UTC. It is zero when absent or unreadable.
type wireTime struct{ time.Time }

func (t *wireTime) UnmarshalJSON(quoted []byte) error {
	// Transaction Search writes offsets without a colon, against its own specification.
	for _, layout := range []string{`"` + time.RFC3339 + `"`, `"2006-01-02T15:04:05Z0700"`} {
		if parsed, err := time.Parse(layout, string(quoted)); err == nil {
			t.Time = parsed.UTC()
			break
		}
	}
	return nil
}
