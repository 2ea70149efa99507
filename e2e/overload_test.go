package e2e_test

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

// inSixteens runs work for each number below count, enough at once for the store to share commits.
func inSixteens(count int, work func(i int)) {
	var workers sync.WaitGroup
	for first := range 16 {
		workers.Go(func() {
			for i := first; i < count; i += 16 {
				work(i)
			}
		})
	}
	workers.Wait()
}

func buyersWithApprovedOrders(shop *tilltest.Shop, count int) ([]tilltest.Caller, []string) {
	buyers, orders := make([]tilltest.Caller, count), make([]string, count)
	inSixteens(count, func(i int) {
		buyers[i] = shop.Buyer(fmt.Sprint("crowd-", i))
		orders[i] = buyers[i].Approved("starter")
	})
	return buyers, orders
}

func wantCreditsForEachCharge(shop *tilltest.Shop, orders []string) (paid int) {
	shop.Sweep()
	inSixteens(len(orders), func(i int) { shop.WantBalance(fmt.Sprint("crowd-", i), 100*shop.PayPal.Payment(orders[i]).Charges) })
	for _, id := range orders {
		paid += shop.PayPal.Payment(id).Charges
	}
	return paid
}

// BenchmarkOverload offers `till serve` ten times what it can take, beside bad bodies and slow clients,
// with the kernel capping its writable memory at 512 MB. PayPal takes 8 seconds a call, so the buyers'
// 2,048 places serve at most 256 requests a second. Run it on Linux with -benchtime 1x.
func BenchmarkOverload(b *testing.B) {
	const perSecond, seconds, accounts, slowClients = 2560, 10, 2000, 2000
	shop := tilltest.NewShop(b, tilltest.Config)
	buyers, orders := buyersWithApprovedOrders(shop, accounts)
	binary := filepath.Join(b.TempDir(), "till")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "../cmd/till")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	shop.Must(build.Run())
	till := startServingProcess(shop, deployedCommand(shop, nil, "/bin/sh", "-c", `ulimit -d 500000 && exec "$0" serve`, binary))
	shop.PayPal.Intercept(func(_ paypalemu.Op, _ string, done bool) {
		if !done {
			time.Sleep(8 * time.Second)
		}
	})
	for i := range slowClients {
		conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", strings.TrimPrefix(till.URL, "http://"))
		shop.Must(err)
		b.Cleanup(func() { _ = conn.Close() })
		_, _ = fmt.Fprint(conn, "POST /v1/webhooks/paypal HTTP/1.1\r\nHost: till\r\n", []string{"", "Content-Length: 999999\r\n\r\n{"}[i%2])
	}
	bad := []string{strings.Repeat(" ", 100<<10), strings.Repeat("[", 60<<10), `{"codes": [` + strings.Repeat("{},", 20000) + "{}]}"}
	answers := offerLoad(b, perSecond, seconds, func(i int) tilltest.Reply {
		switch buyer := buyers[i/2%accounts].At(till.Instance); {
		case i%100 == 1:
			return buyer.Post("/v1/orders", bad[i/100%len(bad)])
		case i%2 == 1:
			return buyer.Post("/v1/orders", tilltest.Basket("starter"))
		default:
			return buyer.Capture(orders[i/2%accounts])
		}
	})
	for _, answer := range slices.Sorted(maps.Keys(answers)) {
		times := slices.Sorted(slices.Values(answers[answer]))
		fmt.Printf("%-26s %6d, median %v, 99%% within %v\n", answer, len(times), times[len(times)/2].Round(time.Millisecond), times[len(times)*99/100].Round(time.Millisecond))
	}
	shop.PayPal.Intercept(nil)
	if reply := shop.Anyone().At(till.Instance).Get("/health"); reply.Status != http.StatusOK {
		b.Fatalf("the server did not survive: %v\n%.2000s", reply.Err, regexp.MustCompile(`(?m)^\{.*\n`).ReplaceAllString(till.log(), ""))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", till.Process.Pid))
	shop.Must(err)
	peak, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	b.ReportMetric(peak/1024, "peak-MiB")
	b.ReportMetric(float64(wantCreditsForEachCharge(shop, orders)), "paid")
}

// offerLoad sends at a steady rate without waiting for answers, and gives their times by kind.
func offerLoad(b *testing.B, perSecond, seconds int, send func(i int) tilltest.Reply) map[string][]time.Duration {
	var mu sync.Mutex
	var sending sync.WaitGroup
	answers, began := map[string][]time.Duration{}, time.Now()
	for i := range perSecond * seconds {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		sending.Go(func() {
			sent := time.Now()
			reply := send(i)
			took, answer := time.Since(sent), fmt.Sprint(reply.Status, " ", cmp.Or(reply.Problem().Code, http.StatusText(reply.Status), "no answer"))
			mu.Lock()
			defer mu.Unlock()
			answers[answer] = append(answers[answer], took)
		})
	}
	b.ReportMetric(float64(perSecond*seconds)/time.Since(began).Seconds(), "offered/s")
	sending.Wait()
	return answers
}
