package money_test

import (
	"flag"
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/till/till/internal/money"
)

const largest = 1e17 - 1

// TestMain fixes the seed of the property tests. The command line can still give another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestParseCurrency(t *testing.T) {
	if got, err := money.ParseCurrency(" usd "); got != "USD" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"", "US", "KWD", "$"} {
		if got, err := money.ParseCurrency(text); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}

func TestParse(t *testing.T) {
	for _, test := range []struct {
		currency      money.Currency
		text, written string
		want          money.Amount
	}{
		{"USD", "9.99", "9.99", 999},
		{"USD", "10", "10.00", 1000},
		{"USD", ".5", "0.50", 50},
		{"USD", "-0.050", "-0.05", -5},
		{"USD", "999999999999999.99", "999999999999999.99", largest},
		{"JPY", "1500", "1500", 1500},
		{"HUF", "1500.00", "1500", 1500},
		{"TWD", "30", "30", 30},
	} {
		got, err := test.currency.Parse(test.text)
		if err != nil || got != test.want || test.currency.Format(got) != test.written {
			t.Errorf("%+v: got %d, written %q, %v", test, got, test.currency.Format(got), err)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"": "digits", "9,99": "digits", "1e3": "digits", "1.": "digits", "+1": "digits", "1\n": "digits",
		"9.999": "2 decimals", "1000000000000000": "too large", "-99999999999999999999": "too large",
	} {
		if _, err := money.Currency("USD").Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want a word of %q", text, err, cause)
		}
	}
}

func TestFormatThenParseLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		currency := rapid.SampledFrom([]money.Currency{"USD", "JPY"}).Draw(t, "currency")
		amount := money.Amount(rapid.Int64Range(-largest, largest).Draw(t, "amount"))
		if got, err := currency.Parse(currency.Format(amount)); got != amount || err != nil {
			t.Fatalf("got %d, %v", got, err)
		}
	})
}

func TestShareRoundsDownWithoutOverflow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.Int64Min(0).Draw(t, "whole")
		total := rapid.Int64Min(1).Draw(t, "total")
		part := rapid.Int64Range(0, total).Draw(t, "part")
		want := new(big.Int).Mul(big.NewInt(whole), big.NewInt(part))
		if got := money.Share(whole, part, total); got != want.Div(want, big.NewInt(total)).Int64() {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
	if got := money.Share[int64, int64](math.MaxInt64, 0, 0); got != 0 {
		t.Errorf("a share of nothing is %d", got)
	}
}

// wantExactly compares a parser's result with arbitrary-precision arithmetic on the same text.
func wantExactly(t *testing.T, text string, units int64, decimals int) {
	t.Helper()
	want, ok := new(big.Rat).SetString(text)
	if !ok || want.Cmp(big.NewRat(units, int64(math.Pow10(decimals)))) != 0 {
		t.Fatalf("%q was read as %d units", text, units)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"9.99", "010", ".5", "-1.50", "1.000", "1e3", "999999999999999.99"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, currency := range []money.Currency{"USD", "JPY"} {
			if amount, err := currency.Parse(text); err == nil {
				wantExactly(t, text, int64(amount), currency.Decimals())
			}
		}
	})
}
