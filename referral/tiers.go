package referral

import (
	"math"

	"github.com/till/till/internal/money"
)

// Volume measures referred orders, in pack credits less their discounted share.
type Volume int64

// Tier is the rate for the volume from From up to the next tier.
type Tier struct {
	From    Volume        `firestore:"from"`
	Percent money.Percent `firestore:"percent"`
}

// Tiers rise by From.
type Tiers []Tier

// Band is the part of some volume that falls in one tier.
type Band struct {
	Volume  Volume
	Percent money.Percent
}

// Bands splits the volume between two running totals by tier.
func (t Tiers) Bands(low, high Volume) (bands []Band) {
	for i, tier := range t {
		end := Volume(math.MaxInt64)
		if i+1 < len(t) {
			end = t[i+1].From
		}
		if within := min(high, end) - max(low, tier.From); within > 0 {
			bands = append(bands, Band{within, tier.Percent})
		}
	}
	return bands
}

// Earned is the reward for a year's volume: each band at its own rate, rounded down once.
func (t Tiers) Earned(volume Volume) int64 {
	const whole = int64(money.Whole)
	var exact, fractions int64 // Kept apart, so that no product overflows.
	for _, band := range t.Bands(0, volume) {
		exact += int64(band.Volume) / whole * int64(band.Percent)
		fractions += int64(band.Volume) % whole * int64(band.Percent)
	}
	return exact + fractions/whole
}

// Around gives the tier that a running total is in and the one after it. Either may be nil.
func (t Tiers) Around(volume Volume) (present, next *Tier) {
	for i := range t {
		if t[i].From > volume {
			return present, &t[i]
		}
		present = &t[i]
	}
	return present, nil
}
