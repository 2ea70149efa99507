package money_test

import (
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/till/till/internal/money"
)

func TestParsePercent(t *testing.T) {
	for text, want := range map[string]money.Percent{"0": 0, "12.5": 1250, " 12.5 % ": 1250, ".01%": 1, "100": money.Whole} { //nolint:gocritic // The spaces are what is tested.
		if got, err := money.ParsePercent(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "%", "-1", "100.01", "0.001", "ten", "5%%"} {
		if got, err := money.ParsePercent(text); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}

func TestPercentRoundsHalfUp(t *testing.T) {
	if got := money.Percent(5000).Of(999); got != 500 {
		t.Errorf("half of 999 is %d", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Int64Range(0, int64(money.Whole)).Draw(t, "rate")
		amount := rapid.Int64Range(0, largest).Draw(t, "amount")
		// FloatString rounds halves away from zero.
		want := new(big.Rat).Mul(big.NewRat(rate, int64(money.Whole)), big.NewRat(amount, 1)).FloatString(0)
		if got := money.Percent(rate).Of(money.Amount(amount)); big.NewInt(int64(got)).String() != want {
			t.Fatalf("got %d, want %s", got, want)
		}
	})
}

func FuzzParsePercent(f *testing.F) {
	for _, text := range []string{"12.5", " 7 %", "100", "-0", "0.07"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := money.ParsePercent(text)
		if err != nil {
			return
		}
		wantExactly(t, strings.TrimSpace(strings.Replace(text, "%", "", 1)), int64(rate), 2)
		if again, err := money.ParsePercent(rate.String()); again != rate || err != nil || rate < 0 || rate > money.Whole {
			t.Fatalf("%q was read as %d, and then as %d, %v", text, rate, again, err)
		}
	})
}
