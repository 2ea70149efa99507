package checkout

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// The refusals of an order's ID.
var (
	ErrOrderUnknown = fault.NotFound("order_unknown", "There is no such order.")
	ErrMalformedID  = fault.Invalid("order_id_malformed", "This is not an order ID.")
)

// Status is where an order stands.
type Status string

// The statuses of an order.
const (
	Created           Status = "created"
	Capturing         Status = "capturing"
	Pending           Status = "pending"
	Paid              Status = "paid"
	PartiallyRefunded Status = "partially_refunded"
	Refunded          Status = "refunded"
	Failed            Status = "failed"
	Expired           Status = "expired"
)

// Verdict is what settlement made of a payment. It is given once and never changes.
type Verdict string

// The verdicts.
const (
	Granted  Verdict = "granted"
	Rejected Verdict = "rejected"
)

// Actor is who caused a step. An operator's is their own name.
type Actor string

// The actors that are not operators.
const (
	ByBuyer     Actor = "buyer"
	ByWebhook   Actor = "webhook"
	BySweep     Actor = "sweep"
	ByReconcile Actor = "reconcile"
	ByApp       Actor = "app"
)

// Order is one purchase, from its quote to the last refund.
type Order struct {
	ID          string    `firestore:"id"`
	UserID      string    `firestore:"user_id"`
	Status      Status    `firestore:"status"`
	Terms       Terms     `firestore:"terms"`
	InvoiceID   string    `firestore:"invoice_id,omitempty"`
	ApproveURL  string    `firestore:"approve_url,omitempty"`
	Reference   string    `firestore:"reference,omitempty"`
	Description string    `firestore:"description,omitempty"`
	CreatedAt   time.Time `firestore:"created_at"`
	// Due is when the sweep looks next. It is gone once PayPal can have nothing more to say.
	Due time.Time `firestore:"due,omitempty"`

	// Attempt counts PayPal's definite refusals, and so names the latest capture request.
	Attempt int `firestore:"attempt,omitempty"`
	// Declined keeps everyone but the buyer from trying again.
	Declined bool   `firestore:"declined,omitempty"`
	Claim    *Claim `firestore:"claim,omitempty"`
	// CouponUsed is the coupon's code for as long as the order counts as one of its uses.
	CouponUsed string `firestore:"coupon_used,omitempty"`

	Payment   *Payment  `firestore:"payment,omitempty"`
	Verdict   Verdict   `firestore:"verdict,omitempty"`
	SettledAt time.Time `firestore:"settled_at,omitempty"`
	// Failure is the error code for which the order failed or its payment was rejected.
	Failure string  `firestore:"failure,omitempty"`
	Reward  *Reward `firestore:"reward,omitempty"`

	Returns   []Return  `firestore:"returns,omitempty"`
	TakenBack TakenBack `firestore:"taken_back,omitempty"`
	// MovedAt is when money or a claim last moved, so that reconciliation can find what changed.
	MovedAt  time.Time `firestore:"moved_at,omitempty"`
	Timeline []Moment  `firestore:"timeline"`
}

// Orders are keyed by PayPal's order ID, or for free orders by one that PayPal cannot produce.
var Orders = store.NewCollection[Order]("orders")

// Payment is a capture as PayPal's API reported it.
type Payment struct {
	CaptureID string         `firestore:"capture_id"`
	Status    Progress       `firestore:"status"`
	Currency  money.Currency `firestore:"currency"`
	Amount    money.Amount   `firestore:"amount"`
	Fee       money.Amount   `firestore:"fee,omitempty"`
	Payee     string         `firestore:"payee,omitempty"`
	Payer     string         `firestore:"payer,omitempty"`
	Country   string         `firestore:"country,omitempty"`
	// At is PayPal's time for the capture.
	At time.Time `firestore:"at"`
}

// Progress is how far money has got, in either direction.
type Progress string

// The steps of progress. A dispute is Waiting while open, Completed if lost and Denied if won.
const (
	Requested Progress = "requested"
	Waiting   Progress = "pending"
	Completed Progress = "completed"
	Denied    Progress = "failed"
)

// Reward is what the order added to its referrer's year when it was paid.
type Reward struct {
	Year  int            `firestore:"year"`
	Share referral.Share `firestore:"share"`
}

// Moment is one line of an order's timeline.
type Moment struct {
	At      time.Time `firestore:"at" json:"at"`
	What    string    `firestore:"what" json:"what"`
	By      Actor     `firestore:"by" json:"by"`
	DebugID string    `firestore:"debug_id,omitempty" json:"debug_id,omitempty" doc:"PayPal's support asks for this."`
}

// cause is who is behind a step, and the PayPal reply that it rests on.
type cause struct {
	by      Actor
	debugID string
}

// maxTimeline keeps a buyer who retries without end from outgrowing the document.
const maxTimeline = 100

func (o *Order) note(tx *store.Tx, what string, why cause) {
	if len(o.Timeline) >= maxTimeline {
		o.Timeline = slices.Delete(o.Timeline, maxTimeline/2, maxTimeline/2+1)
	}
	o.Timeline = append(o.Timeline, Moment{tx.Now, what, why.by, why.debugID})
}

// Open reports whether the order can still become credits.
func (o Order) Open() bool {
	return o.Status == Created || o.Status == Capturing || o.Status == Pending
}

const freePrefix = "free-"

var freeID = regexp.MustCompile(`^` + freePrefix + `[0-9a-f]{32}$`)

// Order reads any order.
func (s *Service) Order(ctx context.Context, id string) (Order, error) {
	if !paypal.ValidID(id) && !freeID.MatchString(id) {
		return Order{}, ErrMalformedID
	}
	order, found, err := Orders.Read(ctx, s.Store, id)
	if err == nil && !found {
		return order, ErrOrderUnknown
	}
	return order, err
}

// OrderOf reads a buyer's own order. Another buyer's looks like none at all.
func (s *Service) OrderOf(ctx context.Context, userID, id string) (Order, error) {
	order, err := s.Order(ctx, id)
	if err == nil && order.UserID != userID {
		return Order{}, ErrOrderUnknown
	}
	return order, err
}

// Filter narrows a list of orders by at most one of its fields.
type Filter struct {
	UserID  string
	Status  Status
	Verdict Verdict
	// Coupon selects the orders that count as its uses.
	Coupon string
}

// List gives orders newest first.
func (s *Service) List(ctx context.Context, filter Filter, cursor string, limit int) (store.Page[Order], error) {
	q := store.Query{Where: map[string]any{}, OrderBy: "created_at", Descending: true, Spread: filter.UserID == ""}
	for field, value := range map[string]string{
		"user_id": filter.UserID, "status": string(filter.Status), "verdict": string(filter.Verdict), "coupon_used": filter.Coupon,
	} {
		if value != "" {
			q.Where[field] = value
		}
	}
	if len(q.Where) > 1 {
		return store.Page[Order]{}, fault.ErrInvalid.Saying("Orders can be filtered by one thing at a time.")
	}
	return Orders.Page(ctx, s.Store, q, cursor, limit)
}

// ByCapture finds the order that recorded a capture.
func (s *Service) ByCapture(ctx context.Context, captureID string) (Order, bool, error) {
	return Orders.First(ctx, s.Store, store.Query{Where: map[string]any{"payment.capture_id": captureID}})
}

// ByInvoice finds the order that was given an invoice ID.
func (s *Service) ByInvoice(ctx context.Context, invoiceID string) (Order, bool, error) {
	return Orders.First(ctx, s.Store, store.Query{Where: map[string]any{"invoice_id": invoiceID}})
}

// PaidIn is the currency of the order's payment and returns. It differs from the quoted one only
// if the order was altered at PayPal.
func (o Order) PaidIn() money.Currency {
	if o.Payment != nil {
		return o.Payment.Currency
	}
	return o.Terms.Currency
}
