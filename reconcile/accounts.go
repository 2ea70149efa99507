package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
)

// checkJournal checks the account behind each new entry, and that each entry's order exists.
func (r *run) checkJournal(ctx context.Context) (bool, error) {
	return nextPage(ctx, r, credits.Journal, r.changed("at"), func(at time.Time, entries []credits.Entry) error {
		r.Checked.Entries += len(entries)
		since := r.From
		if r.Full {
			since = time.Time{}
		}
		if err := r.checkAccounts(ctx, at, mapped(entries, func(e credits.Entry) string { return e.UserID }), since); err != nil {
			return err
		}
		ids := slices.DeleteFunc(mapped(entries, func(e credits.Entry) string { return e.OrderID }), func(id string) bool { return id == "" })
		orders, err := readAt(ctx, r.Store, checkout.Orders, at, ids)
		if err != nil {
			return err
		}
		// An order that has never moved is in no index of changes, so its entries must lead to it.
		return r.checkOrderIDs(ctx, at, slices.DeleteFunc(ids, func(id string) bool { return !orders[id].MovedAt.Before(since) && !orders[id].MovedAt.IsZero() }))
	})
}

// checkAllAccounts reaches the accounts that have no entries.
func (r *run) checkAllAccounts(ctx context.Context) (bool, error) {
	if !r.Full {
		return true, nil
	}
	return nextPage(ctx, r, credits.Accounts, store.Query{}, func(at time.Time, accounts []credits.Account) error {
		return r.recheckAccounts(ctx, at, mapped(accounts, func(a credits.Account) string { return a.UserID }))
	})
}

func (r *run) recheckAccounts(ctx context.Context, at time.Time, userIDs []string) error {
	return r.checkAccounts(ctx, at, userIDs, time.Time{})
}

// checkAccounts compares accounts with their holds, and with their entries back to the last before since.
func (r *run) checkAccounts(ctx context.Context, at time.Time, userIDs []string, since time.Time) error {
	userIDs = slices.DeleteFunc(userIDs, func(id string) bool { return r.visited[subject{aboutAccount, id}] })
	accounts, err := readAt(ctx, r.Store, credits.Accounts, at, userIDs)
	if err != nil {
		return err
	}
	open, err := scanAnyOf(ctx, r.Store, credits.Holds, userIDs, func(ids store.AnyOf) store.Query {
		return store.Query{Where: map[string]any{"user_id": ids, "status": string(credits.HoldOpen)}, At: at}
	})
	if err != nil {
		return err
	}
	held := map[string]credits.Amount{}
	for _, hold := range open {
		held[hold.UserID] += hold.Credits
	}
	checked, err := r.checkEach(ctx, aboutAccount, userIDs, func(ctx context.Context, d *differences) error {
		account := accounts[d.subject]
		compare(d, AccountHeld, "The amount held", account.Held, held[d.subject])
		return r.checkLedger(ctx, d, at, account, since)
	})
	r.Checked.Accounts += checked
	return err
}

// checkLedger walks a user's entries from the newest. Each must balance and follow from the one before.
func (r *run) checkLedger(ctx context.Context, d *differences, at time.Time, account credits.Account, since time.Time) error {
	var sum credits.Amount
	var count int64
	var newer, anchor credits.Entry
	for entry, err := range r.ledger(ctx, d.subject, at) {
		if err != nil {
			return err
		}
		checkLink(d, entry, newer)
		if newer = (credits.Entry{}); entry.At.Before(since) {
			anchor = entry
			break
		}
		checkEntry(d, entry)
		sum, count, newer = sum+entry.Credits, count+1, entry
	}
	checkLink(d, credits.Entry{}, newer)
	compare(d, AccountBalance, "The balance", account.Balance, anchor.Balance+sum)
	compare(d, JournalBroken, "The count of entries", account.Entries, anchor.Seq+count)
	return nil
}

func checkLink(d *differences, older, newer credits.Entry) {
	if newer.ID != "" && (newer.Seq != older.Seq+1 || newer.Balance != older.Balance+newer.Credits) {
		d.add(JournalBroken, newer.ID, "Entry %s is number %d and moves %d credits to a balance of %d, but follows number %d with a balance of %d.",
			newer.ID, newer.Seq, newer.Credits, newer.Balance, older.Seq, older.Balance)
	}
}

func checkEntry(d *differences, entry credits.Entry) {
	var against credits.Amount
	for _, amount := range entry.Against {
		against += amount
	}
	if entry.Credits+against != 0 {
		d.add(EntryUnbalanced, entry.ID, "Entry %s moves %d credits for the user and %d in the shop's books.", entry.ID, entry.Credits, against)
	}
}

// ledger yields a user's entries, newest first. Its pages start small, as most walks end soon.
func (s *Service) ledger(ctx context.Context, userID string, at time.Time) func(func(credits.Entry, error) bool) {
	q := store.Query{Where: map[string]any{"user_id": userID}, OrderBy: "seq", Descending: true, At: at}
	return func(yield func(credits.Entry, error) bool) {
		for cursor, limit := "", 8; ; limit = min(4*limit, 2*pageSize) {
			page, err := credits.Journal.Page(ctx, s.Store, q, cursor, limit)
			if err != nil {
				yield(credits.Entry{}, err)
				return
			}
			for _, entry := range page.Items {
				if !yield(entry, nil) {
					return
				}
			}
			if cursor = page.Next; cursor == "" {
				return
			}
		}
	}
}
