package credits

import (
	"context"
	"errors"

	"github.com/till/till/internal/store"
)

// DeleteAccount writes off the balance, releases the holds and removes the user's free text. The
// account itself stays, to refuse new work and to book late chargebacks. It can be run again.
func (s Service) DeleteAccount(ctx context.Context, userID string) error {
	err := store.Do(ctx, s.Store, []store.Key{Accounts.Key(userID)}, func(tx *store.Tx) error {
		account := AccountOf(tx, userID)
		account.Deleted = true
		if account.Save(tx).Balance != 0 {
			Post(tx, NewEntry(store.Digest("deletion", userID), userID, WriteOff, -account.Balance, WriteOffs))
		}
		return nil
	})
	if err != nil {
		return err
	}
	theirs := store.Query{Where: map[string]any{"user_id": userID}}
	_, holdsErr := Holds.Each(ctx, s.Store, theirs, atOnce, func(seen Hold) error {
		if seen.Status != HoldOpen && seen.Reference == "" && seen.Description == "" {
			return nil
		}
		_, err := s.changeHold(ctx, userID, seen.ID, func(tx *store.Tx, hold Hold) (Hold, error) {
			hold.Reference, hold.Description = "", ""
			return Holds.Put(tx, hold.ID, hold).close(tx, HoldReleased), nil
		})
		return err
	})
	_, journalErr := Journal.Each(ctx, s.Store, theirs, atOnce, func(entry Entry) error {
		if entry.Reference == "" && entry.Description == "" {
			return nil
		}
		return store.Do(ctx, s.Store, []store.Key{Journal.Key(entry.ID)}, func(tx *store.Tx) error {
			Journal.Put(tx, entry.ID, entry.Noted(Note{}))
			return nil
		})
	})
	return errors.Join(holdsErr, journalErr)
}
