package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each calls work for every match, so many at a time that their changes share commits. One failure
// does not stop the rest. It gives the number that succeeded and the first error.
func (c Collection[T]) Each(ctx context.Context, s *Store, q Query, atOnce int, work func(T) error) (succeeded int, first error) {
	var mu sync.Mutex
	count := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			succeeded++
		} else if first == nil {
			first = err
		}
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for item, err := range c.All(ctx, s, q) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			count(err)
			continue
		}
		group.Go(func() error {
			count(work(item))
			return nil
		})
	}
	_ = group.Wait()
	return succeeded, first
}

// EachDue is Each over the matches whose "due" field has passed or, with all set, is there at all.
func (c Collection[T]) EachDue(ctx context.Context, s *Store, where map[string]any, all bool, atOnce int, work func(T) error) (succeeded int, err error) {
	q := Query{Where: where, OrderBy: "due", Spread: true}
	if !all {
		q.Until = s.Now().Add(time.Microsecond)
	} else if q.At, err = s.ReadTime(ctx); err != nil { // Without a snapshot, postponed work would come round again.
		return 0, err
	}
	return c.Each(ctx, s, q, atOnce, work)
}
