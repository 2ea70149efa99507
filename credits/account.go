// Package credits owns accounts and the journal, and everything that moves credits without a
// payment: spends, holds, grants and adjustments.
package credits

import (
	"context"
	"net/http"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

var (
	// ErrInsufficient refuses a spend or a hold as a whole.
	ErrInsufficient = fault.New(http.StatusPaymentRequired, "insufficient_credits", "There are not enough credits for this.")
	// ErrDeleted refuses anything new for a deleted user.
	ErrDeleted = fault.Conflict("account_deleted", "This account has been deleted.")
)

// Amount is a number of credits.
type Amount int64

// MaxAmount bounds one movement, so that no sum of them comes near overflow.
const MaxAmount Amount = 1_000_000_000

func (a Amount) checkFrom(least Amount) error {
	if a < least || a > MaxAmount {
		return fault.ErrInvalid.Saying("credits: it must be from %d to %d", least, MaxAmount)
	}
	return nil
}

// Account is one user's standing. Apps may listen to it: Balance and Held are part of the contract.
type Account struct {
	UserID string `firestore:"user_id"`
	// Balance is the sum of the user's entries. It includes what is held, and is negative in debt.
	Balance Amount `firestore:"balance"`
	Held    Amount `firestore:"held"`
	Entries int64  `firestore:"entries"`

	HasPaid bool `firestore:"has_paid,omitempty"`
	// Payers are the hashes of the PayPal payers that the user has paid with.
	Payers     []string `firestore:"payers,omitempty"`
	ReferredBy string   `firestore:"referred_by,omitempty"`
	// FirstOrder is the order that holds the claim to be the user's first purchase.
	FirstOrder string `firestore:"first_order,omitempty"`
	Deleted    bool   `firestore:"deleted,omitempty"`
}

// Accounts are keyed by user ID.
var Accounts = store.NewCollection[Account]("accounts")

// Available is what a spend or a hold may take.
func (a Account) Available() Amount { return a.Balance - a.Held }

// Debt is what the next purchase pays off first.
func (a Account) Debt() Amount { return max(0, -a.Balance) }

// AccountOf gives the user's account, which is empty until something happens to it.
func AccountOf(tx *store.Tx, userID string) Account {
	account, _ := Accounts.Get(tx, userID)
	account.UserID = userID
	return account
}

// Save stores the account.
func (a Account) Save(tx *store.Tx) Account { return Accounts.Put(tx, a.UserID, a) }

func (a Account) canTake(amount Amount) error {
	switch {
	case a.Deleted:
		return ErrDeleted
	case amount > 0 && amount > a.Available():
		return ErrInsufficient.Saying("This needs %d credits, and %d are available.", amount, max(0, a.Available()))
	default:
		return nil
	}
}

// Service runs the changes that the app's backend and the operator ask for.
type Service struct{ Store *store.Store }

// Account reads a user's account.
func (s Service) Account(ctx context.Context, userID string) (Account, error) {
	return store.View(ctx, s.Store, []store.Key{Accounts.Key(userID)}, func(tx *store.Tx) (Account, error) {
		return AccountOf(tx, userID), nil
	})
}
