package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

var userLayout = sheet.Layout{
	Required: []string{"user_id", "balance"},
	Optional: []string{"has_paid", "payer_id", "referred_by", "used_coupons"},
}

// These keep all that one customer needs within one commit.
const (
	maxPayers      = 5
	maxUsedCoupons = 50
)

// ImportUsers brings an existing shop's customers over, each with one opening entry.
func (s Service) ImportUsers(ctx context.Context, file io.Reader, opts Options) (Report, error) {
	return s.importFile(ctx, file, format{layout: userLayout, ofUsers: true, plan: func(row *sheet.Row) step {
		c := readCustomer(row)
		return step{subject: c.userID, keys: c.keys(), apply: c.open}
	}}, opts)
}

// customer is one user's standing before Till.
type customer struct {
	userID, referredBy string
	balance            credits.Amount
	hasPaid            bool
	payers             []string
	// tallies count each used coupon against the account, and against each of its payers.
	tallies []coupons.Tally
}

func readCustomer(row *sheet.Row) customer {
	c := customer{userID: row.Cell("user_id"), referredBy: row.Cell("referred_by")}
	row.Note("user_id", checkUserID(c.userID))
	row.Note("balance", c.readBalance(row.Cell("balance")))
	row.Note("payer_id", c.readPayers(row.Cell("payer_id")))
	row.Note("has_paid", c.readHasPaid(row.Cell("has_paid")))
	row.Note("referred_by", c.readReferrer())
	row.Note("used_coupons", c.readUsedCoupons(row.Cell("used_coupons")))
	return c
}

func checkUserID(id string) error {
	if id == "" || len(id) > 128 || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("%.40q is not a Firebase user ID, which is one line of 1 to 128 bytes", id)
	}
	if sheet.StandsForNothing(id) {
		return fmt.Errorf("%q stands for no user: give an ID or, where none is needed, leave the cell empty", id)
	}
	return sheet.Intact(id)
}

func (c *customer) readBalance(text string) error {
	if text == "" {
		return errors.New("the balance is missing: write 0 for none")
	}
	balance, err := sheet.Whole(text, -int64(credits.MaxAmount), int64(credits.MaxAmount))
	c.balance = credits.Amount(balance)
	return err
}

var payerID = regexp.MustCompile(`^[A-Z0-9]{13}$`)

func (c *customer) readPayers(text string) error {
	ids := sheet.List(strings.ToUpper(text))
	if len(ids) > maxPayers {
		return fmt.Errorf("a customer may have at most %d payers", maxPayers)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if !payerID.MatchString(id) {
			return cmp.Or(sheet.Intact(text), fmt.Errorf("%.80q is not a PayPal payer ID, which has 13 letters and digits", text))
		}
		c.payers = append(c.payers, checkout.PayerHash(id))
	}
	return nil
}

// readHasPaid takes silence as yes, so that old customers cannot claim what is meant for new ones.
func (c *customer) readHasPaid(text string) (err error) {
	if c.hasPaid, err = sheet.YesNo(cmp.Or(text, "yes")); err == nil && !c.hasPaid && len(c.payers) > 0 {
		return errors.New("a customer with a payer_id has paid: change one of the two")
	}
	return err
}

var thousands, numeric = regexp.MustCompile(`^\d{3}$`), regexp.MustCompile(`^\d+$`)

func (c *customer) readReferrer() error {
	if c.referredBy == "" || sheet.StandsForNothing(c.referredBy) {
		c.referredBy = ""
		return nil
	}
	if thousands.MatchString(c.referredBy) && !numeric.MatchString(c.userID) {
		return fmt.Errorf("%s may be the end of a balance with a comma in it: write that without one or, for a referrer, write REF-%[1]s", c.referredBy)
	}
	if referrer, isCode := referral.ParseCode(c.referredBy); isCode {
		c.referredBy = referrer
	}
	if c.referredBy == c.userID {
		return errors.New("nobody can have referred themselves")
	}
	return checkUserID(c.referredBy)
}

func (c *customer) readUsedCoupons(text string) error {
	words := sheet.List(text)
	if len(words) > maxUsedCoupons {
		return fmt.Errorf("a customer may have at most %d", maxUsedCoupons)
	}
	for _, word := range words {
		code, err := coupons.ParseCode(word)
		if err != nil {
			return cmp.Or(sheet.Intact(text), fmt.Errorf("%.40q: %w", word, err))
		}
		c.tallies = append(c.tallies, coupons.Tally{Code: code, UserID: c.userID})
		for _, payer := range c.payers {
			c.tallies = append(c.tallies, coupons.Tally{Code: code, Payer: payer})
		}
	}
	return nil
}

func (c customer) entryID() string { return store.Digest("opening", c.userID) }

func (c customer) keys() []store.Key {
	keys := []store.Key{credits.Accounts.Key(c.userID), credits.Journal.Key(c.entryID())}
	for _, payer := range c.payers {
		keys = append(keys, checkout.Payers.Key(payer))
	}
	for _, tally := range c.tallies {
		keys = append(keys, coupons.Tallies.Key(tally.ID()), coupons.Coupons.Key(tally.Code).PeekOnly())
	}
	return keys
}

// open writes everything about a customer in one commit, so the opening entry stands for all of it.
func (c customer) open(tx *store.Tx) (effect, []sheet.Fault) {
	account, _ := credits.Accounts.Peek(tx, c.userID)
	if entry, imported := credits.Journal.Peek(tx, c.entryID()); imported {
		return unchanged, c.compare(tx, entry, account)
	}
	if faults := c.obstacle(tx, account); faults != nil {
		return unchanged, faults
	}
	account = credits.Post(tx, credits.NewEntry(c.entryID(), c.userID, credits.Opening, c.balance, credits.Openings))
	account.ReferredBy = cmp.Or(account.ReferredBy, c.referredBy)
	account.Save(tx)
	if c.hasPaid {
		checkout.MarkPaid(tx, c.userID, "")
	}
	for _, payer := range c.payers {
		checkout.MarkPaid(tx, c.userID, payer)
	}
	for _, tally := range c.tallies {
		stored, _ := coupons.Tallies.Get(tx, tally.ID())
		tally.Uses, tally.ImportedUses = stored.Uses+1, stored.ImportedUses+1
		coupons.Tallies.Put(tx, tally.ID(), tally)
	}
	return created, nil
}

func (c customer) obstacle(tx *store.Tx, account credits.Account) []sheet.Fault {
	if account.Deleted {
		return faultIn("user_id", "%q has been deleted from Till: remove the row", c.userID)
	}
	if c.referredBy != "" && account.ReferredBy != "" && account.ReferredBy != c.referredBy {
		return faultIn("referred_by", "Till has %q as referred by %q", c.userID, account.ReferredBy)
	}
	for _, tally := range c.tallies {
		if _, found := coupons.Coupons.Peek(tx, tally.Code); !found {
			return faultIn("used_coupons", "there is no coupon %s: import the coupons first, or leave this one out", tally.Code)
		}
	}
	return nil
}

// compare refuses a row that says more, or something else, than the one that was imported.
func (c customer) compare(tx *store.Tx, opening credits.Entry, account credits.Account) []sheet.Fault {
	const once = "%q was imported already, without this value, and a customer is imported only once"
	switch {
	case opening.Credits != c.balance:
		return faultIn("balance", "%q was imported with a balance of %d: correct it with an adjustment", c.userID, opening.Credits)
	case account.Deleted:
		return nil
	case c.hasPaid && !account.HasPaid:
		return faultIn("has_paid", once, c.userID)
	case slices.ContainsFunc(c.payers, func(payer string) bool { return !slices.Contains(account.Payers, payer) }):
		return faultIn("payer_id", once, c.userID)
	case c.referredBy != "" && c.referredBy != account.ReferredBy:
		return faultIn("referred_by", once, c.userID)
	}
	listed := map[string]int64{}
	for _, tally := range c.tallies {
		listed[tally.ID()]++
		if stored, _ := coupons.Tallies.Peek(tx, tally.ID()); stored.ImportedUses < listed[tally.ID()] {
			return faultIn("used_coupons", once, c.userID)
		}
	}
	return nil
}
