package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/emulator"
)

type capturesCommand struct {
	BelowHTTP bool     `name:"below-http" help:"Call both designs directly, with PayPal's answers ready."`
	Only      []string `help:"Only these loads: hot_coupon, hot_referrer, spread."`
	Quick     bool     `help:"Leave out the referrer on several instances."`
	Runs      int      `default:"3" help:"Runs of each design, of which the median counts."`
}

// design is one side of a comparison.
type design struct {
	name      string
	instances int
	orders    int
	textbook  bool
	locked    bool
	// collapses marks a design that finishes hardly any order. It runs once, for a fixed time.
	collapses bool
	// ratio names Till's figure in the summary.
	ratio string
}

// load is a sale and the designs that compete on it.
type load struct {
	name, code string
	buyers     int
	designs    []design
}

func loads() []load {
	return []load{
		{"hot_coupon", couponCode, 128, []design{
			{name: "textbook", instances: 1, orders: 128, textbook: true, collapses: true},
			{name: "textbook, locked", instances: 1, orders: 128, textbook: true, locked: true},
			{name: "Till", instances: 1, orders: 2000, ratio: "hot_coupon"},
			{name: "Till, 4 instances", instances: 4, orders: 2000, ratio: "hot_coupon_4"},
		}},
		{"hot_referrer", referralCode, 128, []design{
			{name: "textbook, blind increment", instances: 1, orders: 1500, textbook: true},
			{name: "Till", instances: 1, orders: 1500, ratio: "hot_referrer"},
			{name: "textbook, 4 instances", instances: 4, orders: 1500, textbook: true},
			{name: "Till, 4 instances", instances: 4, orders: 1500, ratio: "hot_referrer_4"},
		}},
		{"spread", noCode, 512, []design{
			{name: "textbook", instances: 1, orders: 4000, textbook: true},
			{name: "Till", instances: 1, orders: 4000, ratio: "spread"},
		}},
	}
}

func (c capturesCommand) Run(ctx context.Context, firebase *emulator.Firebase) error {
	// Until Java has compiled the emulator's paths, its compiler takes a core from whichever design runs.
	design{instances: 1, orders: 2000, textbook: true}.run(ctx, firebase, load{code: noCode, buyers: 128}, true)
	for range 4 {
		design{instances: 1, orders: 2500}.run(ctx, firebase, load{code: couponCode, buyers: 256}, true)
	}
	ratios := c.compare(ctx, firebase)
	delete(ratios, "hot_referrer_4")
	summary, err := json.Marshal(ratios)
	fmt.Println(string(summary))
	return err
}

const captureRow = "%-13v %-26v %9v %9v %9v %7v %6v %6v %7v %8v\n"

// compare alternates the designs of each load, and gives Till's ratios to the best baseline.
func (c capturesCommand) compare(ctx context.Context, firebase *emulator.Firebase) map[string]float64 {
	fmt.Printf(captureRow, "load", "design", "orders/s", "p50", "p99", "errors", "calls", "reads", "writes", "ratio")
	ratios := map[string]float64{}
	for _, l := range loads() {
		if len(c.Only) > 0 && !slices.Contains(c.Only, l.name) {
			continue
		}
		if c.Quick && l.code == referralCode {
			l.designs = slices.DeleteFunc(l.designs, func(d design) bool { return d.instances > 1 })
		}
		runs := make([][]result, len(l.designs))
		for round := range c.Runs {
			for i, d := range l.designs {
				if round == 0 || !d.collapses {
					runs[i] = append(runs[i], d.run(ctx, firebase, l, !c.BelowHTTP))
				}
			}
		}
		var best float64
		for i, d := range l.designs {
			if d.textbook {
				best = max(best, median(runs[i]).rate())
			}
		}
		for i, d := range l.designs {
			r, ratio := median(runs[i]), ""
			if !d.textbook {
				ratios[d.ratio] = math.Round(100*r.rate()/best) / 100
				ratio = fmt.Sprintf("%.2fx", ratios[d.ratio])
			}
			fmt.Printf(captureRow, l.name, d.name, fmt.Sprintf("%.1f", r.rate()), r.percentile(50), r.percentile(99), r.errors,
				fmt.Sprintf("%.2f", r.each(r.firestore.Calls)), fmt.Sprintf("%.1f", r.each(r.firestore.Reads)), fmt.Sprintf("%.1f", r.each(r.firestore.Writes)), ratio)
		}
	}
	fmt.Println()
	return ratios
}

// capturer is either design below HTTP.
type capturer interface {
	Capture(ctx context.Context, userID, id string) (checkout.Order, error)
}

func (t *ticket) captureDirectly(ctx context.Context, design capturer) error {
	order, err := design.Capture(ctx, t.userID, t.orderID)
	if t.paid = err == nil && order.Status == checkout.Paid; !t.paid {
		return fmt.Errorf("the order is %s: %w", order.Status, err)
	}
	return nil
}

const (
	runLimit      = time.Minute
	collapseLimit = 6 * time.Second
)

func (d design) run(ctx context.Context, firebase *emulator.Firebase, l load, throughHTTP bool) (r result) {
	w := newWorld(ctx, firebase)
	defer w.close(ctx)
	// One unmeasured order for each buyer opens the connections. The locked designs wait too long to notice them.
	opening := l.buyers
	if d.locked || d.collapses {
		opening = 0
	}
	tickets := w.sale(ctx, l.code, opening+d.orders)
	var transport http.RoundTripper
	if !throughHTTP {
		transport = w.answersFor(ctx, tickets)
	}
	direct, urls := make([]capturer, d.instances), make([]string, d.instances)
	for i := range d.instances {
		till := w.instance(ctx, transport)
		if d.textbook {
			baseline := w.textbook(ctx, till, d.locked)
			direct[i], urls[i] = baseline, w.serve(baseline.handler())
		} else {
			direct[i], urls[i] = till.Checkout, w.serve(till.Handler())
		}
	}
	limit := runLimit
	if d.collapses {
		limit = collapseLimit
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, wave := range [][]ticket{tickets[:opening], tickets[opening:]} {
		r = w.measure(func() result {
			return drive(bounded, l.buyers, len(wave), func(ctx context.Context, buyer, i int) error {
				if throughHTTP {
					return wave[i].capture(ctx, urls[buyer%d.instances])
				}
				return wave[i].captureDirectly(ctx, direct[buyer%d.instances])
			})
		})
		if r.errors > 0 && !d.textbook {
			must(fmt.Errorf("%d of Till's captures failed", r.errors))
		}
	}
	if d.collapses {
		time.Sleep(3 * time.Second) // Abandoned commits wait up to 2 s for their locks, and may still land.
	}
	w.checkBooks(ctx, l.code, tickets, !d.textbook)
	return r
}

// answersFor has PayPal approve and capture each order beforehand.
func (w *world) answersFor(ctx context.Context, tickets []ticket) *readyAnswers {
	answers := &readyAnswers{}
	client := w.instance(ctx, answers).Checkout.PayPal
	inParallel(len(tickets), 64, func(i int) {
		_, err := client.GetOrder(ctx, tickets[i].orderID)
		must(err)
		_, err = client.CaptureOrder(ctx, tickets[i].orderID, tickets[i].orderID)
		must(err)
	})
	return answers
}
