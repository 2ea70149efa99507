package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/reconcile"
	"github.com/till/till/referral"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// sellToReconcile makes a purchase for each of a range of new buyers. One in every so many uses the
// coupon MANY and is referred by rui.
func sellToReconcile(shop *tilltest.Shop, from, until, every int) {
	if from == 0 {
		shop.AddCoupon(`{"code": "many", "percent_off": 10, "combines_with_referral": true}`)
		shop.Buyer("rui")
	}
	till := shop.App.Checkout
	sales, ctx := errgroup.WithContext(context.Background())
	sales.SetLimit(64)
	for i := from; i < until; i++ {
		sales.Go(func() error {
			buyer, basket := checkout.Buyer{ID: fmt.Sprint("buyer", i)}, checkout.Basket{Pack: "starter", Currency: "USD", Quantity: 1}
			if i%every == 0 {
				basket.Codes = []string{"many", "ref-rui"}
			}
			order, err := till.Create(ctx, idempotency.Request{ID: buyer.ID}, buyer, checkout.Purchase{Basket: basket, ReturnURL: shop.URL, CancelURL: shop.URL})
			if err == nil {
				err = shop.PayPal.Approve(order.ID, paypalemu.Approval{})
			}
			if err == nil {
				_, err = till.Capture(ctx, buyer.ID, order.ID)
			}
			return err
		})
	}
	shop.Must(sales.Wait())
}

func TestDailyRunDoesNotRereadABusyCouponOrReferrer(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, reconciledConfig)
	const history = 120
	sellToReconcile(shop, 0, history, 1)
	shop.PayPal.Advance(24 * time.Hour)
	wantReconciled(shop, server.NewReconciliation{})
	sellToReconcile(shop, history, history+1, 1)
	shop.PayPal.Advance(time.Minute)
	before := shop.Tap.Counts()
	wantReconciled(shop, server.NewReconciliation{})
	if reads := shop.Tap.Counts().Sub(before).Reads; reads >= history {
		t.Errorf("one new order cost %d reads", reads)
	}

	tally := coupons.Tally{Code: "MANY", UserID: fmt.Sprint("buyer", history)}
	tamper(shop, coupons.Coupons, "MANY", func(c *coupons.Coupon) { c.Uses++ })
	tamper(shop, coupons.Tallies, tally.ID(), func(c *coupons.Tally) { c.Uses++ })
	tamper(shop, referral.Standings, referral.StandingID("rui", shop.PayPal.Now().UTC().Year()), func(s *referral.Standing) { s.Volume++ })
	if report := runReconciliation(shop, server.NewReconciliation{}); report.Open < 3 {
		t.Errorf("of three faults, the run found %+v", report.Findings)
	}
}

// tillCommandIn prepares the till command with a shop's settings.
func tillCommandIn(shop *tilltest.Shop, args ...string) *exec.Cmd {
	config := filepath.Join(shop.T.TempDir(), "till.yaml")
	shop.Must(os.WriteFile(config, []byte(shop.YAML), 0o600))
	command := exec.CommandContext(shop.T.Context(), tillBinary(shop.T), args...)
	command.Env = []string{"TILL_CONFIG=" + config}
	for name, value := range shop.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// BenchmarkReconcile counts the calls and reads of a shop's first run, and then takes the peak
// memory of `till reconcile --full` in a process of its own. Each order has its own buyer.
//
//	TILL_FIRESTORE=embedded go test ./e2e -run '^$' -bench Reconcile -benchtime 1x -timeout 1h
func BenchmarkReconcile(b *testing.B) {
	for _, orders := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(orders), func(b *testing.B) {
			shop := tilltest.NewShop(b, reconciledConfig)
			// The embedded Firestore builds an index on first use, which on a large shop can outlast a call.
			sellToReconcile(shop, 0, 10, 10)
			wantReconciled(shop, server.NewReconciliation{})
			sellToReconcile(shop, 10, orders, 10)
			database, payPal := shop.Tap.Counts(), shop.PayPal.Calls()
			for b.Loop() {
				report, err := shop.App.Reconcile.Run(b.Context(), reconcile.Options{Full: true})
				if err != nil || report.Status != reconcile.Consistent || report.Checked.Transactions != orders {
					b.Fatalf("the run is %s (%v) after %+v", report.Status, err, report.Checked)
				}
			}
			used := shop.Tap.Counts().Sub(database)
			for unit, count := range map[string]int64{
				"firestore-calls": used.Calls, "reads": used.Reads, "writes": used.Writes, "paypal-calls": int64(shop.PayPal.Calls() - payPal),
			} {
				b.ReportMetric(float64(count)/float64(b.N), unit)
			}
			b.ReportMetric(peakMegabytes(shop, tillCommandIn(shop, "reconcile", "--full")), "peak-MB")
		})
	}
}

// peakMegabytes reads Linux's own high-water mark. The one that wait reports starts at the parent's.
func peakMegabytes(shop *tilltest.Shop, command *exec.Cmd) (peak float64) {
	shop.Must(command.Start())
	done := make(chan error)
	go func() { done <- command.Wait() }()
	mark := regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	for {
		select {
		case err := <-done:
			shop.Must(err)
			return peak
		case <-time.After(20 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			if found := mark.FindSubmatch(status); found != nil {
				kilobytes, _ := strconv.ParseFloat(string(found[1]), 64)
				peak = kilobytes * 1024 / 1e6
			}
		}
	}
}
