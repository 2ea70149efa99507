package checkout

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
)

// The ways in which a capture ends without payment.
var (
	ErrNotApproved = fault.Conflict("order_not_approved", "Approve the payment at PayPal first.")
	ErrDeclined    = fault.New(http.StatusPaymentRequired, "payment_declined", "The payment was declined. Please choose another way to pay.")
	ErrRefused     = fault.New(http.StatusPaymentRequired, "payment_refused", "PayPal refused this payment. You have not been charged.")
	ErrAltered     = fault.Conflict("order_altered", "This order was changed after it was priced. Please start again.")
	ErrExpired     = fault.Conflict("order_expired", "This order has expired. Please start again.")
	ErrRejected    = fault.Conflict("payment_rejected", "This payment could not be honoured and is being refunded.")
)

// refusals are PayPal's definite answers that no money moved. Any other error leaves that unknown.
var refusals = map[string]*fault.Error{
	"ORDER_NOT_APPROVED":                      ErrNotApproved,
	"PAYER_ACTION_REQUIRED":                   ErrNotApproved,
	"INSTRUMENT_DECLINED":                     ErrDeclined,
	"REDIRECT_PAYER_FOR_ALTERNATE_FUNDING":    ErrDeclined,
	"MAX_NUMBER_OF_PAYMENT_ATTEMPTS_EXCEEDED": ErrRefused,
	"TRANSACTION_REFUSED":                     ErrRefused,
	"PAYER_CANNOT_PAY":                        ErrRefused,
	"PAYER_ACCOUNT_RESTRICTED":                ErrRefused,
	"PAYER_ACCOUNT_LOCKED_OR_CLOSED":          ErrRefused,
	"COMPLIANCE_VIOLATION":                    ErrRefused,
	"DOMESTIC_TRANSACTION_REQUIRED":           ErrRefused,
	"TRANSACTION_LIMIT_EXCEEDED":              ErrRefused,
	"DUPLICATE_INVOICE_ID":                    ErrRefused,
	"PAYEE_BLOCKED_TRANSACTION":               ErrRefused,
	"TRANSACTION_BLOCKED_BY_PAYEE":            ErrRefused,
	"TRANSACTION_RECEIVING_LIMIT_EXCEEDED":    ErrRefused,
	"PAYEE_NOT_ENABLED_FOR_CARD_PROCESSING":   ErrRefused,
	"PAYMENT_DENIED":                          ErrRefused,
	"CARD_EXPIRED":                            ErrRefused,
	"CARD_BRAND_NOT_SUPPORTED":                ErrRefused,
	"REFERENCED_CARD_EXPIRED":                 ErrRefused,
	"NOT_ENABLED_FOR_CARD_PROCESSING":         ErrRefused,
	"NOT_ENABLED_FOR_BANK_PROCESSING":         ErrRefused,
	"PAYEE_NOT_ENABLED_FOR_BANK_PROCESSING":   ErrRefused,
	"AUTH_CAPTURE_NOT_ENABLED":                ErrRefused,
	"PAYEE_ACCOUNT_RESTRICTED":                ErrRefused,
	"PAYEE_ACCOUNT_LOCKED_OR_CLOSED":          ErrRefused,
}

// errUndecided means that money may have moved, and that the order does not say so yet.
var errUndecided = errors.New("the payment's outcome is not recorded yet")

// captureTimeout outlasts the calls of one capture, and ends before a proxy's 60 seconds.
const captureTimeout = 50 * time.Second

// Capture is the buyer's request for payment. Without an error, the order is either granted or
// still open, in which case asking again is safe and the sweep finishes it anyway.
func (s *Service) Capture(ctx context.Context, userID, id string) (Order, error) {
	order, err := s.OrderOf(ctx, userID, id)
	if err != nil {
		return order, err
	}
	if !order.Open() {
		return order, order.refusal()
	}
	if order, err = s.withPresentLimits(ctx, order); err != nil {
		return order, err
	}
	// From here on money may move, so a buyer who hangs up must not cut the work short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), captureTimeout)
	defer cancel()
	proceed := s.charge
	if order.needsClaim() || order.Status == Pending {
		proceed = s.look
	}
	after, err := proceed(ctx, order, ByBuyer)
	switch {
	case errors.Is(err, errUndecided):
		s.Log.WarnContext(ctx, "a payment's outcome is open", "order_id", id, "error", err)
		order.Status = Capturing
		return order, nil
	case err != nil && order.Status == Pending:
		return order, nil
	case err != nil:
		return after, err
	default:
		return after, after.refusal()
	}
}

// refusal is why a buyer's capture did not pay, if it is known that it did not.
func (o Order) refusal() error {
	switch {
	case o.Verdict == Granted || o.Status == Capturing || o.Status == Pending:
		return nil
	case o.Verdict == Rejected:
		return ErrRejected
	case o.Status == Created && o.Declined:
		return ErrDeclined
	case o.Status == Created:
		return ErrNotApproved
	default:
		return fault.ByCode(o.Failure)
	}
}

// Refresh asks PayPal where an order stands and takes whatever step is due.
func (s *Service) Refresh(ctx context.Context, order Order, by Actor) (Order, error) {
	if order.Verdict != "" {
		return order, nil
	}
	order, err := s.withPresentLimits(ctx, order)
	if err != nil {
		return order, err
	}
	return s.look(ctx, order, by)
}

func (s *Service) look(ctx context.Context, order Order, by Actor) (Order, error) {
	if order.Payment != nil && order.Payment.Status == Waiting {
		return s.lookAtPending(ctx, order, by)
	}
	remote, err := s.PayPal.GetOrder(ctx, order.ID)
	why := cause{by, remote.DebugID}
	switch {
	case paypal.IsNotFound(err):
		return s.expire(ctx, order, cause{by, paypal.DebugID(err)})
	case err != nil:
		return order, payPalUnavailable(err)
	case remote.Capture != nil:
		return s.conclude(ctx, order, remote, by)
	case !order.Open(), order.Declined && by != ByBuyer:
		return order, nil
	case !remote.Approved() && order.Status == Created:
		return order, nil
	case !remote.Approved():
		return s.refuse(ctx, order, ErrNotApproved, "not approved", why)
	case !s.isAsPriced(order, remote):
		return s.refuse(ctx, order, ErrAltered, "changed at PayPal", why)
	case order.needsClaim():
		if order, err = s.takeClaim(ctx, order, PayerHash(remote.PayerID), why); err != nil || order.Status != Capturing {
			return order, err
		}
	}
	return s.charge(ctx, order, by)
}

func (s *Service) isAsPriced(order Order, remote paypal.Order) bool {
	return remote.Intent == "CAPTURE" && remote.Units == 1 && remote.Currency == order.Terms.Currency &&
		remote.Total == order.Terms.Total() && (remote.PayeeID == "" || remote.PayeeID == s.MerchantID)
}

// takeClaim leaves the order capturing or, if what it depends on is gone, failed without a charge.
func (s *Service) takeClaim(ctx context.Context, seen Order, payer string, why cause) (Order, error) {
	return s.change(ctx, seen.ID, seen.claimKeys(payer), func(tx *store.Tx, order *Order) (bool, error) {
		if order.Status != Created || order.Declined && why.by != ByBuyer {
			return false, nil
		}
		if err := order.claim(tx, payer); err != nil {
			order.close(tx, Failed, fault.From(err), why)
		} else {
			order.await(tx, "claimed", why)
		}
		return true, nil
	})
}

// charge asks PayPal for the money. PayPal captures an order at most once, whoever asks.
func (s *Service) charge(ctx context.Context, order Order, by Actor) (Order, error) {
	remote, err := s.PayPal.CaptureOrder(ctx, order.ID, order.InvoiceID+"-"+strconv.Itoa(order.Attempt))
	why := cause{by, paypal.DebugID(err)}
	if refusal := refusals[paypal.Issue(err)]; refusal != nil {
		return s.refuse(ctx, order, refusal, paypal.Issue(err), why)
	}
	lookErr := err
	// After a timeout, asking again would only double the buyer's wait.
	if (err != nil || remote.Capture == nil) && !errors.Is(err, context.DeadlineExceeded) {
		remote, lookErr = s.PayPal.GetOrder(ctx, order.ID)
	}
	if lookErr == nil && remote.Capture != nil {
		return s.conclude(ctx, order, remote, by)
	}
	if paypal.IsNotFound(lookErr) && order.outlived(s.Store.Now()) {
		return s.expire(ctx, order, why)
	}
	// An error says nothing about the money, so the claim stays until PayPal answers.
	after, storeErr := s.change(ctx, order.ID, nil, func(tx *store.Tx, now *Order) (bool, error) {
		if now.Status != Created || now.Attempt != order.Attempt {
			return false, nil
		}
		now.await(tx, "outcome unknown", why)
		return true, nil
	})
	// Another request's refusal may have left the order created, but says nothing about this one.
	if storeErr == nil && after.Status != Capturing && after.Status != Created {
		return after, nil
	}
	return order, errors.Join(errUndecided, err, storeErr)
}

// await marks an order whose payment is under way, and has the sweep look at it soon.
func (o *Order) await(tx *store.Tx, what string, why cause) {
	o.Status, o.Declined, o.Due = Capturing, false, tx.Now.Add(firstLook)
	o.note(tx, what, why)
}

// refuse records that an attempt took no money. The answer to an earlier attempt says nothing about
// the latest, so it changes nothing.
func (s *Service) refuse(ctx context.Context, seen Order, refusal *fault.Error, detail string, why cause) (Order, error) {
	return s.change(ctx, seen.ID, nil, func(tx *store.Tx, order *Order) (bool, error) {
		if order.Attempt != seen.Attempt || order.Status != Created && order.Status != Capturing {
			return false, nil
		}
		order.Attempt++
		order.note(tx, "capture refused: "+detail, why)
		if refusal == ErrNotApproved || refusal == ErrDeclined {
			order.release(tx)
			order.Status, order.Declined = Created, order.Declined || refusal == ErrDeclined
		} else {
			order.close(tx, Failed, refusal, why)
		}
		return true, nil
	})
}

// close ends an order without credits. The sweep goes on watching it, since PayPal cannot cancel it.
func (o *Order) close(tx *store.Tx, status Status, reason *fault.Error, why cause) {
	o.release(tx)
	o.Status, o.Failure = status, reason.Code
	o.note(tx, string(status)+": "+reason.Code, why)
}
