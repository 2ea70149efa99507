// Package reconcile proves the books. It compares orders with PayPal's records and book with book,
// mends what has one right answer, keeps the rest as findings, and tells for each order whether
// everyone who took part has confirmed it.
//
// It must catch Till's own faults, so it reads the other packages' records but works every figure
// out again. Only repairs call the checkout. run.go lists the stages of a run.
package reconcile

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/store"
)

// DefaultDeadline leaves room for PayPal's delay and the next daily run.
const DefaultDeadline = 48 * time.Hour

const (
	pageSize = 250
	// atOnce bounds the reads, and the calls to PayPal, that a stage has under way.
	atOnce = 16
	// busy is the number of uses or buyers past which only a full run reads a coupon's or a referrer's whole history.
	busy = 100
)

// Participant is one of the app's own services, which must confirm each order.
type Participant struct{ Name, URL string }

// Service is one instance's reconciliation.
type Service struct {
	Store    *store.Store
	Checkout *checkout.Service
	// Zone is where days begin and end.
	Zone         *time.Location
	Participants []Participant
	// Deadline is how long an order may stay unproven after it last moved.
	Deadline time.Duration
	// Grace is how long a run waits for a fresh move at PayPal to reach the books.
	Grace time.Duration
}

// marks is how far the recurring work has got, across all instances.
type marks struct {
	// Since is where the next run of what has changed begins.
	Since      time.Time `firestore:"since,omitempty"`
	FirstSweep time.Time `firestore:"first_sweep,omitempty"`
	// Day is the date of the latest daily run.
	Day string `firestore:"day,omitempty"`
	// Asked and Overdue are how far the two passes over moved orders have come.
	Asked   time.Time `firestore:"asked,omitempty"`
	Overdue time.Time `firestore:"overdue,omitempty"`
}

var allMarks = store.NewCollection[marks]("reconcile_marks")

const marksID = "marks"

func (s *Service) marks(ctx context.Context) (marks, error) {
	m, _, err := allMarks.Read(ctx, s.Store, marksID)
	return m, err
}

func editMarks(tx *store.Tx, edit func(*marks)) {
	m, _ := allMarks.Get(tx, marksID)
	edit(&m)
	allMarks.Put(tx, marksID, m)
}

func (s *Service) mark(ctx context.Context, edit func(*marks)) error {
	return store.Do(ctx, s.Store, []store.Key{allMarks.Key(marksID)}, func(tx *store.Tx) error {
		editMarks(tx, edit)
		return nil
	})
}

// inParallel gives the result of work for each item, in the items' order, or the first error.
func inParallel[T, R any](ctx context.Context, items []T, work func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = work(ctx, item)
			}
			return err
		})
	}
	return results, group.Wait()
}

// scan passes each match to visit, and stops at the first error.
func scan[T any](ctx context.Context, s *store.Store, c store.Collection[T], q store.Query, visit func(T)) error {
	for item, err := range c.All(ctx, s, q) {
		if err != nil {
			return err
		}
		visit(item)
	}
	return nil
}

// scanAnyOf gives the matches of a query for many values, in few calls.
func scanAnyOf[T any](ctx context.Context, s *store.Store, c store.Collection[T], values []string, query func(store.AnyOf) store.Query) ([]T, error) {
	chunks := slices.Collect(slices.Chunk(slices.Compact(slices.Sorted(slices.Values(values))), store.MaxAnyOf))
	found, err := inParallel(ctx, chunks, func(ctx context.Context, chunk []string) (items []T, err error) {
		err = scan(ctx, s, c, query(chunk), func(item T) { items = append(items, item) })
		return items, err
	})
	return slices.Concat(found...), err
}

// readAt fetches documents by ID from a snapshot. Those that do not exist are left out.
func readAt[T any](ctx context.Context, s *store.Store, c store.Collection[T], at time.Time, ids []string) (map[string]T, error) {
	return store.ViewAt(ctx, s, at, keysOf(c, ids), func(tx *store.Tx) (map[string]T, error) {
		values := make(map[string]T, len(ids))
		for _, id := range ids {
			if value, found := c.Peek(tx, id); found {
				values[id] = value
			}
		}
		return values, nil
	})
}

func keysOf[T any](c store.Collection[T], ids []string) []store.Key { return mapped(ids, c.Key) }

func mapped[T, R any](items []T, view func(T) R) []R {
	views := make([]R, len(items))
	for i, item := range items {
		views[i] = view(item)
	}
	return views
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
