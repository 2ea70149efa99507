package credits

import (
	"context"
	"strconv"
	"time"

	"github.com/till/till/internal/money"
	"github.com/till/till/internal/store"
)

// Kind is why an entry was posted.
type Kind string

// The kinds of entry.
const (
	Purchase       Kind = "purchase"
	TakeBack       Kind = "take_back"
	Reward         Kind = "referral_reward"
	RewardTakeBack Kind = "referral_take_back"
	Spend          Kind = "spend"
	Grant          Kind = "grant"
	GrantReversal  Kind = "grant_reversal"
	Adjustment     Kind = "adjustment"
	Opening        Kind = "opening"
	WriteOff       Kind = "write_off"
)

// The shop's books, which stand opposite users' accounts. Their totals are sums over the journal,
// not documents, so that no sale contends for them.
const (
	Sales       = "sales"
	Bonuses     = "bonuses"
	Referrals   = "referrals"
	Returns     = "returns"
	Usage       = "usage"
	Grants      = "grants"
	Adjustments = "adjustments"
	Openings    = "openings"
	WriteOffs   = "write_offs"
)

// Entry moves credits between one user and the shop's books. Credits and Against sum to zero. Its
// ID derives from its cause, so no cause can post twice.
type Entry struct {
	ID      string            `firestore:"id"`
	UserID  string            `firestore:"user_id"`
	Kind    Kind              `firestore:"kind"`
	Credits Amount            `firestore:"credits"`
	Against map[string]Amount `firestore:"against"`

	// Seq counts the user's entries from 1, and Balance is theirs after this one.
	Seq     int64     `firestore:"seq"`
	Balance Amount    `firestore:"balance"`
	At      time.Time `firestore:"at"`

	OrderID string       `firestore:"order_id,omitempty"`
	Audit   *RewardAudit `firestore:"audit,omitempty"`
	By      string       `firestore:"by,omitempty"`
	// Reference and Description are free text, the only part of an entry that is ever removed.
	Reference   string `firestore:"reference,omitempty"`
	Description string `firestore:"description,omitempty"`
}

// RewardAudit shows how a referral reward, or its take-back, was worked out.
type RewardAudit struct {
	Year         int    `firestore:"year"`
	VolumeBefore int64  `firestore:"volume_before"`
	VolumeAfter  int64  `firestore:"volume_after"`
	Flat         Amount `firestore:"flat"`
	Tiered       Amount `firestore:"tiered"`
	Rates        []Rate `firestore:"rates,omitempty"`
}

// Rate is a percentage and the part of the volume that it applied to.
type Rate struct {
	Volume  int64         `firestore:"volume"`
	Percent money.Percent `firestore:"percent"`
}

// Journal is append-only.
var Journal = store.NewCollection[Entry]("journal")

// Note is the app's own words for something, echoed in the ledger.
type Note struct{ Reference, Description string }

// NewEntry moves credits to the user from one book or, if negative, the other way.
func NewEntry(id, userID string, kind Kind, credits Amount, book string) Entry {
	return Entry{ID: id, UserID: userID, Kind: kind, Credits: credits, Against: map[string]Amount{book: -credits}}
}

// Noted is the entry with the app's words on it.
func (e Entry) Noted(note Note) Entry {
	e.Reference, e.Description = note.Reference, note.Description
	return e
}

// Post is the only way in which a balance changes. Whatever reaches a deleted account, such as a
// late chargeback, is booked and then written off.
func Post(tx *store.Tx, entry Entry) Account {
	account := AccountOf(tx, entry.UserID)
	account.Balance += entry.Credits
	account.Entries++
	entry.Seq, entry.Balance, entry.At = account.Entries, account.Balance, tx.Now
	if account.Deleted {
		entry = entry.Noted(Note{})
	}
	Journal.Add(tx, entry.ID, entry)
	account.Save(tx)
	if account.Deleted && account.Balance != 0 {
		return Post(tx, NewEntry(entry.ID+":write_off", entry.UserID, WriteOff, -account.Balance, WriteOffs))
	}
	return account
}

// Ledger lists a user's entries, newest first. Its cursor is an entry's number, because the store's own
// would show a referrer the ID of a buyer's order.
func (s Service) Ledger(ctx context.Context, userID, cursor string, limit int) (store.Page[Entry], error) {
	q := store.Query{Where: map[string]any{"user_id": userID}, OrderBy: "seq", Descending: true}
	if cursor != "" {
		before, err := strconv.ParseInt(cursor, 10, 64)
		if err != nil || before < 1 {
			return store.Page[Entry]{}, store.ErrCursor
		}
		q.Until = before
	}
	page, err := Journal.Page(ctx, s.Store, q, "", limit)
	if err == nil && page.Next != "" {
		page.Next = strconv.FormatInt(page.Items[limit-1].Seq, 10)
	}
	return page, err
}
