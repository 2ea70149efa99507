package credits

import (
	"context"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/store"
)

// The refusals of grants.
var (
	ErrReferenceReused = fault.Conflict("reference_reused", "This reference was already used for a grant of another amount.")
	ErrGrantUnknown    = fault.NotFound("grant_unknown", "This user has no grant with that reference.")
)

// Grant gives credits once per user and reference. A paid one ends first-purchase eligibility.
func (s Service) Grant(ctx context.Context, userID string, credits Amount, paid bool, note Note) (Receipt, error) {
	if err := credits.checkFrom(1); err != nil {
		return Receipt{}, err
	}
	id := grantID(userID, note.Reference)
	return store.Run(ctx, s.Store, []store.Key{Accounts.Key(userID), Journal.Key(id)}, func(tx *store.Tx) (Receipt, error) {
		if earlier, found := Journal.Peek(tx, id); found {
			if earlier.Credits != credits {
				return Receipt{}, ErrReferenceReused.Saying("This reference was already used for a grant of %d credits.", earlier.Credits)
			}
			return Receipt{Balance: earlier.Balance, Credits: credits}, nil
		}
		account := AccountOf(tx, userID)
		if account.Deleted {
			return Receipt{}, ErrDeleted
		}
		account.HasPaid = account.HasPaid || paid
		account.Save(tx)
		return Receipt{Balance: Post(tx, NewEntry(id, userID, Grant, credits, Grants).Noted(note)).Balance, Credits: credits}, nil
	})
}

// ReverseGrant takes a grant back once, into debt if need be. Its reference stays used.
func (s Service) ReverseGrant(ctx context.Context, userID string, note Note) (Receipt, error) {
	id := grantID(userID, note.Reference)
	reversalID := id + ":reversal"
	return store.Run(ctx, s.Store, []store.Key{Accounts.Key(userID), Journal.Key(id), Journal.Key(reversalID)}, func(tx *store.Tx) (Receipt, error) {
		grant, found := Journal.Peek(tx, id)
		if !found {
			return Receipt{}, ErrGrantUnknown
		}
		if _, reversed := Journal.Peek(tx, reversalID); !reversed {
			Post(tx, NewEntry(reversalID, userID, GrantReversal, -grant.Credits, Grants).Noted(note))
		}
		reversal, _ := Journal.Peek(tx, reversalID)
		return Receipt{Balance: reversal.Balance, Credits: grant.Credits}, nil
	})
}

func grantID(userID, reference string) string { return store.Digest("grant", userID, reference) }

// Adjust is an operator's correction, up or down, with its reason and its author.
func (s Service) Adjust(ctx context.Context, request idempotency.Request, userID string, credits Amount, reason, by string) (Receipt, error) {
	if err := credits.checkFrom(-MaxAmount); err != nil {
		return Receipt{}, err
	}
	return once(ctx, s, request, userID, nil, func(tx *store.Tx) (Receipt, error) {
		if AccountOf(tx, userID).Deleted {
			return Receipt{}, ErrDeleted
		}
		entry := NewEntry(request.ID, userID, Adjustment, credits, Adjustments).Noted(Note{Description: reason})
		entry.By = by
		return Receipt{Balance: Post(tx, entry).Balance, Credits: credits}, nil
	})
}
