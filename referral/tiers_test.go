package referral

import (
	"flag"
	"math"
	"math/big"
	"slices"
	"testing"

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

func drawTiers(t *rapid.T, highest int64) (tiers Tiers) {
	starts := rapid.SliceOfNDistinct(rapid.Int64Range(0, highest), 0, 5, rapid.ID).Draw(t, "starts")
	for _, from := range slices.Sorted(slices.Values(starts)) {
		tiers = append(tiers, Tier{Volume(from), money.Percent(rapid.Int64Range(0, 10_000).Draw(t, "percent"))})
	}
	return tiers
}

func TestEarnedIsEachUnitAtItsOwnRateRoundedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tiers, volume := drawTiers(t, 1000), Volume(rapid.Int64Range(0, 1500).Draw(t, "volume"))
		var hundredths int64
		for unit := range volume {
			if present, _ := tiers.Around(unit); present != nil {
				hundredths += int64(present.Percent)
			}
		}
		if got := tiers.Earned(volume); got != hundredths/10_000 {
			t.Fatalf("earned %d, want %d", got, hundredths/10_000)
		}
	})
}

func TestEarnedIsExactAtAnyVolume(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tiers, volume := drawTiers(t, math.MaxInt64), Volume(rapid.Int64Min(0).Draw(t, "volume"))
		want := new(big.Int)
		for _, band := range tiers.Bands(0, volume) {
			want.Add(want, new(big.Int).Mul(big.NewInt(int64(band.Volume)), big.NewInt(int64(band.Percent))))
		}
		if got := tiers.Earned(volume); got != want.Div(want, big.NewInt(10_000)).Int64() {
			t.Fatalf("earned %d, want %d", got, want)
		}
	})
}

func TestEarningsDependOnlyOnTheNetVolume(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tiers := drawTiers(t, 3000)
		var standing Standing
		var posted int64
		for range rapid.IntRange(1, 30).Draw(t, "movements") {
			by := Volume(rapid.Int64Range(-int64(standing.Volume), 1000).Draw(t, "by"))
			moved := standing.move(tiers, Share{Volume: by})
			if by > 0 && moved.Tiered < 0 || by < 0 && moved.Tiered > 0 {
				t.Fatalf("a change of %d in volume earned %d", by, moved.Tiered)
			}
			posted += moved.Tiered
		}
		if want := tiers.Earned(standing.Volume); posted != want || standing.Earned != want {
			t.Fatalf("posted %d and recorded %d, want %d", posted, standing.Earned, want)
		}
	})
}

func TestChangesOfTiersNeverLeaveAYearBelowZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var standing Standing
		for range 10 {
			standing.move(drawTiers(t, 3000), Share{Volume: Volume(rapid.Int64Range(-int64(standing.Volume), 1000).Draw(t, "by"))})
			if standing.Tiered < 0 {
				t.Fatalf("the year has earned %d", standing.Tiered)
			}
		}
	})
}
