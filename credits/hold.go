package credits

import (
	"context"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/store"
)

// The refusals of holds.
var (
	ErrHoldUnknown  = fault.NotFound("hold_unknown", "This user has no such hold.")
	ErrHoldClosed   = fault.Conflict("hold_closed", "This hold has been settled or released already.")
	ErrHoldExpired  = fault.Conflict("hold_expired", "This hold has expired, and its credits are available again.")
	ErrHoldExceeded = fault.Invalid("hold_exceeded", "A hold cannot be settled for more than it holds.")
)

// HoldStatus is where a hold stands. Only an open one holds credits.
type HoldStatus string

// The statuses of a hold.
const (
	HoldOpen     HoldStatus = "open"
	HoldSettled  HoldStatus = "settled"
	HoldReleased HoldStatus = "released"
	HoldExpired  HoldStatus = "expired"
)

// Hold reserves credits for a slow job. It posts an entry only when it is settled.
type Hold struct {
	ID          string     `firestore:"id"`
	UserID      string     `firestore:"user_id"`
	Status      HoldStatus `firestore:"status"`
	Credits     Amount     `firestore:"credits"`
	Spent       Amount     `firestore:"spent,omitempty"`
	ExpiresAt   time.Time  `firestore:"expires_at"`
	Due         time.Time  `firestore:"due,omitempty"`
	Reference   string     `firestore:"reference,omitempty"`
	Description string     `firestore:"description,omitempty"`
}

// Holds are keyed by their ID.
var Holds = store.NewCollection[Hold]("holds")

// HoldState is a hold and the account that it belongs to, as of one moment.
type HoldState struct {
	Hold    Hold
	Account Account
}

// Hold reserves credits until they are settled or released, or the lifetime is over.
func (s Service) Hold(ctx context.Context, request idempotency.Request, userID string, credits Amount, lifetime time.Duration, note Note) (HoldState, error) {
	if err := credits.checkFrom(1); err != nil {
		return HoldState{}, err
	}
	keys := []store.Key{request.Key(), Accounts.Key(userID), Holds.Key(request.ID)}
	return store.Run(ctx, s.Store, keys, func(tx *store.Tx) (HoldState, error) {
		id, err := idempotency.Once(tx, request, func() (string, error) {
			account := AccountOf(tx, userID)
			if err := account.canTake(credits); err != nil {
				return "", err
			}
			account.Held += credits
			account.Save(tx)
			end := tx.Now.Add(lifetime)
			return Holds.Put(tx, request.ID, Hold{
				ID: request.ID, UserID: userID, Status: HoldOpen, Credits: credits, ExpiresAt: end, Due: end,
				Reference: note.Reference, Description: note.Description,
			}).ID, nil
		})
		if err != nil {
			return HoldState{}, err
		}
		hold, _ := Holds.Get(tx, id)
		return HoldState{hold, AccountOf(tx, userID)}, nil
	})
}

// Settle spends up to what the hold holds, all of it if credits is nil, and frees the rest. The
// credits were set aside for this, so it goes through even if a refund has emptied the account since.
func (s Service) Settle(ctx context.Context, userID, id string, credits *Amount) (HoldState, error) {
	state, err := s.changeHold(ctx, userID, id, func(tx *store.Tx, hold Hold) (Hold, error) {
		spent := hold.Credits
		if credits != nil {
			spent = *credits
		}
		switch {
		case hold.Status == HoldSettled && hold.Spent == spent:
			return hold, nil
		case hold.Status == HoldExpired || hold.Status == HoldOpen && !tx.Now.Before(hold.ExpiresAt):
			return hold.close(tx, HoldExpired), nil // A refusal here would undo the closing.
		case hold.Status != HoldOpen:
			return hold, ErrHoldClosed
		case spent < 0:
			return hold, spent.checkFrom(0)
		case spent > hold.Credits:
			return hold, ErrHoldExceeded.Saying("This hold holds %d credits, so it cannot be settled for %d.", hold.Credits, spent)
		case AccountOf(tx, userID).Deleted:
			return hold, ErrDeleted
		case spent > 0:
			Post(tx, NewEntry(hold.ID, userID, Spend, -spent, Usage).Noted(Note{hold.Reference, hold.Description}))
		}
		hold.Spent = spent
		return hold.close(tx, HoldSettled), nil
	})
	if err == nil && state.Hold.Status == HoldExpired {
		return state, ErrHoldExpired
	}
	return state, err
}

// Release frees a hold without spending it.
func (s Service) Release(ctx context.Context, userID, id string) (HoldState, error) {
	return s.changeHold(ctx, userID, id, func(tx *store.Tx, hold Hold) (Hold, error) {
		if hold.Status == HoldSettled {
			return hold, ErrHoldClosed
		}
		return hold.close(tx, HoldReleased), nil
	})
}

// ExpireHolds frees the holds whose time is over, and counts them.
func (s Service) ExpireHolds(ctx context.Context) (int, error) {
	return Holds.EachDue(ctx, s.Store, nil, false, atOnce, func(due Hold) error {
		_, err := s.changeHold(ctx, due.UserID, due.ID, func(tx *store.Tx, hold Hold) (Hold, error) {
			return hold.close(tx, HoldExpired), nil
		})
		return err
	})
}

// atOnce is how many changes of a bulk job wait together, and so share commits.
const atOnce = 256

func (s Service) changeHold(ctx context.Context, userID, id string, apply func(*store.Tx, Hold) (Hold, error)) (HoldState, error) {
	return store.Run(ctx, s.Store, []store.Key{Holds.Key(id), Accounts.Key(userID)}, func(tx *store.Tx) (HoldState, error) {
		hold, found := Holds.Get(tx, id)
		if !found || hold.UserID != userID {
			return HoldState{}, ErrHoldUnknown
		}
		hold, err := apply(tx, hold)
		return HoldState{hold, AccountOf(tx, userID)}, err
	})
}

// close ends a hold if it is open.
func (h Hold) close(tx *store.Tx, status HoldStatus) Hold {
	if h.Status != HoldOpen {
		return h
	}
	account := AccountOf(tx, h.UserID)
	account.Held -= h.Credits
	account.Save(tx)
	h.Status, h.Due = status, time.Time{}
	return Holds.Put(tx, h.ID, h)
}
