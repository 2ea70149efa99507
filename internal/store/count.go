package store

import (
	"context"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
)

// Count gives the number of matches at q.At, which must be set, for one read in a thousand.
func (c Collection[T]) Count(ctx context.Context, s *Store, q Query) (int64, error) {
	query := q.ordered(s.matching(c.kind, q), nil)
	return fetch(ctx, func(ctx context.Context) (count int64, err error) {
		// An aggregation ignores a read time unless a transaction carries it.
		err = s.client.RunTransaction(ctx, func(ctx context.Context, tx *firestore.Transaction) error {
			result, err := query.NewAggregationQuery().WithCount("count").Transaction(tx).Get(ctx)
			value, _ := result["count"].(*firestorepb.Value)
			count = value.GetIntegerValue()
			return err
		}, firestore.ReadOnly, firestore.TransactionReadTime(q.At.Truncate(time.Microsecond)))
		return count, err
	})
}
