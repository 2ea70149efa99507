package simulation_test

import (
	"encoding/json"
	"fmt"
)

const config = `
packs:
  - {id: starter, name: Starter, credits: 100, prices: {USD: "9.99"}}
  - {id: pro, name: Pro, credits: 1000, prices: {USD: "79.00"}}
referral:
  buyer_discount_percent: 10
  buyer_bonus_credits: 10
  referrer_flat_credits: 20
  referrer_tiers: [{from: 0, percent: 3}, {from: 1500, percent: 7}, {from: 6000, percent: 12}]
  year_starts: "%s"
  rewarded_orders: all
`

// The model's own copy of the configuration. Money is in cents.
const referralPercent, referralBonus, referrerFlat = 10, 10, 20

var (
	packs     = map[string]struct{ cents, credits int64 }{"starter": {999, 100}, "pro": {7900, 1000}}
	referrers = []string{"referrer-0", "referrer-1", "referrer-2"}
)

// tieredEarnings writes the tiers as 3% of everything, with 4 and 5 points more past each threshold.
func tieredEarnings(volume int64) int64 {
	return (3*volume + 4*max(0, volume-1500) + 5*max(0, volume-6000)) / 100
}

type coupon struct {
	Code      string `json:"code"`
	Percent   int64  `json:"percent_off,omitempty"`
	Bonus     int64  `json:"bonus_credits,omitempty"`
	MaxUses   int    `json:"max_uses,omitempty"`
	PerUser   int    `json:"max_uses_per_user"`
	FirstOnly bool   `json:"first_purchase_only,omitempty"`
	Combines  bool   `json:"combines_with_referral,omitempty"`
}

// waveCoupons run out part of the way through their wave.
func waveCoupons(wave, households int) []coupon {
	code := func(kind string) string { return fmt.Sprint(kind, "-", wave) }
	return []coupon{
		{Code: code("RUSH"), Percent: 25, MaxUses: 1 + households/5, PerUser: 1, Combines: true},
		{Code: code("FEW"), Percent: 50, MaxUses: 2},
		{Code: code("TWICE"), Percent: 15, Bonus: 7, PerUser: 2, Combines: true},
		{Code: code("WELCOME"), Bonus: 33, FirstOnly: true},
		{Code: code("GIFT"), Percent: 100, MaxUses: 1 + households/10, PerUser: 1},
	}
}

func (w *world) addCoupons(wave, households int) {
	for _, c := range waveCoupons(wave, households) {
		spec, err := json.Marshal(c)
		w.Must(err)
		w.AddCoupon(string(spec))
		w.coupons[c.Code] = c
	}
}

// basket is what a buyer asked for.
type basket struct {
	pack             string
	quantity         int64
	coupon, referrer string
}

// price is what the model expects of a basket.
type price struct{ total, credits, volume int64 }

func (b basket) price(c coupon) price {
	percentOf := func(cents, percent int64) int64 { return (cents*percent + 50) / 100 }
	pack := packs[b.pack]
	subtotal, packCredits := pack.cents*b.quantity, pack.credits*b.quantity
	p := price{total: subtotal - percentOf(pack.cents, c.Percent), credits: packCredits + c.Bonus}
	if b.referrer != "" {
		p.total -= percentOf(p.total, referralPercent)
		p.credits += referralBonus
	}
	p.volume = packCredits * p.total / subtotal
	return p
}

func dollars(cents int64) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
