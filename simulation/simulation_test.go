// Package simulation_test drives several instances of Till with random buyers while PayPal, Firestore
// and the instances themselves fail. Then a model that shares no arithmetic with Till checks the outcome.
package simulation_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/reconcile"
	"github.com/till/till/tilltest"
)

var (
	seed      = flag.Uint64("seed", 1, "decides the buyers' choices, the faults and PayPal's quirks")
	minOrders = flag.Int64("orders", 250, "go on until this many orders have been made")
	minFaults = flag.Int("faults", 100, "go on until this many faults have been injected")
	deafWaves = flag.Int("deaf", 30, "the percentage of waves that lose nearly every webhook")
)

const (
	instanceCount    = 3
	householdsAtOnce = 64
	// A short run still has several waves, and a long one keeps each small enough to contend for its coupons.
	fewestWaves, mostHouseholds = 3, 300
)

func TestMain(m *testing.M) { tilltest.Main(m) }

func TestSimulation(t *testing.T) {
	w := newWorld(t)
	w.enrolReferrers()
	for wave := 0; w.orderCount() < *minOrders || w.faultCount() < *minFaults; wave++ {
		w.runWave(wave)
		t.Logf("wave %d: %d orders and %d faults so far", wave, w.orderCount(), w.faultCount())
		if wave == 0 {
			// The embedded Firestore builds an index on first use, which on a large shop can outlast a call.
			w.PayPal.SetRandomFaults(0, 0)
			w.reconcile(reconcile.Options{Full: true})
		}
	}
	w.heal()
	w.audit()
	t.Logf("seed %d:\n%s", *seed, &w.figures)
	if t.Failed() {
		t.Logf("to play the same choices again: go test ./simulation -seed %d -orders %d -faults %d -deaf %d", *seed, *minOrders, *minFaults, *deafWaves)
	}
}

// world is one run: the shop, its live instances, and what its clients have written down.
type world struct {
	*tilltest.Shop
	fleet   fleet
	figures figures
	flushes atomic.Int64

	mu      sync.Mutex
	buyers  []*buyer
	orders  []*order
	coupons map[string]coupon
}

// quiet drops the servers' logs, in which every injected fault is an error.
type quiet struct{ testing.TB }

func (quiet) Output() io.Writer { return io.Discard }

func newWorld(t *testing.T) *world {
	// The referral year starts in the month before the run, so that the model needs only one running total.
	yearStart := time.Now().AddDate(0, 0, -5).Format("01") + "-01"
	w := &world{Shop: tilltest.NewShop(quiet{t}, fmt.Sprintf(config, yearStart)), coupons: map[string]coupon{}}
	w.PayPal.HoldWebhooks()
	for range instanceCount {
		w.fleet.live = append(w.fleet.live, w.AddInstance())
	}
	return w
}

// dice give each actor its own stream of choices, whatever the others do.
type dice struct{ *rand.Rand }

func newDice(wave, actor int) dice {
	return dice{rand.New(rand.NewPCG(*seed, uint64(wave)<<32|uint64(actor)))}
}

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// runWave is a rush of new buyers in bad weather, and then some hours of quiet.
func (w *world) runWave(wave int) {
	d, first := newDice(wave, 0), w.orderCount()
	households := min(mostHouseholds, 1+int(*minOrders)/fewestWaves/ordersPerHousehold)
	w.addCoupons(wave, households)
	calm := w.startStorm(d)
	var rush errgroup.Group
	rush.SetLimit(householdsAtOnce)
	for household := range households {
		rush.Go(func() error {
			w.runHousehold(wave, household)
			return nil
		})
		if d.IntN(min(households, 100)) == 0 || household == households/2 {
			w.strike(d)
		}
	}
	_ = rush.Wait()
	for _, o := range w.orders[first:] {
		if d.chance(80) {
			w.endWaits(d, o)
		}
	}
	calm()
	w.PayPal.Advance(pick(d, 5*time.Minute, 2*time.Hour, 30*time.Hour, 80*time.Hour))
}

func (w *world) orderCount() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return int64(len(w.orders))
}
