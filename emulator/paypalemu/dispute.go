package paypalemu

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

const (
	disputesPath      = "/v1/customer/disputes"
	millisecondLayout = "2006-01-02T15:04:05.000Z"
)

type dispute struct {
	id            string
	capture       *capture
	amount        int64
	status        string
	stage         string
	outcome       string
	lost          int64
	transactionID string
	created       time.Time
	updated       time.Time
}

// OpenDispute makes the buyer dispute a payment. An empty amount disputes all of it.
func (s *Server) OpenDispute(orderID, amount string) (disputeID string, err error) {
	err = s.withPayment(orderID, func(c *capture) error {
		minor, err := c.upTo(amount, c.order.total)
		if err != nil {
			return err
		}
		now := s.Now()
		d := &dispute{
			id: "PP-D-" + s.name("CASE")[5:], capture: c, amount: minor,
			status: "WAITING_FOR_SELLER_RESPONSE", stage: "INQUIRY", created: now, updated: now,
		}
		c.disputes = append(c.disputes, d)
		s.disputes[d.id] = d
		s.disputeList = append(s.disputeList, d)
		s.announceDispute(eventDisputeCreated, d)
		disputeID = d.id
		return nil
	})
	return disputeID, err
}

// EscalateDispute puts an open dispute under PayPal's review.
func (s *Server) EscalateDispute(disputeID string) error {
	return s.updateDispute(disputeID, eventDisputeUpdated, func(d *dispute) {
		d.status, d.stage = "UNDER_REVIEW", "CHARGEBACK"
	})
}

// ResolveDispute ends a dispute. A buyer who wins gets the disputed amount, as far as refunds and
// earlier disputes have left it. Call [Server.Reverse] too for a chargeback that is reported both ways.
func (s *Server) ResolveDispute(disputeID string, buyerWins bool) error {
	return s.updateDispute(disputeID, eventDisputeResolved, func(d *dispute) {
		d.status, d.outcome = "RESOLVED", "RESOLVED_SELLER_FAVOUR"
		if !buyerWins {
			return
		}
		c := d.capture
		before := c.outflow()
		d.outcome, d.lost = "RESOLVED_BUYER_FAVOUR", min(d.amount, before.unrefunded(c)-before.lost)
		if id := s.name("REVERSAL"); s.bookChargeback(id, codeChargeback, c, before) {
			d.transactionID, c.updated = id, d.updated
		}
	})
}

func (s *Server) updateDispute(id, eventType string, change func(*dispute)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.disputes[id]
	if d == nil {
		return fmt.Errorf("dispute %q: %w", id, ErrNotFound)
	}
	if d.outcome != "" {
		return fmt.Errorf("dispute %s is already resolved", id)
	}
	d.updated = s.Now()
	change(d)
	s.announceDispute(eventType, d)
	return nil
}

func (s *Server) getDispute(c *call) (reply, error) {
	d := s.disputes[c.id]
	if d == nil {
		return reply{}, notFound()
	}
	return reply{http.StatusOK, s.disputeJSON(d)}, nil
}

type disputePage struct {
	Items []disputeJSON `json:"items,omitempty"`
	Links []link        `json:"links"`
}

func (s *Server) listDisputes(c *call) (reply, error) {
	q := query{Values: c.URL.Query()}
	size, from := q.number("page_size", 10, 1, 50), q.number("next_page_token", 0, 0, math.MaxInt)
	opened, after, before := q.time("start_time"), q.time("update_time_after"), q.time("update_time_before")
	if q.err != nil {
		return reply{}, q.err
	}
	candidates := s.disputeList
	if id := q.Get("disputed_transaction_id"); id != "" {
		candidates = cmp.Or(s.captures[id], &capture{}).disputes
	}
	page := disputePage{Links: []link{s.link("self", http.MethodGet, c.URL.RequestURI())}}
	for i := from; i < len(candidates); i++ {
		d := candidates[i]
		if d.created.Before(opened) || d.updated.Before(after) || !before.IsZero() && d.updated.After(before) {
			continue
		}
		if len(page.Items) == size {
			q.Set("next_page_token", strconv.Itoa(i))
			page.Links = append(page.Links, s.link("next", http.MethodGet, disputesPath+"?"+q.Encode()))
			break
		}
		// The list has summaries only, so a client must read each dispute for its payment and outcome.
		summary := s.disputeJSON(d)
		summary.Transactions, summary.Outcome = nil, outcomeJSON{}
		page.Items = append(page.Items, summary)
	}
	return reply{http.StatusOK, page}, nil
}

type disputeJSON struct {
	ID           string         `json:"dispute_id"`
	CreateTime   string         `json:"create_time"`
	UpdateTime   string         `json:"update_time"`
	Transactions []disputedJSON `json:"disputed_transactions,omitempty"`
	Reason       string         `json:"reason"`
	Status       string         `json:"status"`
	Amount       money          `json:"dispute_amount"`
	Outcome      outcomeJSON    `json:"dispute_outcome,omitzero"`
	Stage        string         `json:"dispute_life_cycle_stage"`
	Channel      string         `json:"dispute_channel"`
	Links        []link         `json:"links"`
}

type disputedJSON struct {
	CaptureID  string `json:"seller_transaction_id"`
	CreateTime string `json:"create_time"`
	Gross      money  `json:"gross_amount"`
	InvoiceID  string `json:"invoice_number,omitempty"`
	CustomID   string `json:"custom,omitempty"`
	Seller     payee  `json:"seller"`
}

type outcomeJSON struct {
	Code     string `json:"outcome_code"`
	Refunded money  `json:"amount_refunded,omitzero"`
}

func (s *Server) disputeJSON(d *dispute) disputeJSON {
	o := d.capture.order
	out := disputeJSON{
		ID: d.id, CreateTime: d.created.Format(millisecondLayout), UpdateTime: d.updated.Format(millisecondLayout),
		Transactions: []disputedJSON{{
			CaptureID: d.capture.id, CreateTime: d.capture.created.Format(millisecondLayout), Gross: o.unit.Amount.money,
			InvoiceID: o.unit.InvoiceID, CustomID: o.unit.CustomID, Seller: payee{MerchantID: o.unit.Payee.MerchantID},
		}},
		Reason: "MERCHANDISE_OR_SERVICE_NOT_RECEIVED", Status: d.status, Amount: o.money(d.amount),
		Outcome: outcomeJSON{Code: d.outcome}, Stage: d.stage, Channel: "INTERNAL",
		Links: []link{s.link("self", http.MethodGet, disputesPath+"/"+d.id)},
	}
	// Zero is said too: a reader that finds no amount must take the whole dispute as lost.
	if d.outcome == "RESOLVED_BUYER_FAVOUR" {
		out.Outcome.Refunded = o.money(d.lost)
	}
	return out
}
