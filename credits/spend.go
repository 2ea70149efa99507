package credits

import (
	"context"

	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/store"
)

// Receipt is the outcome of a spend, a grant or an adjustment. A repeat gets the same one.
type Receipt struct {
	Balance Amount `json:"balance" doc:"The balance just after this request took effect."`
	Credits Amount `json:"credits" doc:"The credits that this request moved."`
	Charged int    `json:"charged" doc:"Items billed now. A spend without items counts as one."`
	Skipped int    `json:"skipped" doc:"Items that had been billed before."`
}

// Item is something that a user pays for at most once. Its ID may not hold U+FFFD, into which the
// decoder turns every half of a surrogate pair: different IDs would become one.
type Item struct {
	ID      string `json:"id" minLength:"1" maxLength:"255" pattern:"^[^\uFFFD]*$" patternDescription:"whole Unicode text"`
	Credits Amount `json:"credits" minimum:"0" maximum:"1000000000"`
}

// billedItem is kept for good: forgetting it would bill the item again.
type billedItem struct {
	Entry string `firestore:"entry"`
}

var billedItems = store.NewCollection[billedItem]("billed_items")

// Spend takes credits, never more than are available.
func (s Service) Spend(ctx context.Context, request idempotency.Request, userID string, credits Amount, note Note) (Receipt, error) {
	if err := credits.checkFrom(1); err != nil {
		return Receipt{}, err
	}
	return once(ctx, s, request, userID, nil, func(tx *store.Tx) (Receipt, error) {
		return Receipt{Charged: 1}.debit(tx, NewEntry(request.ID, userID, Spend, -credits, Usage).Noted(note))
	})
}

// SpendOnItems bills the items that the user has never been billed for in this scope: all of them or,
// if the balance cannot cover them, none.
func (s Service) SpendOnItems(ctx context.Context, request idempotency.Request, userID, scope string, items []Item, note Note) (Receipt, error) {
	ids, keys := make([]string, len(items)), make([]store.Key, len(items))
	for i, item := range items {
		if err := item.Credits.checkFrom(0); err != nil {
			return Receipt{}, err
		}
		ids[i] = store.Digest(userID, scope, item.ID)
		keys[i] = billedItems.Key(ids[i])
	}
	return once(ctx, s, request, userID, keys, func(tx *store.Tx) (Receipt, error) {
		var receipt Receipt
		var due Amount
		for i, item := range items {
			// A billed item stays billed, so seeing one needs no guard.
			if _, billed := billedItems.Peek(tx, ids[i]); billed {
				receipt.Skipped++
				continue
			}
			billedItems.Put(tx, ids[i], billedItem{request.ID})
			receipt.Charged++
			due += item.Credits
		}
		return receipt.debit(tx, NewEntry(request.ID, userID, Spend, -due, Usage).Noted(note))
	})
}

func (r Receipt) debit(tx *store.Tx, entry Entry) (Receipt, error) {
	account := AccountOf(tx, entry.UserID)
	if err := account.canTake(-entry.Credits); err != nil {
		return Receipt{}, err
	}
	if entry.Credits != 0 {
		account = Post(tx, entry)
	}
	r.Balance, r.Credits = account.Balance, -entry.Credits
	return r, nil
}

func once[R any](ctx context.Context, s Service, request idempotency.Request, userID string, keys []store.Key, work func(*store.Tx) (R, error)) (R, error) {
	return store.Run(ctx, s.Store, append(keys, request.Key(), Accounts.Key(userID)), func(tx *store.Tx) (R, error) {
		return idempotency.Once(tx, request, func() (R, error) { return work(tx) })
	})
}
