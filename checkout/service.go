// Package checkout owns orders: it prices them, takes payment for them through PayPal, turns each
// payment into credits exactly once or refunds it, and takes credits back when money goes back.
//
// One capture runs through capture.go, claim.go and settle.go. The buyer's request, PayPal's
// webhooks, the sweep and reconciliation all drive that same path.
package checkout

import (
	"context"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/notify"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// ErrPayPalUnavailable is given only where no money can have moved.
var ErrPayPalUnavailable = fault.Unavailable("paypal_unavailable", "PayPal did not answer. Please try again.")

// Service is one instance's checkout.
type Service struct {
	Store  *store.Store
	PayPal *paypal.Client
	Queue  *queue.Queue
	Outbox *notify.Outbox
	Log    *slog.Logger

	Packs     []Pack
	Programme referral.Programme
	// MerchantID is the only payee whose payments count.
	MerchantID string
	// InvoicePrefix starts each invoice ID of this shop, and of no other on the same PayPal account.
	InvoicePrefix string
	// UserExists asks Firebase Auth, since a referrer need not have an account with Till yet.
	UserExists func(ctx context.Context, userID string) (bool, error)
}

// New connects the service to its queue and outbox.
func New(s Service) *Service {
	queue.Handle(s.Queue, eventTask, s.handleEvent)
	queue.Handle(s.Queue, refundTask, s.sendRefund)
	s.Outbox.FreeText = func(ctx context.Context, id string) (string, string, error) {
		order, err := s.Order(ctx, id)
		return order.Reference, order.Description, err
	}
	return &s
}

var orderOutcomes, _ = otel.Meter("till").Int64Counter("till.orders", metric.WithDescription("Orders that reached a status."))

// change commits one step of an order's life. The step edits the order; nothing is written if it
// reports no change. Keys names the step's other documents.
func (s *Service) change(ctx context.Context, id string, keys []store.Key, step func(*store.Tx, *Order) (changed bool, err error)) (Order, error) {
	type transition struct {
		from  Status
		order Order
	}
	done, err := store.Run(ctx, s.Store, append(keys, Orders.Key(id)), func(tx *store.Tx) (transition, error) {
		order, found := Orders.Get(tx, id)
		if !found {
			return transition{}, ErrOrderUnknown
		}
		from := order.Status
		changed, err := step(tx, &order)
		if changed {
			Orders.Put(tx, id, order)
		}
		return transition{from, order}, err
	})
	if err == nil && done.from != done.order.Status {
		s.observe(ctx, done.order)
	}
	return done.order, err
}

func (s *Service) observe(ctx context.Context, order Order) {
	orderOutcomes.Add(ctx, 1, metric.WithAttributes(attribute.String("status", string(order.Status)), attribute.String("failure", order.Failure)))
	if order.Verdict == Rejected {
		s.Log.WarnContext(ctx, "a payment could not be honoured", "order_id", order.ID, "status", order.Status, "failure", order.Failure)
	}
	if order.Verdict != "" {
		s.Outbox.Flush()
	}
}

func payPalUnavailable(cause error) error { return fmt.Errorf("%w (%w)", ErrPayPalUnavailable, cause) }
