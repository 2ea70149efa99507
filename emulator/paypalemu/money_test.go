package paypalemu

import (
	"math/big"
	"testing"
)

func FuzzAmountsAreExact(f *testing.F) {
	for _, value := range []string{"10", "10.0", ".5", "0.01", "999999999999999.99", "-1", "1e3", "1.", ""} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, currency := range []string{"USD", "JPY"} {
			minor, err := money{currency, value}.minor("amount")
			if err != nil {
				continue
			}
			written := moneyOf(currency, minor).Value
			want, ok := new(big.Rat).SetString(value)
			if got, _ := new(big.Rat).SetString(written); !ok || got.Cmp(want) != 0 {
				t.Errorf("%q %s came back as %q", value, currency, written)
			}
			if fee := feeOn(minor); fee < 0 || fee > minor {
				t.Errorf("the fee on %d is %d", minor, fee)
			}
		}
	})
}
