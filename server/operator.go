package server

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/queue"
	"github.com/till/till/referral"
)

// AdminOrder is an order as staff see it.
type AdminOrder struct {
	Order
	UserID          string            `json:"user_id"`
	InvoiceID       string            `json:"invoice_id,omitempty"`
	Referrer        string            `json:"referrer,omitempty"`
	Verdict         checkout.Verdict  `json:"verdict,omitempty" enum:"granted,rejected" doc:"A rejected payment gives no credits and is refunded."`
	Payment         *Payment          `json:"payment,omitempty"`
	Refundable      string            `json:"refundable"`
	Returns         []Return          `json:"returns" nullable:"false"`
	CreditsTaken    credits.Amount    `json:"credits_taken_back"`
	CreditsForgiven credits.Amount    `json:"credits_forgiven"`
	Timeline        []checkout.Moment `json:"timeline" nullable:"false"`
}

// Payment is a capture as PayPal reported it.
type Payment struct {
	CaptureID string            `json:"capture_id"`
	Status    checkout.Progress `json:"status" enum:"pending,completed,failed"`
	Currency  string            `json:"currency"`
	Amount    string            `json:"amount"`
	Fee       string            `json:"fee"`
	Country   string            `json:"country,omitempty"`
}

// Return is a refund, a reversal or a dispute.
type Return struct {
	ID     string              `json:"id,omitempty" doc:"PayPal's."`
	Kind   checkout.ReturnKind `json:"kind" enum:"refund,reversal,dispute"`
	Status string              `json:"status" enum:"requested,pending,completed,failed,open,lost,won"`
	Amount string              `json:"amount"`
	At     time.Time           `json:"at"`
	By     checkout.Actor      `json:"by,omitempty"`
}

// NewRefund gives money back.
type NewRefund struct {
	Amount       *string `json:"amount,omitempty" minLength:"1" maxLength:"32" doc:"Default all that is left."`
	ForgiveSpent bool    `json:"forgive_spent,omitempty" doc:"Take back only what the buyer still has, leaving no debt."`
}

// Refund is a refund and its order afterwards.
type Refund struct {
	Return
	Order AdminOrder `json:"order"`
}

func (r Refund) open() bool { return r.Status != string(checkout.Completed) }

// DeadLetter is work that needs an operator.
type DeadLetter struct {
	ID        string         `json:"id"`
	Kind      string         `json:"kind" enum:"paypal_event,refund,webhook"`
	OrderID   string         `json:"order_id,omitempty"`
	Cause     string         `json:"cause"`
	Payload   map[string]any `json:"payload"`
	Attempts  int            `json:"attempts"`
	CreatedAt time.Time      `json:"created_at"`
	DiedAt    time.Time      `json:"died_at,omitzero"`
}

// Replay is how a dead letter's new attempt went.
type Replay struct {
	Outcome string `json:"outcome" enum:"done,retrying,dead"`
	Cause   string `json:"cause,omitempty"`
}

// SweepRequest asks for one pass.
type SweepRequest struct {
	All bool `json:"all,omitempty" doc:"Ignore due times. Holds still last their time."`
}

// Referrer is one referrer's year.
type Referrer struct {
	UserID   string          `json:"user_id"`
	Year     int             `json:"year"`
	Referred int64           `json:"referred"`
	Volume   referral.Volume `json:"volume"`
	Earned   int64           `json:"earned"`
}

type listOrdersInput struct {
	Paged
	UserID  string `query:"user_id" maxLength:"128"`
	Status  string `query:"status" enum:"created,capturing,pending,paid,partially_refunded,refunded,failed,expired"`
	Verdict string `query:"verdict" enum:"granted,rejected"`
}

type refundInput struct {
	OrderPath
	Keyed
	Body *NewRefund
}

type referrersInput struct {
	Paged
	Year int `query:"year" doc:"Default the programme's present year."`
}

type deadLetterPath struct {
	ID string `path:"id" maxLength:"64"`
}

func (s *Server) operatorRoutes() {
	handle(s, endpoint{access: staff, route: "GET /v1/admin/orders", id: "admin-list-orders", summary: "List orders, by at most one filter"},
		func(ctx context.Context, _ caller, in *listOrdersInput) (List[AdminOrder], error) {
			filter := checkout.Filter{UserID: in.UserID, Status: checkout.Status(in.Status), Verdict: checkout.Verdict(in.Verdict)}
			page, err := s.Checkout.List(ctx, filter, in.Cursor, in.Limit)
			return listOf(page, adminOrderView), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/orders/{id}", id: "admin-get-order", summary: "Read an order with its timeline"},
		func(ctx context.Context, _ caller, in *OrderPath) (AdminOrder, error) {
			order, err := s.Checkout.Order(ctx, in.ID)
			return adminOrderView(order), err
		})
	handle(s, endpoint{access: operators, route: "POST /v1/admin/orders/{id}/refunds", id: "refund", summary: "Refund an order in full or in part; needs a key", mayBeOpen: true, neverNull: "amount"}, s.refund)
	handle(s, endpoint{access: staff, route: "GET /v1/admin/referrers", id: "list-referrers", summary: "List a year's referrers, highest earnings first"}, s.topReferrers)
	handle(s, endpoint{access: schedulers, route: "POST /v1/admin/sweep", id: "sweep", summary: "Make one pass over the work that is due"},
		func(ctx context.Context, _ caller, in *struct{ Body *SweepRequest }) (checkout.Swept, error) {
			return s.Sweep(ctx, cmp.Or(in.Body, &SweepRequest{}).All)
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/dead-letters", id: "list-dead-letters", summary: "List the work that needs an operator"},
		func(ctx context.Context, _ caller, in *Paged) (List[DeadLetter], error) {
			page, err := s.Checkout.Queue.DeadLetters(ctx, in.Cursor, in.Limit)
			return listOf(page, deadLetterView), err
		})
	handle(s, endpoint{access: operators, route: "POST /v1/admin/dead-letters/{id}/replay", id: "replay-dead-letter", summary: "Try a dead letter again"}, s.replay)
	handle(s, endpoint{access: operators, route: "POST /v1/admin/dead-letters/{id}/dismiss", id: "dismiss-dead-letter", summary: "Remove a dead letter that no replay can finish"},
		func(ctx context.Context, who caller, in *deadLetterPath) (DeadLetter, error) {
			task, err := s.Checkout.Dismiss(ctx, in.ID, checkout.Actor(who.name))
			return deadLetterView(task), err
		})
}

func adminOrderView(o checkout.Order) AdminOrder {
	format := o.PaidIn().Format
	view := AdminOrder{
		Order: orderView(o), UserID: o.UserID, InvoiceID: o.InvoiceID, Verdict: o.Verdict, Refundable: format(o.Refundable()),
		Returns:      mapped(o.Returns, func(r checkout.Return) Return { return returnView(o, r) }),
		CreditsTaken: o.TakenBack.Buyer, CreditsForgiven: o.TakenBack.Forgiven, Timeline: o.Timeline,
	}
	if o.Terms.Referral != nil {
		view.Referrer = o.Terms.Referral.Referrer
	}
	if p := o.Payment; p != nil {
		view.Payment = &Payment{p.CaptureID, p.Status, string(p.Currency), format(p.Amount), format(p.Fee), p.Country}
	}
	return view
}

func returnView(o checkout.Order, r checkout.Return) Return {
	return Return{r.ID, r.Kind, r.Outcome(), o.PaidIn().Format(r.Amount), r.At, r.By}
}

func (s *Server) refund(ctx context.Context, who caller, in *refundInput) (Refund, error) {
	if in.Key == "" {
		return Refund{}, ErrKeyRequired
	}
	body := cmp.Or(in.Body, &NewRefund{})
	order, refund, err := s.Checkout.Refund(ctx, who.request(in.Key, "refund", in.ID, body), in.ID, checkout.RefundOrder{
		Amount: *cmp.Or(body.Amount, new("")), ForgiveSpent: body.ForgiveSpent, By: checkout.Actor(who.name),
	})
	return Refund{returnView(order, refund), adminOrderView(order)}, err
}

func (s *Server) topReferrers(ctx context.Context, _ caller, in *referrersInput) (List[Referrer], error) {
	year := cmp.Or(in.Year, s.Checkout.Programme.Year(s.Checkout.Store.Now()))
	page, err := referral.Top(ctx, s.Checkout.Store, year, in.Cursor, in.Limit)
	return listOf(page, func(r referral.Standing) Referrer { return Referrer{r.UserID, r.Year, r.Buyers, r.Volume, r.Earned} }), err
}

func deadLetterView(t queue.Task) DeadLetter {
	view := DeadLetter{ID: t.ID, Kind: t.Kind, OrderID: t.OrderID, Cause: t.Cause, Attempts: t.Attempts, CreatedAt: t.CreatedAt, DiedAt: t.DiedAt}
	_ = json.Unmarshal([]byte(t.Payload), &view.Payload)
	return view
}

func (s *Server) replay(ctx context.Context, _ caller, in *deadLetterPath) (Replay, error) {
	switch left, found, err := s.Checkout.Queue.Replay(ctx, in.ID); {
	case !found:
		return Replay{Outcome: "done"}, err
	case left.DiedAt.IsZero():
		return Replay{"retrying", left.Cause}, err
	default:
		return Replay{"dead", left.Cause}, err
	}
}
