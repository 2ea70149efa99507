package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/paypalemu"
)

type routesCommand struct {
	Orders []int `default:"200,2000" help:"The sizes: orders stored, ledger entries and work due. Half as many items make an item spend."`
}

const (
	payPalLatency = 300 * time.Millisecond
	// samples is how often a lone caller tries each route.
	samples  = 9
	routeRow = "%-34v %7v %10v %7v %8v %8v\n"
)

func (c routesCommand) Run(ctx context.Context, firebase *emulator.Firebase) error {
	fmt.Printf(routeRow, "route", "size", "median", "calls", "reads", "writes")
	for _, size := range c.Orders {
		w := newWorld(ctx, firebase)
		timer := routeTimer{world: w, size: size, base: w.serve(w.instance(ctx, nil).Handler())}
		timer.run(ctx)
		w.close(ctx)
		fmt.Println()
	}
	return ctx.Err()
}

type routeTimer struct {
	*world
	size int
	base string
}

func (t routeTimer) run(ctx context.Context) {
	const admin, backend = emulator.AdminKey, emulator.ServiceKey
	stored := t.sale(ctx, couponCode, t.size+samples)[:t.size]
	inParallel(t.size, 256, func(i int) { must(stored[i].capture(ctx, t.base)) })
	buyer := stored[0]
	user := "/v1/users/" + buyer.userID
	inParallel(t.size, 256, func(i int) {
		_, err := call(ctx, http.MethodPost, t.base+user+"/grants", backend, fmt.Sprintf(`{"credits": 100, "reason": "gift", "reference": "%d"}`, i))
		must(err)
	})
	fresh, newcomer := t.sale(ctx, noCode, 2*samples), t.signUp(ctx, "newcomer")
	t.paypal.SetLatency(payPalLatency)

	t.route(ctx, "quote with a coupon", "POST /v1/quotes", newcomer, `{"pack": "starter", "currency": "USD", "codes": ["FLASH"]}`)
	t.route(ctx, "create an order", "POST /v1/orders", newcomer, plainBasket)
	t.time(ctx, "capture", samples, func(i int) error { return fresh[i].capture(ctx, t.base) })
	t.time(ctx, "capture again", samples, func(i int) error { return fresh[i].capture(ctx, t.base) })
	t.webhooks(ctx, fresh[samples:])
	t.time(ctx, "refund", samples, func(i int) error {
		_, err := call(ctx, http.MethodPost, t.base+"/v1/admin/orders/"+fresh[i].orderID+"/refunds", admin, "{}")
		return err
	})
	t.route(ctx, "balance", "GET /v1/me", buyer.token, "")
	t.route(ctx, "ledger page", "GET /v1/me/ledger", buyer.token, "")
	t.route(ctx, "spend", "POST "+user+"/spends", backend, `{"credits": 1}`)
	t.route(ctx, "hold", "POST "+user+"/holds", backend, `{"credits": 1}`)
	t.time(ctx, "item spend, size/2 new items", samples, func(int) error {
		_, err := call(ctx, http.MethodPost, t.base+user+"/spends", backend, newItems(t.size/2))
		return err
	})
	t.once(ctx, "sweep, first after the sale", "POST /v1/admin/sweep", "{}")
	t.sweepOfApproved(ctx)
	for _, page := range consolePages {
		t.route(ctx, "console: "+page, "GET /v1/admin/"+page, admin, "")
	}
	t.once(ctx, "reconcile in full", "POST /v1/admin/reconciliations", `{"full": true}`)
	t.once(ctx, "generate size codes", "POST /v1/admin/campaigns", fmt.Sprintf(`{"campaign": "bench", "count": %d, "coupon": {"percent_off": 10}}`, t.size))
}

var consolePages = []string{"overview", "orders", "coupons", "coupons/FLASH/uses", "referrers", "dead-letters"}

func newItems(count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id": %q, "credits": 1}`, rand.Text())
	}
	return `{"items": [` + strings.Join(items, ",") + `]}`
}

// webhooks times PayPal's "order approved", which Till stores, confirms and captures before it answers.
func (t routeTimer) webhooks(ctx context.Context, approved []ticket) {
	t.paypal.SetWebhookURL(t.base + "/v1/webhooks/paypal")
	t.paypal.HoldWebhooks()
	defer t.paypal.SetWebhookURL("")
	t.time(ctx, "webhook: order approved", samples, func(i int) error {
		t.paypal.DropWebhooks()
		must(t.paypal.Approve(approved[i].orderID, paypalemu.Approval{}))
		return t.paypal.FlushWebhooks(paypalemu.Delivery{})
	})
}

func (t routeTimer) sweepOfApproved(ctx context.Context) {
	t.paypal.SetLatency(0)
	abandoned := t.sale(ctx, noCode, t.size)
	t.paypal.SetLatency(payPalLatency)
	t.once(ctx, "sweep, capturing size orders", "POST /v1/admin/sweep", `{"all": true}`)
	for i := range abandoned {
		abandoned[i].paid = true
	}
	t.checkBooks(ctx, noCode, abandoned, true)
}

func (t routeTimer) route(ctx context.Context, name, route, token, body string) {
	t.time(ctx, name, samples, t.request(ctx, route, token, body))
}

func (t routeTimer) once(ctx context.Context, name, route, body string) {
	t.time(ctx, name, 1, t.request(ctx, route, emulator.AdminKey, body))
}

func (t routeTimer) request(ctx context.Context, route, token, body string) func(int) error {
	method, path, _ := strings.Cut(route, " ")
	return func(int) error {
		_, err := call(ctx, method, t.base+path, token, body)
		return err
	}
}

func (t routeTimer) time(ctx context.Context, name string, times int, request func(i int) error) {
	r := t.measure(func() result {
		return drive(ctx, 1, times, func(_ context.Context, _, i int) error {
			must(request(i))
			return nil
		})
	})
	each := func(count int64) string { return fmt.Sprintf("%.0f", r.each(count)) }
	fmt.Printf(routeRow, name, t.size, r.percentile(50).Round(time.Millisecond), each(r.firestore.Calls), each(r.firestore.Reads), each(r.firestore.Writes))
}
