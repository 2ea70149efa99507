package paypal

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/till/till/internal/money"
)

// disputeHistory is how far back PayPal lists disputes, less an hour for clocks that differ.
const disputeHistory = 180*24*time.Hour - time.Hour

// Dispute is a buyer's complaint or chargeback.
type Dispute struct {
	ID, Status, Outcome string
	CaptureIDs          []string
	Currency            money.Currency
	// Amount is what was refunded if PayPal says so, and otherwise what was disputed.
	Amount    money.Amount
	UpdatedAt time.Time
	DebugID   string
}

// Resolved reports whether the dispute is closed.
func (d Dispute) Resolved() bool { return d.Status == "RESOLVED" }

// Lost reports whether the merchant's money went back to the buyer. RESOLVED_WITH_PAYOUT is no
// loss, because there PayPal's own protection pays.
func (d Dispute) Lost() bool {
	return d.Resolved() && (d.Outcome == "RESOLVED_BUYER_FAVOUR" || d.Outcome == "ACCEPTED")
}

// GetDispute reads a dispute.
func (c *Client) GetDispute(ctx context.Context, id string) (Dispute, error) {
	if !validName(id) {
		return Dispute{}, errInvalidID
	}
	return fetch[wireDispute](ctx, c, request{operation: "get_dispute", path: disputesPath + "/" + id})
}

// DisputesUpdatedSince lists the IDs of disputes that changed after since, at most 180 days back.
func (c *Client) DisputesUpdatedSince(ctx context.Context, since time.Time) ([]string, error) {
	query := url.Values{"page_size": {"50"}}
	if time.Since(since) < disputeHistory {
		query.Set("update_time_after", since.UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	var ids []string
	listed, visited := map[string]bool{}, map[string]bool{}
	for {
		var page struct {
			Items []wireDispute `json:"items"`
			Links links         `json:"links"`
		}
		if _, err := c.call(ctx, request{operation: "list_disputes", path: disputesPath + "?" + query.Encode()}, &page); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			if !listed[item.ID] {
				ids, listed[item.ID] = append(ids, item.ID), true
			}
		}
		if page.Links.href("next") == "" {
			return ids, nil
		}
		token := nextPageToken(page.Links)
		if token == "" || visited[token] {
			return nil, errors.New("PayPal list_disputes: the link to the next page leads nowhere new")
		}
		visited[token] = true
		query.Set("next_page_token", token)
	}
}

func nextPageToken(page links) string {
	next, err := url.Parse(page.href("next"))
	if err != nil {
		return ""
	}
	// Tokens are base64, so a bare plus sign in one is not a space.
	query, _ := url.ParseQuery(strings.ReplaceAll(next.RawQuery, "+", "%2B"))
	return query.Get("next_page_token")
}

type wireDispute struct {
	ID      string    `json:"dispute_id"`
	Status  string    `json:"status"`
	Amount  wireMoney `json:"dispute_amount"`
	Outcome struct {
		Code     string    `json:"outcome_code"`
		Refunded wireMoney `json:"amount_refunded"`
	} `json:"dispute_outcome"`
	Transactions disputedTransactions `json:"disputed_transactions"`
	UpdatedAt    wireTime             `json:"update_time"`
}

type disputedTransactions []struct {
	CaptureID string `json:"seller_transaction_id"`
	InvoiceID string `json:"invoice_number"`
}

func (w wireDispute) read(debugID string) (dispute Dispute, err error) {
	if !validName(w.ID) || w.Status == "" {
		return dispute, errIncomplete
	}
	dispute = Dispute{ID: w.ID, Status: w.Status, Outcome: w.Outcome.Code, UpdatedAt: w.UpdatedAt.Time, DebugID: debugID}
	for _, transaction := range w.Transactions {
		if ValidID(transaction.CaptureID) {
			dispute.CaptureIDs = append(dispute.CaptureIDs, transaction.CaptureID)
		}
	}
	dispute.Currency, dispute.Amount, err = cmp.Or(w.Outcome.Refunded, w.Amount).read()
	return dispute, err
}
