package coupons

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/till/till/internal/money"
)

// TestMain fixes the seed of the property tests. The command line can still give another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func drawBasket(t *rapid.T) Basket {
	return Basket{Currency: "USD", UnitPrice: money.Amount(rapid.Int64Range(1, 1e9).Draw(t, "price")), Quantity: rapid.Int64Range(1, 100).Draw(t, "quantity")}
}

func TestPercentDiscountIsRoundedOnceHalfUpAndCapped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		basket, percent, units := drawBasket(t), rapid.Int64Range(1, 10_000).Draw(t, "percent"), rapid.Int64Range(1, 100).Draw(t, "units")
		coupon := Coupon{PercentOff: money.Percent(percent), MaxQuantity: units}
		want := money.Amount((int64(basket.UnitPrice)*min(units, basket.Quantity)*percent + 5000) / 10_000)
		if limit := money.Amount(rapid.Int64Range(0, 1e9).Draw(t, "cap")); limit > 0 {
			coupon.MaxDiscount, want = Amounts{"USD": limit}, min(want, limit)
		}
		if got, err := coupon.Discount(basket, time.Time{}); got != want || err != nil {
			t.Fatalf("got %d and %v, want %d", got, err, want)
		}
	})
}

func TestFixedDiscountNeverReachesPastItsUnits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		basket, off := drawBasket(t), money.Amount(rapid.Int64Range(1, 1e11).Draw(t, "off"))
		coupon := Coupon{AmountOff: Amounts{"USD": off}, MaxQuantity: rapid.Int64Range(1, 100).Draw(t, "units")}
		want := min(off, basket.UnitPrice*money.Amount(basket.Quantity), basket.UnitPrice*money.Amount(coupon.MaxQuantity))
		if got, err := coupon.Discount(basket, time.Time{}); got != want || err != nil {
			t.Fatalf("got %d and %v, want %d", got, err, want)
		}
	})
}

func TestEmptyEditLeavesAnyCouponAsItWas(t *testing.T) {
	rules := Rules{Zone: time.FixedZone("east", 9*3600), Packs: []string{"starter"}}
	rapid.Check(t, func(t *rapid.T) {
		coupon, err := rules.Parse(Spec{
			Code:           rapid.StringMatching(`[a-qßéǆ0-9][a-z0-9._-]{0,20}`).Draw(t, "code"),
			Name:           rapid.StringN(0, 20, -1).Draw(t, "name"),
			PercentOff:     float64(rapid.IntRange(1, 10_000).Draw(t, "percent")) / 100,
			MaxDiscount:    map[string]string{"jpy": fmt.Sprint(rapid.IntRange(1, 1e6).Draw(t, "cap"))},
			MaxUses:        rapid.Ptr(rapid.Int64Range(1, 1e9), true).Draw(t, "uses"),
			MaxUsesPerUser: rapid.Ptr(rapid.Int64Range(0, 5), true).Draw(t, "each"),
			ExpiresAt:      rapid.SampledFrom([]string{"", "2030-12-31", "2030-06-01T10:00:00.123456+02:00"}).Draw(t, "end"),
			Packs:          rules.Packs,
		})
		if err != nil {
			t.Fatal(err)
		}
		again, err := Rules{Zone: time.UTC}.patched(coupon, "{}")
		if diff := cmp.Diff(coupon, again); diff != "" || err != nil {
			t.Fatalf("error %v (-before +after):\n%s", err, diff)
		}
	})
}

func FuzzParseCode(f *testing.F) {
	for _, seed := range []string{" launch ", "été", "e\u0301te\u0301", "a/b", "ǰ", "ᾳ", "α\u0345", "ΐ", strings.Repeat("a", 256)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		code, err := ParseCode(text)
		if err != nil {
			return
		}
		if again, err := ParseCode(code); again != code || err != nil {
			t.Errorf("%q is stored as %q, which reads as %q (error %v)", text, code, again, err)
		}
	})
}
