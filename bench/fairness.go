package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/till/till/emulator"
)

type fairnessCommand struct{}

func (fairnessCommand) Run(ctx context.Context, firebase *emulator.Firebase) error {
	bystanders(ctx, firebase, noCode, 1) // Warms up.
	for _, instances := range []int{1, 4} {
		var quiet, sale []time.Duration
		for range 3 {
			quiet = append(quiet, bystanders(ctx, firebase, noCode, instances))
			sale = append(sale, bystanders(ctx, firebase, couponCode, instances))
		}
		slices.Sort(quiet)
		slices.Sort(sale)
		fmt.Printf("Unrelated buyers' p99 on %d instances: %v beside a hot coupon, %v beside no sharing (%.2fx)\n",
			instances, sale[1], quiet[1], float64(sale[1])/float64(quiet[1]))
	}
	manyInstances(ctx, firebase)
	return ctx.Err()
}

// bystanders gives the p99 of 32 buyers without a code, while 128 others buy with the given one.
func bystanders(ctx context.Context, firebase *emulator.Firebase, code string, instances int) time.Duration {
	w := newWorld(ctx, firebase)
	defer w.close(ctx)
	crowd, others := w.sale(ctx, code, 3000), w.sale(ctx, noCode, 3000)
	urls := w.serveMany(ctx, instances)
	crowdGone, leave := context.WithCancel(ctx)
	r := w.measure(func() result {
		var all sync.WaitGroup
		defer all.Wait()
		all.Go(func() {
			defer leave()
			drive(ctx, 128, len(crowd), func(ctx context.Context, buyer, i int) error {
				must(crowd[i].capture(ctx, urls[buyer%instances]))
				return nil
			})
		})
		return drive(crowdGone, 32, len(others), func(_ context.Context, buyer, i int) error {
			must(others[i].capture(ctx, urls[buyer%instances]))
			return nil
		})
	})
	w.checkBooks(ctx, code, crowd, true)
	w.checkBooks(ctx, noCode, others, true)
	return r.percentile(99)
}

func manyInstances(ctx context.Context, firebase *emulator.Firebase) {
	const instances = 16
	w := newWorld(ctx, firebase)
	defer w.close(ctx)
	tickets, urls := w.sale(ctx, couponCode, 4000), w.serveMany(ctx, instances)
	var mu sync.Mutex
	served := make([]int, instances)
	r := w.measure(func() result {
		return drive(ctx, 128, len(tickets), func(ctx context.Context, buyer, i int) error {
			must(tickets[i].capture(ctx, urls[buyer%instances]))
			mu.Lock()
			defer mu.Unlock()
			served[buyer%instances]++
			return nil
		})
	})
	w.checkBooks(ctx, couponCode, tickets, true)
	fmt.Printf("One coupon on %d instances: %.0f orders/s, p99 %v, slowest %v; each instance served from %d to %d orders\n",
		instances, r.rate(), r.percentile(99), r.percentile(100), slices.Min(served), slices.Max(served))
}

func (w *world) serveMany(ctx context.Context, instances int) []string {
	urls := make([]string, instances)
	for i := range urls {
		urls[i] = w.serve(w.instance(ctx, nil).Handler())
	}
	return urls
}
