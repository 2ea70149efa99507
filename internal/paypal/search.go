package paypal

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/till/till/internal/money"
)

// widestWindow is PayPal's 31 days, counting the second at which a window ends.
const widestWindow = 31*24*time.Hour - time.Second

// TransactionKind groups PayPal's event codes by what they mean for an order.
type TransactionKind string

// The kinds of row in an account's history.
const (
	Sale      TransactionKind = "sale"     // its ID is the capture's
	RefundRow TransactionKind = "refund"   // its ReferenceID is the capture's ID
	Reversal  TransactionKind = "reversal" // or a chargeback; its ReferenceID is the capture's ID
	Other     TransactionKind = "other"    // holds, fees, conversions, withdrawals and purchases
)

// Transaction is a row of the account's history, which may belong to another shop. IDs are not unique.
type Transaction struct {
	ID, ReferenceID, InvoiceID string
	// Status is S (success), P (pending), D (denied) or V (reversed since).
	Status   string
	Kind     TransactionKind
	Currency money.Currency
	// Amount and Fee are negative when money left the account. One that does not fit the currency's
	// decimals is zero, so that another shop's row cannot stop a search.
	Amount, Fee money.Amount
	At          time.Time
}

// Search passes each transaction in [from, to) to each, holding one page at a time. PayPal's records
// lag by hours: what is absent from knownUntil on may still have happened.
func (c *Client) Search(ctx context.Context, from, to time.Time, each func(Transaction) error) (knownUntil time.Time, err error) {
	knownUntil = from
	for width := widestWindow; knownUntil.Before(to); {
		window := window{knownUntil, earlier(knownUntil.Truncate(time.Second).Add(width), to)}
		first, err := c.searchPage(ctx, window, 1)
		switch {
		case tooMany(err) && window.length() > time.Second:
			width = max((window.length() / 2).Truncate(time.Second), time.Second)
			continue
		case tooRecent(err):
			return knownUntil, nil
		case err != nil:
			return knownUntil, err
		}
		if err := c.readWindow(ctx, window, first, each); err != nil {
			return knownUntil, err
		}
		if knownUntil = first.reach(window); knownUntil.Before(window.to) {
			break
		}
		// PayPal refuses more than 20 pages, so widen only when twice as many would fit with room to spare.
		if first.Pages < 8 {
			width = min(2*width, widestWindow)
		}
	}
	return knownUntil, nil
}

func tooMany(err error) bool { return asError(err).Name == "RESULTSET_TOO_LARGE" }

func tooRecent(err error) bool {
	refusal := asError(err)
	return refusal.Name == "INVALID_REQUEST" && strings.Contains(refusal.message, "not available")
}

// window includes its start but not its end.
type window struct{ from, to time.Time }

func (w window) length() time.Duration { return w.to.Sub(w.from) }

func (w window) holds(t time.Time) bool { return !t.Before(w.from) && t.Before(w.to) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// searchPage asks for the whole seconds that cover the window. PayPal includes both ends.
func (c *Client) searchPage(ctx context.Context, w window, number int) (page searchPage, err error) {
	query := url.Values{
		"start_date": {w.from.UTC().Format(time.RFC3339)},
		"end_date":   {w.to.Add(time.Second - 1).UTC().Format(time.RFC3339)},
		"fields":     {"transaction_info"},
		"page_size":  {"500"},
		"page":       {strconv.Itoa(number)},
	}
	_, err = c.call(ctx, request{operation: "search", path: "/v1/reporting/transactions?" + query.Encode()}, &page)
	return page, err
}

func (c *Client) readWindow(ctx context.Context, w window, page searchPage, each func(Transaction) error) (err error) {
	for number := 1; ; number++ {
		for _, row := range page.Rows {
			transaction := row.Info.transaction()
			if transaction.At.IsZero() {
				return fmt.Errorf("PayPal search: transaction %q has no readable date", transaction.ID)
			}
			if !w.holds(transaction.At) {
				continue
			}
			if err := each(transaction); err != nil {
				return err
			}
		}
		if number >= page.Pages || len(page.Rows) == 0 {
			return nil
		}
		if page, err = c.searchPage(ctx, w, number+1); err != nil {
			return err
		}
	}
}

type searchPage struct {
	Rows []struct {
		Info wireTransaction `json:"transaction_info"`
	} `json:"transaction_details"`
	Pages     int      `json:"total_pages"`
	End       wireTime `json:"end_date"`
	Refreshed wireTime `json:"last_refreshed_datetime"`
}

// reach is how far into the window PayPal vouches for its records.
func (p searchPage) reach(w window) time.Time {
	reach := w.to
	for _, limit := range []time.Time{p.End.Time, p.Refreshed.Time} {
		if !limit.IsZero() {
			reach = earlier(reach, limit)
		}
	}
	if reach.Before(w.from) {
		return w.from
	}
	return reach
}

type wireTransaction struct {
	ID          string    `json:"transaction_id"`
	ReferenceID string    `json:"paypal_reference_id"`
	InvoiceID   string    `json:"invoice_id"`
	EventCode   string    `json:"transaction_event_code"`
	Status      string    `json:"transaction_status"`
	Amount      wireMoney `json:"transaction_amount"`
	Fee         wireMoney `json:"fee_amount"`
	At          wireTime  `json:"transaction_initiation_date"`
}

func (w wireTransaction) transaction() Transaction {
	currency := money.Currency(w.Amount.Currency)
	amount := w.Amount.in(currency)
	return Transaction{
		ID: w.ID, ReferenceID: w.ReferenceID, InvoiceID: w.InvoiceID, Status: w.Status,
		Kind: kindOf(w.EventCode, amount), Currency: currency, Amount: amount, Fee: w.Fee.in(currency), At: w.At.Time,
	}
}

func kindOf(eventCode string, amount money.Amount) TransactionKind {
	switch {
	case strings.HasPrefix(eventCode, "T00") && amount >= 0: // The account's own purchases share these codes.
		return Sale
	case eventCode == "T1107":
		return RefundRow
	case eventCode == "T1106" || eventCode == "T1201":
		return Reversal
	default:
		return Other
	}
}
