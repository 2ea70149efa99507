package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
)

// The refusals of an operator's refund.
var (
	ErrNotRefundable  = fault.Conflict("order_not_refundable", "This order has no payment left to refund.")
	ErrRefundTooLarge = fault.Conflict("refund_too_large", "This is more than is left to refund.")
	ErrRefundRefused  = fault.Conflict("refund_refused", "PayPal refused this refund.")
)

// refundRefusals are PayPal's definite answers that no money went back.
var refundRefusals = []string{
	"CAPTURE_FULLY_REFUNDED", "REFUND_AMOUNT_EXCEEDED", "REFUND_CAPTURE_CURRENCY_MISMATCH", "PENDING_CAPTURE",
	"REFUND_TIME_LIMIT_EXCEEDED", "REFUND_FAILED_INSUFFICIENT_FUNDS", "PARTIAL_REFUND_NOT_ALLOWED", "REFUND_NOT_ALLOWED",
	"MAX_NUMBER_OF_REFUNDS_EXCEEDED", "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK", "TRANSACTION_DISPUTED", "REFUND_AMOUNT_TOO_LOW",
	"REFUND_IS_RESTRICTED", "PAYER_ACCOUNT_LOCKED_OR_CLOSED", "PAYEE_ACCOUNT_LOCKED_OR_CLOSED", "PAYEE_ACCOUNT_RESTRICTED",
}

const (
	refundTask = "refund"
	// automatic names the refund of a payment that could not be honoured.
	automatic = "automatic"
)

type refundJob struct {
	OrderID string `json:"order_id"`
	Request string `json:"request"`
}

func newRefundTask(orderID, request string) queue.Task {
	return queue.NewTask(refundTask, orderID, refundJob{orderID, request})
}

// RefundOrder is an operator's refund.
type RefundOrder struct {
	// Amount is a decimal in the order's currency. Without one, all that is left goes back.
	Amount       string
	ForgiveSpent bool
	By           Actor
}

// Refund stores the request and then asks PayPal. Unless the result is Completed, the queue goes on with it.
func (s *Service) Refund(ctx context.Context, request idempotency.Request, id string, ask RefundOrder) (Order, Return, error) {
	if _, err := s.Order(ctx, id); err != nil {
		return Order{}, Return{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), captureTimeout)
	defer cancel()
	order, err := s.change(ctx, id, []store.Key{request.Key()}, func(tx *store.Tx, order *Order) (changed bool, err error) {
		_, err = idempotency.Once(tx, request, func() (bool, error) {
			amount, err := order.amountToRefund(ask.Amount)
			if changed = err == nil; changed {
				order.requestRefund(tx, Return{Request: request.ID, Amount: amount, Forgive: ask.ForgiveSpent, By: ask.By})
			}
			return changed, err
		})
		return changed, err
	})
	if err != nil {
		return order, Return{}, err
	}
	if after, err := s.pursueRefund(ctx, order, request.ID, ask.By); err == nil {
		order = after
	}
	refund, _ := order.refundFor(request.ID)
	if refund.Status == Completed || refund.Status == Denied {
		// The operator has the answer, so a refusal need not become a dead letter.
		_ = s.Queue.Finish(ctx, newRefundTask(id, request.ID))
	}
	if refund.Status == Denied {
		return order, refund, ErrRefundRefused.Saying("PayPal refused this refund (%s).", refund.reason())
	}
	return order, refund, nil
}

// Refundable is the money that has neither gone back nor is on its way back.
func (o Order) Refundable() money.Amount {
	// A rejected payment without an automatic refund went to another merchant.
	if _, refunding := o.refundFor(automatic); o.Payment == nil || o.Verdict != Granted && !refunding {
		return 0
	}
	left := o.Payment.Amount - o.Returned()
	for _, r := range o.Returns {
		if r.Kind == Refund && (r.Status == Requested || r.Status == Waiting) {
			left -= r.Amount
		}
	}
	return max(0, left)
}

func (o Order) amountToRefund(text string) (money.Amount, error) {
	left := o.Refundable()
	if left == 0 {
		return 0, ErrNotRefundable
	}
	if text == "" {
		return left, nil
	}
	currency := o.Payment.Currency
	amount, err := currency.ParseTyped(strings.TrimSpace(text))
	switch {
	case err != nil:
		return 0, fault.ErrInvalid.Saying("amount: %s", err)
	case amount <= 0:
		return 0, fault.ErrInvalid.Saying("amount: it must be above zero")
	case amount > left:
		return 0, ErrRefundTooLarge.Saying("Only %s %s is left to refund.", currency.Format(left), currency)
	default:
		return amount, nil
	}
}

// requestRefund stores a refund's key before PayPal hears of it. A refund has no other guard
// against being made twice.
func (o *Order) requestRefund(tx *store.Tx, refund Return) {
	refund.ID, refund.Kind, refund.Status, refund.At, refund.Issue = "", Refund, Requested, tx.Now, ""
	refund.Key = "till-refund-" + store.Digest(o.ID, refund.Request, strconv.Itoa(refund.Replay))
	o.Returns = append(o.Returns, refund)
	o.note(tx, o.describe(refund), cause{by: refund.By})
	if refund.Replay == 0 {
		queue.Add(tx, newRefundTask(o.ID, refund.Request))
	}
}

// refundFor gives the latest refund that was asked for under a request.
func (o Order) refundFor(request string) (Return, bool) {
	for _, r := range slices.Backward(o.Returns) {
		if r.Request == request {
			return r, true
		}
	}
	return Return{}, false
}

func (r Return) reason() string {
	if r.Issue == "" {
		return "it failed after PayPal had accepted it"
	}
	return r.Issue
}

// sendRefund is the queue's handler. Replaying a refused refund asks again under a new key.
func (s *Service) sendRefund(ctx context.Context, task queue.Task, job refundJob) error {
	order, err := s.change(ctx, job.OrderID, nil, func(tx *store.Tx, order *Order) (bool, error) {
		refund, _ := order.refundFor(job.Request)
		if refund.Status != Denied || refund.Replay >= task.Replays || order.Refundable() == 0 {
			return false, nil
		}
		refund.Replay, refund.Amount = task.Replays, min(refund.Amount, order.Refundable())
		order.requestRefund(tx, refund)
		return true, nil
	})
	if err != nil {
		return err
	}
	if order, err = s.pursueRefund(ctx, order, job.Request, BySweep); err != nil {
		return err
	}
	switch refund, _ := order.refundFor(job.Request); {
	case refund.Status == Completed || refund.Status == Denied && order.Status == Refunded:
		return nil
	case refund.Status == Denied:
		return fmt.Errorf("%w: PayPal refused the refund (%s)", queue.ErrLasting, refund.reason())
	default:
		return fmt.Errorf("%w: the refund is pending at PayPal", queue.ErrWaiting)
	}
}

// pursueRefund takes a refund one step on at PayPal, and books the answer.
func (s *Service) pursueRefund(ctx context.Context, order Order, request string, by Actor) (Order, error) {
	refund, _ := order.refundFor(request)
	var remote paypal.Refund
	var err error
	switch refund.Status {
	case Requested:
		ask := paypal.NewRefund{CaptureID: order.Payment.CaptureID, RequestID: refund.Key, Key: refund.Key, Currency: order.Payment.Currency, Amount: refund.Amount}
		if request == automatic {
			ask.Amount = 0 // Whatever is left, in case part has gone back some other way.
		}
		if remote, err = s.PayPal.Refund(ctx, ask); err != nil {
			return s.afterRefundError(ctx, order, refund, err, by)
		}
	case Waiting:
		if remote, err = s.PayPal.GetRefund(ctx, refund.ID); err != nil {
			return order, err
		}
	default:
		return order, nil
	}
	news := returnOf(remote, Refund)
	news.Key = refund.Key
	return s.record(ctx, order, cause{by, remote.DebugID}, news)
}

// afterRefundError reads the order's refunds: ours may be among them, or explain the refusal.
func (s *Service) afterRefundError(ctx context.Context, seen Order, refund Return, failure error, by Actor) (Order, error) {
	remote, _ := s.PayPal.GetOrder(ctx, seen.ID)
	why, issue := cause{by, paypal.DebugID(failure)}, paypal.Issue(failure)
	order, err := s.change(ctx, seen.ID, seen.returnKeys(), func(tx *store.Tx, order *Order) (changed bool, _ error) {
		for _, listed := range remote.Refunds {
			if news := returnOf(listed, Refund); !order.mayBeChargeback(news) {
				changed = s.book(tx, order, news, why) || changed
			}
		}
		i := slices.IndexFunc(order.Returns, func(r Return) bool { return r.Key == refund.Key && r.Status == Requested })
		if i < 0 || !slices.Contains(refundRefusals, issue) {
			return changed, nil
		}
		order.Returns[i].Status, order.Returns[i].Issue = Denied, issue
		order.note(tx, "refund refused: "+issue, why)
		return true, nil
	})
	if now, _ := order.refundFor(refund.Request); err != nil || now.Status == Requested {
		return seen, errors.Join(failure, err)
	}
	return order, nil
}

// mayBeChargeback reports whether a listed refund could be a dispute's reversal, which PayPal may list
// among them. Only its own event, or reconciliation, can tell.
func (o Order) mayBeChargeback(listed Return) bool {
	disputed := slices.ContainsFunc(o.Returns, func(r Return) bool { return r.Kind == Dispute })
	return disputed && !slices.ContainsFunc(o.Returns, func(r Return) bool { return r.ID == listed.ID || r.Key != "" && r.Key == listed.Key })
}

func (s *Service) record(ctx context.Context, seen Order, why cause, news Return) (Order, error) {
	defer s.Outbox.Flush()
	return s.change(ctx, seen.ID, seen.returnKeys(), func(tx *store.Tx, order *Order) (bool, error) {
		return s.book(tx, order, news, why), nil
	})
}
