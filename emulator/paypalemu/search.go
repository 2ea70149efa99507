package paypalemu

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"sort"
	"strings"
	"time"
)

const (
	codeSale       = "T0006"
	codeReversal   = "T1106"
	codeRefund     = "T1107"
	codeChargeback = "T1201"

	maxSearchSpan      = 31 * 24 * time.Hour
	defaultSearchLimit = 10_000
)

// transaction is one row of the merchant's statement.
type transaction struct {
	id      string
	code    string
	capture *capture
	refund  *refund
	amount  int64
	at      time.Time
}

// book keeps the statement in time order, so that a search reads only its own window.
func (s *Server) book(t transaction) {
	if t.capture.order.paysMerchant() {
		t.at = t.at.Truncate(time.Second)
		s.statement = slices.Insert(s.statement, s.firstAfter(t.at), t)
	}
}

func (s *Server) firstAfter(at time.Time) int {
	return sort.Search(len(s.statement), func(i int) bool { return s.statement[i].at.After(at) })
}

// state is the row's status letter and when it last changed.
func (t *transaction) state() (letter string, updated time.Time) {
	status, updated := statusCompleted, t.at
	switch t.code {
	case codeSale:
		status, updated = t.capture.status, t.capture.updated
		if out := t.capture.outflow(); out.refunded+out.chargedBack() == t.amount {
			return "V", updated
		}
	case codeRefund:
		status, updated = t.refund.status, t.refund.updated
	}
	switch status {
	case statusCompleted:
		return "S", updated
	case statusPending:
		return "P", updated
	default:
		return "D", updated
	}
}

type searchRequest struct {
	start, end       time.Time
	page, size       int
	id, code, letter string
	withDenied       bool
	withPayer        bool
}

func (s *Server) readSearch(c *call) (searchRequest, error) {
	q := query{Values: c.URL.Query()}
	r := searchRequest{
		start: q.time("start_date"), end: q.time("end_date"),
		page: q.number("page", 1, 1, math.MaxInt32), size: q.number("page_size", 100, 1, 500),
		id: q.Get("transaction_id"), code: q.Get("transaction_type"), letter: q.Get("transaction_status"),
		withDenied: q.Get("balance_affecting_records_only") == "N",
		withPayer:  q.Get("fields") == "all" || strings.Contains(q.Get("fields"), "payer_info"),
	}
	switch {
	case q.err != nil:
		return r, q.err
	case r.start.IsZero():
		return r, missing("start_date")
	case r.end.IsZero():
		return r, missing("end_date")
	case r.end.Before(r.start):
		return r, invalid("INVALID_PARAMETER_VALUE", "end_date").saying("The end date is before the start date.")
	case r.end.Sub(r.start) > maxSearchSpan:
		return r, invalid("INVALID_PARAMETER_VALUE", "end_date").saying("Date range is greater than 31 days")
	case r.start.Before(s.Now().AddDate(-3, 0, 0)):
		return r, invalid("INVALID_PARAMETER_VALUE", "start_date").saying("The start date is more than three years ago.")
	}
	return r, nil
}

func (r *searchRequest) matches(t *transaction) bool {
	letter, _ := t.state()
	return (letter != "D" || r.withDenied) &&
		cmp.Or(r.id, t.id) == t.id && cmp.Or(r.code, t.code) == t.code && cmp.Or(r.letter, letter) == letter
}

func (s *Server) search(c *call) (reply, error) {
	r, err := s.readSearch(c)
	if err != nil {
		return reply{}, err
	}
	refreshed := s.Now().Add(-s.quirks.SearchDelay)
	if r.start.After(refreshed) {
		return reply{}, &problem{status: http.StatusNotFound, Name: "INVALID_REQUEST", Message: "Data for the given start date is not available."}
	}
	if r.end.After(refreshed) {
		r.end = refreshed
	}
	out := searchJSON{
		Rows: []rowJSON{}, Account: MerchantID, Page: r.page,
		Start: s.searchTime(r.start), End: s.searchTime(r.end), Refreshed: s.searchTime(refreshed),
		Links: []link{s.link("self", http.MethodGet, c.URL.RequestURI())},
	}
	window := s.statement[s.firstAfter(r.start.Add(-time.Nanosecond)):s.firstAfter(r.end)]
	for i := range window {
		if t := &window[i]; r.matches(t) {
			if out.TotalItems/r.size == r.page-1 {
				out.Rows = append(out.Rows, s.rowJSON(t, r.withPayer))
			}
			out.TotalItems++
		}
	}
	if limit := cmp.Or(s.quirks.SearchLimit, defaultSearchLimit); out.TotalItems > limit {
		return reply{}, &problem{
			status: http.StatusBadRequest, Name: "RESULTSET_TOO_LARGE", TotalItems: out.TotalItems, MaximumItems: limit,
			Message: "Result set size is greater than the maximum limit. Change the filter criteria and try again.",
		}
	}
	out.TotalPages = (out.TotalItems + r.size - 1) / r.size
	return reply{http.StatusOK, out}, nil
}

type searchJSON struct {
	Rows       []rowJSON `json:"transaction_details"`
	Account    string    `json:"account_number"`
	Start      string    `json:"start_date"`
	End        string    `json:"end_date"`
	Refreshed  string    `json:"last_refreshed_datetime"`
	Page       int       `json:"page"`
	TotalItems int       `json:"total_items"`
	TotalPages int       `json:"total_pages"`
	Links      []link    `json:"links"`
}

type rowJSON struct {
	Info  rowInfoJSON  `json:"transaction_info"`
	Payer rowPayerJSON `json:"payer_info,omitzero"`
}

type rowInfoJSON struct {
	PayerID       string `json:"paypal_account_id"`
	ID            string `json:"transaction_id"`
	ReferenceID   string `json:"paypal_reference_id,omitempty"`
	ReferenceType string `json:"paypal_reference_id_type,omitempty"`
	Code          string `json:"transaction_event_code"`
	Initiated     string `json:"transaction_initiation_date"`
	Updated       string `json:"transaction_updated_date"`
	Amount        money  `json:"transaction_amount"`
	Fee           money  `json:"fee_amount,omitzero"`
	Status        string `json:"transaction_status"`
	InvoiceID     string `json:"invoice_id,omitempty"`
	CustomID      string `json:"custom_field,omitempty"`
}

type rowPayerJSON struct {
	ID      string `json:"account_id"`
	Country string `json:"country_code"`
}

func (s *Server) rowJSON(t *transaction, withPayer bool) rowJSON {
	o := t.capture.order
	letter, updated := t.state()
	row := rowJSON{Info: rowInfoJSON{
		PayerID: o.approval.PayerID, ID: t.id, Code: t.code, Amount: o.money(t.amount), Status: letter,
		Initiated: s.searchTime(t.at), Updated: s.searchTime(updated),
		InvoiceID: o.unit.InvoiceID, CustomID: o.unit.CustomID,
	}}
	if t.code != codeSale {
		row.Info.ReferenceID, row.Info.ReferenceType = t.capture.id, "TXN"
	} else if t.capture.status == statusCompleted {
		row.Info.Fee = o.money(-feeOn(o.total))
	}
	if r := t.refund; r != nil {
		row.Info.InvoiceID, row.Info.CustomID = cmp.Or(r.InvoiceID, o.unit.InvoiceID), r.CustomID
	}
	if withPayer {
		row.Payer = rowPayerJSON{o.approval.PayerID, o.approval.Country}
	}
	return row
}

func (s *Server) searchTime(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05") + cmp.Or(s.quirks.SearchZone, "Z")
}
