package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/till/till/internal/money"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/queue"
)

const (
	eventTask = "paypal_event"
	// doubtAttempts gives PayPal's API about a quarter of an hour to catch up with its own event.
	doubtAttempts = 6
)

// errUnconfirmed marks an event that neither PayPal's API nor our own records bear out.
var errUnconfirmed = errors.New("the event could not be confirmed")

// Receive stores a verified event and tries it at once. An event is only a hint to look: whatever
// follows from it rests on PayPal's API, so repeats and reordering do no harm.
func (s *Service) Receive(ctx context.Context, event paypal.Event) error {
	if event.About == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), captureTimeout)
	defer cancel()
	return s.Queue.Submit(ctx, queue.NewTask(eventTask, event.OrderID, event))
}

func (s *Service) handleEvent(ctx context.Context, task queue.Task, event paypal.Event) error {
	err := s.follow(ctx, event)
	if (errors.Is(err, errUnconfirmed) || paypal.IsNotFound(err)) && (task.Attempts >= doubtAttempts || event.About == paypal.AboutReversal) {
		return fmt.Errorf("%w: %s: %w", queue.ErrLasting, event.Type, err)
	}
	return err
}

func (s *Service) follow(ctx context.Context, event paypal.Event) error {
	switch event.About {
	case paypal.AboutOrder:
		return s.followOrder(ctx, cmp.Or(event.OrderID, event.ResourceID), event)
	case paypal.AboutCapture:
		if event.OrderID != "" {
			return s.followOrder(ctx, event.OrderID, event)
		}
		_, _, err := s.OrderPaidBy(ctx, event.ResourceID, ByWebhook)
		return err
	case paypal.AboutRefund:
		return s.followReturn(ctx, event, Refund)
	case paypal.AboutReversal:
		return s.followReturn(ctx, event, Reversal)
	case paypal.AboutDispute:
		return s.FollowDispute(ctx, event.ResourceID, ByWebhook)
	default:
		return fmt.Errorf("%w: the %s event does not say what it is about", queue.ErrLasting, event.Type)
	}
}

func (s *Service) followOrder(ctx context.Context, id string, event paypal.Event) error {
	order, err := s.Order(ctx, id)
	switch {
	case errors.Is(err, ErrOrderUnknown):
		return s.unknownOrder(id, event.InvoiceID)
	case err != nil || order.Verdict != "":
	case event.Type == "PAYMENT.CAPTURE.COMPLETED": // The capture may outlive its order at PayPal.
		_, _, err = s.OrderPaidBy(ctx, event.ResourceID, ByWebhook)
	default:
		_, err = s.Refresh(ctx, order, ByWebhook)
	}
	return err
}

// unknownOrder leaves other shops' payments alone, but not one that claims to be ours.
func (s *Service) unknownOrder(id, invoiceID string) error {
	if !strings.HasPrefix(invoiceID, s.InvoicePrefix) {
		return nil
	}
	return fmt.Errorf("%w: PayPal order %s carries the invoice ID %s, but Till did not make it", errUnconfirmed, id, invoiceID)
}

// OrderPaidBy finds the order that a capture belongs to, and settles it if it is not settled yet.
// Only PayPal's own link from capture to order counts: anyone can put our IDs on a payment.
func (s *Service) OrderPaidBy(ctx context.Context, captureID string, by Actor) (order Order, ours bool, err error) {
	if order, ours, err = s.ByCapture(ctx, captureID); err != nil {
		return order, false, err
	}
	if ours {
		order, err = s.Refresh(ctx, order, by)
		return order, true, err
	}
	capture, err := s.PayPal.GetCapture(ctx, captureID)
	if err != nil {
		return order, false, err
	}
	if capture.OrderID != "" {
		order, ours, err = Orders.Read(ctx, s.Store, capture.OrderID)
	} else if strings.HasPrefix(capture.InvoiceID, s.InvoicePrefix) {
		order, ours, err = s.ByInvoice(ctx, capture.InvoiceID)
	}
	if err != nil || !ours {
		return order, false, err
	}
	if capture.OrderID == order.ID && order.Verdict == "" {
		// The capture stands in for an order that PayPal no longer shows.
		remote, err := s.PayPal.GetOrder(ctx, order.ID)
		if err != nil && !paypal.IsNotFound(err) {
			return order, true, err
		}
		remote.Capture = cmp.Or(remote.Capture, &capture)
		order, err = s.conclude(ctx, order, remote, by)
		return order, true, err
	}
	order, err = s.Refresh(ctx, order, by)
	return order, order.Payment != nil && order.Payment.CaptureID == captureID, err
}

func (s *Service) followReturn(ctx context.Context, event paypal.Event, kind ReturnKind) error {
	if event.CaptureID == "" {
		return s.FollowReturn(ctx, event.ResourceID, kind, ByWebhook)
	}
	// Another shop's reversal must not become our dead letter.
	order, ours, err := s.OrderPaidBy(ctx, event.CaptureID, ByWebhook)
	if err != nil || !ours {
		return err
	}
	err = s.FollowReturn(ctx, event.ResourceID, kind, ByWebhook)
	if kind == Reversal && paypal.IsNotFound(err) {
		err = s.followListedReversal(ctx, order.ID, event.ResourceID)
	}
	return queue.About(order.ID, err)
}

// followListedReversal looks among an order's refunds for a reversal that cannot be read by itself.
func (s *Service) followListedReversal(ctx context.Context, orderID, id string) error {
	remote, err := s.PayPal.GetOrder(ctx, orderID)
	if err != nil {
		return err
	}
	for _, listed := range remote.Refunds {
		if listed.ID == id {
			return s.recordReturn(ctx, listed, Reversal, ByWebhook)
		}
	}
	return fmt.Errorf("%w: PayPal's API shows no reversal %s", errUnconfirmed, id)
}

// FollowReturn books a refund or a reversal as PayPal's API reports it. While it is pending, the
// error is queue.ErrWaiting.
func (s *Service) FollowReturn(ctx context.Context, id string, kind ReturnKind, by Actor) error {
	remote, err := s.PayPal.GetRefund(ctx, id)
	if err != nil {
		return fmt.Errorf("reading %s %s: %w", kind, id, err)
	}
	return s.recordReturn(ctx, remote, kind, by)
}

func (s *Service) recordReturn(ctx context.Context, remote paypal.Refund, kind ReturnKind, by Actor) error {
	if remote.CaptureID == "" {
		return fmt.Errorf("%w: PayPal names no capture for %s %s", errUnconfirmed, kind, remote.ID)
	}
	news := returnOf(remote, kind)
	ours, err := s.recordOn(ctx, remote.CaptureID, remote.Currency, news, cause{by, remote.DebugID})
	if err == nil && ours && news.Status == Waiting {
		return fmt.Errorf("%w: %s %s is pending at PayPal", queue.ErrWaiting, kind, remote.ID)
	}
	return err
}

// FollowDispute books a dispute as PayPal's API reports it.
func (s *Service) FollowDispute(ctx context.Context, id string, by Actor) error {
	remote, err := s.PayPal.GetDispute(ctx, id)
	if err != nil {
		return fmt.Errorf("reading dispute %s: %w", id, err)
	}
	news := Return{ID: remote.ID, Kind: Dispute, Status: Waiting, Amount: remote.Amount, At: remote.UpdatedAt.UTC()}
	if remote.Lost() {
		news.Status = Completed
	} else if remote.Resolved() {
		news.Status = Denied
	}
	for _, captureID := range remote.CaptureIDs {
		if _, err := s.recordOn(ctx, captureID, remote.Currency, news, cause{by, remote.DebugID}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) recordOn(ctx context.Context, captureID string, currency money.Currency, news Return, why cause) (ours bool, err error) {
	order, ours, err := s.OrderPaidBy(ctx, captureID, why.by)
	switch {
	case err != nil || !ours:
		return ours, err
	case order.Verdict == "" && order.Payment != nil && order.Payment.Status == Waiting:
		// An open dispute can hold a payment for weeks.
		return true, fmt.Errorf("%w: the payment of order %s is pending", queue.ErrWaiting, order.ID)
	case order.Verdict == "":
		return true, fmt.Errorf("order %s is not settled yet", order.ID)
	case currency != "" && currency != order.Payment.Currency:
		return true, fmt.Errorf("%w: %s %s is in %s, but order %s was paid in %s", queue.ErrLasting, news.Kind, news.ID, currency, order.ID, order.Payment.Currency)
	}
	_, err = s.record(ctx, order, why, news)
	return true, err
}
