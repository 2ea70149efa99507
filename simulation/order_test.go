package simulation_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// order is the clients' own record of one order.
type order struct {
	basket
	id    string
	buyer *buyer
	// afterPaid and afterReferred say what the buyer had been told before making it.
	afterPaid, afterReferred bool
	// irregular marks an order that Till has a right to refund: it was tampered with, or refused once.
	irregular, browserCaptured bool
	toldPaid, toldUncharged    atomic.Bool
	// refundsAsked counts the requests that may have made a refund, and refundsPromised those that must have.
	refundsAsked, refundsPromised int
	history                       history
}

func (o *order) free() bool { return strings.HasPrefix(o.id, "free-") }

// did records a step at PayPal. It can be refused, since Till and the webhooks act at the same time.
func (w *world) did(o *order, what string, err error) (happened bool) {
	if err != nil {
		o.history.note(w.PayPal.Now(), "tried %s: %v", what, err)
		return false
	}
	o.history.note(w.PayPal.Now(), "%s", what)
	w.figures.add(what, 1)
	return true
}

// create gives nil for a refusal, such as that of a coupon which has run out.
func (b *buyer) create(asked basket) *order {
	body := server.Basket{Pack: asked.pack, Currency: "USD", Quantity: asked.quantity, Codes: []string{asked.coupon}}
	if asked.referrer != "" {
		body.Codes = append(body.Codes, "REF-"+asked.referrer)
	}
	reply := b.insist(b.Buyer(b.id).Key(b.nextKey()), http.MethodPost, "/v1/orders", body)
	if reply.Status != http.StatusCreated {
		if asked.coupon == "" && asked.referrer == "" && reply.Status != http.StatusTooManyRequests {
			b.T.Errorf("%s could not order %+v: %s", b.id, asked, describe(reply))
		}
		b.figures.add("baskets refused", 1)
		return nil
	}
	o := &order{basket: asked, id: tilltest.As[server.Order](reply).ID, buyer: b, afterPaid: b.sawPaid, afterReferred: b.sawReferred}
	o.toldPaid.Store(o.free())
	o.history.note(b.PayPal.Now(), "%s ordered %+v", b.id, asked)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.orders = append(b.orders, o)
	return o
}

// pay takes an order down one of the paths that real ones take.
func (b *buyer) pay(o *order) {
	switch path := b.IntN(100); {
	case path < 2:
		b.capture(o) // It was never approved.
		return
	case path < 7:
		o.irregular = true
		b.did(o, "browser patches", b.PayPal.Patch(o.id, pick(b.dice, paypalemu.Patch{Amount: "0.01"}, paypalemu.Patch{Currency: "MXN"}, paypalemu.Patch{PayeeID: "OTHERMERCHANT"})))
		b.approve(o, paypalemu.Completes)
	case path < 13:
		o.irregular = true
		b.approve(o, pick(b.dice, paypalemu.Declines, paypalemu.Declines, paypalemu.Refuses, paypalemu.DeclinesCapture))
		b.capture(o)
		b.approve(o, paypalemu.Completes)
	case path < 19:
		b.approve(o, paypalemu.Pends)
	default:
		b.approve(o, paypalemu.Completes)
	}
	var clicks sync.WaitGroup
	for range pick(b.dice, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3) {
		clicks.Go(func() { b.capture(o) })
	}
	if b.chance(6) || o.irregular && b.chance(30) {
		if b.chance(50) {
			clicks.Wait()
		}
		o.browserCaptured = b.did(o, "browser captures", b.PayPal.BrowserCapture(o.id))
	}
	clicks.Wait()
	if o.toldPaid.Load() {
		b.sawPaid, b.sawReferred = true, b.sawReferred || o.referrer != ""
	}
}

func (b *buyer) approve(o *order, outcome paypalemu.Outcome) {
	err := b.PayPal.Approve(o.id, paypalemu.Approval{PayerID: b.payer, Outcome: outcome})
	o.history.note(b.PayPal.Now(), "approved by %s with the outcome %q (error %v)", b.payer, outcome, err)
}

// capture is one click. The buyer does not insist, so that webhooks and the sweep have work to do.
func (b *buyer) capture(o *order) tilltest.Reply {
	reply := b.Buyer(b.id).At(b.fleet.any()).Capture(o.id)
	o.history.note(b.PayPal.Now(), "capture: %s", describe(reply))
	if code := reply.Problem().Code; strings.HasPrefix(code, "coupon_") || strings.HasPrefix(code, "referral_") {
		o.toldUncharged.Store(true)
	} else if reply.Status == http.StatusOK {
		o.toldPaid.Store(true)
	}
	return reply
}

// sendMoneyBack plays up to three returns on one order. An empty amount is all that is left.
func (w *world) sendMoneyBack(d dice, o *order) {
	for range pick(d, 1, 1, 2, 3) {
		amount := pick(d, "", dollars(1+d.Int64N(400)), dollars(1+d.Int64N(400)))
		switch kind := d.IntN(10); {
		case kind < 4:
			w.refundThroughTill(d, o, amount)
		case kind < 7:
			if _, err := w.PayPal.Refund(o.id, amount); w.did(o, "dashboard refunds", err) {
				o.refundsAsked, o.refundsPromised = o.refundsAsked+1, o.refundsPromised+1
			}
		case kind < 8:
			_, err := w.PayPal.Reverse(o.id, amount)
			w.did(o, "reversals", err)
		default:
			w.dispute(d, o, amount)
			return
		}
	}
}

func (w *world) refundThroughTill(d dice, o *order, amount string) {
	var body server.NewRefund
	if amount != "" {
		body.Amount = &amount
	}
	if d.chance(10) {
		w.PayPal.PendNextRefund()
	} else if d.chance(5) {
		w.PayPal.RefuseNextRefund("REFUND_FAILED_INSUFFICIENT_FUNDS")
	}
	operator := w.Admin().Key(o.id + dollars(d.Int64()))
	var reply tilltest.Reply
	for range 1 + d.IntN(2) {
		reply = w.insist(operator, http.MethodPost, "/v1/admin/orders/"+o.id+"/refunds", body)
		o.history.note(w.PayPal.Now(), "refund of %q: %s", amount, describe(reply))
	}
	if reply.Status/100 == 2 {
		w.figures.add("refunds through Till", 1)
	}
	o.refundsAsked++
	if reply.Status == http.StatusOK {
		o.refundsPromised++
	}
}

func (w *world) dispute(d dice, o *order, amount string) {
	id, err := w.PayPal.OpenDispute(o.id, amount)
	if !w.did(o, "disputes", err) || d.chance(15) {
		return
	}
	lost := d.chance(70)
	w.Must(w.PayPal.ResolveDispute(id, lost))
	if lost && d.chance(50) {
		_, err := w.PayPal.Reverse(o.id, amount)
		w.did(o, "chargebacks reported twice", err)
	}
}

// endWaits has PayPal decide an order's pending payment and refunds. It reports whether there were any.
func (w *world) endWaits(d dice, o *order) (waited bool) {
	payment := w.PayPal.Payment(o.id)
	if waited = payment.CaptureStatus == "PENDING" && payment.Charges == 0; waited && d.chance(75) {
		w.did(o, "pending payments completed", w.PayPal.CompletePending(o.id))
	} else if waited {
		w.did(o, "pending payments denied", w.PayPal.DenyPending(o.id))
	}
	for _, refund := range payment.Refunds {
		if refund.Status != "PENDING" {
			continue
		}
		if waited = true; d.chance(75) {
			w.did(o, "pending refunds completed", w.PayPal.CompleteRefund(refund.ID))
		} else {
			w.did(o, "pending refunds failed", w.PayPal.FailRefund(refund.ID))
		}
	}
	return waited
}
