package figures

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/store"
)

const (
	// lag is well over the time between a change's reading of the clock and its commit, plus the
	// skew between instances' clocks. So no order can appear behind the bookmark.
	lag = 2 * time.Minute
	// batch is how many orders are counted at once, sharing commits, before the bookmark moves.
	batch = 200
	// newest is how many orders CountNewest looks at.
	newest = 20
)

// bookmark says that every order that last moved before Until is counted.
type bookmark struct {
	Until time.Time `firestore:"until"`
}

var bookmarks = store.NewCollection[bookmark]("figures_bookmark")

const bookmarkID = "orders"

// Count counts the orders that moved since the last pass, up to two minutes ago or, with all set,
// up to now. A pass that is cut short keeps what it did. An idle one costs two reads.
func (s Service) Count(ctx context.Context, all bool) error {
	q, err := s.uncounted(ctx)
	if err != nil {
		return err
	}
	safe := s.Store.Now().Add(-lag)
	if !all {
		q.Until = safe
	}
	var unreadable error
	var orders []checkout.Order
	for order, err := range checkout.Orders.All(ctx, s.Store, q) {
		if errors.Is(err, store.ErrUnreadable) { // One damaged order must not stop the figures for good.
			unreadable = cmp.Or(unreadable, err)
			continue
		} else if err != nil {
			return err
		}
		if len(orders) == batch {
			if err := s.countUpTo(ctx, orders, earlier(order.MovedAt, safe)); err != nil {
				return err
			}
			orders = nil
		}
		orders = append(orders, order)
	}
	if len(orders) == 0 {
		return unreadable
	}
	return errors.Join(s.countUpTo(ctx, orders, safe), unreadable)
}

// CountNewest counts the few orders that moved last, so that a quiet shop's figures are up to the second.
func (s Service) CountNewest(ctx context.Context) error {
	q, err := s.uncounted(ctx)
	if err != nil {
		return err
	}
	q.Descending = true
	page, err := checkout.Orders.Page(ctx, s.Store, q, "", newest)
	if err != nil {
		return err
	}
	return s.countAll(ctx, page.Items)
}

func (s Service) uncounted(ctx context.Context) (store.Query, error) {
	mark, _, err := bookmarks.Read(ctx, s.Store, bookmarkID)
	return store.Query{OrderBy: "moved_at", Spread: true, From: mark.Until}, err
}

func (s Service) countAll(ctx context.Context, orders []checkout.Order) error {
	var group errgroup.Group
	for _, order := range orders {
		group.Go(func() error { return s.count(ctx, order) })
	}
	return group.Wait()
}

// countUpTo counts the orders, which are all that moved before until, and moves the bookmark there.
func (s Service) countUpTo(ctx context.Context, orders []checkout.Order, until time.Time) error {
	if err := s.countAll(ctx, orders); err != nil {
		return err
	}
	return store.Do(ctx, s.Store, []store.Key{bookmarks.Key(bookmarkID)}, func(tx *store.Tx) error {
		if mark, _ := bookmarks.Get(tx, bookmarkID); until.After(mark.Until) {
			bookmarks.Put(tx, bookmarkID, bookmark{until})
		}
		return nil
	})
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
