package checkout

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
)

const (
	// firstLook gives the buyer's own request time to finish before the sweep joins in.
	firstLook = time.Minute
	// PayPal keeps an unpaid order for at least shortestLife, and by default for at most longestLife.
	shortestLife = 3 * time.Hour
	longestLife  = 12 * time.Hour
	// lastLook is the most to which an account's limit can be raised.
	lastLook = 72 * time.Hour
	// sweptAtOnce bounds the sweep's calls to PayPal.
	sweptAtOnce = 32
)

// Swept counts the work of one pass.
type Swept struct {
	Orders int `json:"orders" doc:"Orders that were compared with PayPal."`
	Tasks  int `json:"tasks" doc:"Refunds, PayPal events and outgoing webhooks that were tried."`
	Holds  int `json:"holds" doc:"Holds that expired."`
}

// Sweep makes one pass over the work that is due or, with all set, over all that is unfinished.
// Any number of instances may sweep at once. What fails stays due, and blocks nothing else.
func (s *Service) Sweep(ctx context.Context, all bool) (Swept, error) {
	var swept Swept
	var ordersErr, tasksErr, holdsErr error
	var parts sync.WaitGroup
	parts.Go(func() {
		swept.Orders, ordersErr = Orders.EachDue(ctx, s.Store, nil, all, sweptAtOnce, func(order Order) error { return s.sweepOrder(ctx, order) })
	})
	parts.Go(func() { swept.Tasks, tasksErr = s.Queue.RunDue(ctx, all) })
	parts.Go(func() { swept.Holds, holdsErr = credits.Service{Store: s.Store}.ExpireHolds(ctx) })
	parts.Wait()
	return swept, errors.Join(ordersErr, tasksErr, holdsErr)
}

func (s *Service) sweepOrder(ctx context.Context, seen Order) error {
	// Setting the next look first keeps other instances from asking PayPal the same thing.
	next := seen.nextLook(s.Store.Now())
	order, err := s.change(ctx, seen.ID, nil, func(_ *store.Tx, order *Order) (bool, error) {
		if !order.Due.Equal(seen.Due) {
			return false, nil
		}
		order.Due = next
		return true, nil
	})
	if err != nil || !order.Due.Equal(next) {
		return err
	}
	if order, err = s.Refresh(ctx, order, BySweep); err != nil || order.Verdict != "" || s.Store.Now().Sub(order.CreatedAt) < lastLook {
		return err
	}
	_, err = s.change(ctx, order.ID, nil, func(tx *store.Tx, order *Order) (bool, error) {
		if order.Status == Capturing || order.Payment != nil && order.Payment.Status == Waiting {
			return false, nil
		}
		if order.Open() {
			order.close(tx, Expired, ErrExpired, cause{by: BySweep})
		}
		order.Due = time.Time{}
		return true, nil
	})
	return err
}

// nextLook comes ever more rarely, but often enough that an approval is captured before it lapses.
func (o Order) nextLook(now time.Time) time.Time {
	age := now.Sub(o.CreatedAt)
	switch {
	case o.Status == Capturing:
		return now.Add(min(max(age/4, firstLook), 10*time.Minute))
	case o.Status == Pending, o.Open() && age < longestLife, age >= lastLook:
		return now.Add(min(max(age, 2*firstLook), time.Hour))
	default:
		return now.Add(min(max(age, 2*firstLook), lastLook-age))
	}
}

// outlived reports whether PayPal's 404 can be believed. Wrong credentials give the same answer,
// so an order that may have been charged waits longer.
func (o Order) outlived(now time.Time) bool {
	age := now.Sub(o.CreatedAt)
	return o.Status == Created && age >= shortestLife || o.Status == Capturing && age >= longestLife
}

func (s *Service) expire(ctx context.Context, seen Order, why cause) (Order, error) {
	return s.change(ctx, seen.ID, nil, func(tx *store.Tx, order *Order) (bool, error) {
		if !order.outlived(tx.Now) {
			return false, nil
		}
		order.close(tx, Expired, ErrExpired, why)
		return true, nil
	})
}
