package paypal_test

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
)

func TestClientAndEmulatorFollowPayPalsSpecification(t *testing.T) {
	spec := loadSpecification(t)
	for name, quirks := range map[string]paypalemu.Quirks{
		"usual": {},
		"quirky": {
			CreateAnswers200: true, ApprovalLink: "payer-action", NoPayeeMerchantID: true, NegativeReversals: true, ReversalsInOrder: true,
			DisputePendsCapture: true, SparseWebhooks: true, DeclinedEvent: true, SearchZone: "+00:00",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, quirks)
			inspector := &inspector{next: a.emu, report: t.Errorf}
			a.Client = newClient(t, configFor(serve(t, inspector.proxy(spec).ServeHTTP)))
			a.emu.SetWebhookURL(serve(t, http.NotFound))
			a.exerciseOrders()
			a.exerciseReturns()
			a.exerciseRefusals()
			a.exerciseReports()
			wantEqual(t, map[string]bool{
				"orders.create": true, "orders.get": true, "orders.capture": true, "captures.get": true, "captures.refund": true,
				"refunds.get": true, "disputes.get": true, "disputes.list": true, "search.get": true, "webhooks.get": true,
			}, inspector.seen)
			a.inspectEvents(spec)
		})
	}

	t.Run("the inspector notices faults on both sides", func(t *testing.T) {
		a := newAccount(t, paypalemu.Quirks{SearchZone: "+0000"})
		var reports atomic.Int64
		inspector := &inspector{next: a.emu, report: func(string, ...any) { reports.Add(1) }}
		a.Client = newClient(t, configFor(serve(t, inspector.proxy(spec).ServeHTTP)))
		order := newOrder()
		order.Quantity = 0
		_, _ = a.CreateOrder(t.Context(), order)
		afterRequest := reports.Load()
		a.searchIDs(a.emu.Now().Add(-time.Hour), a.emu.Now())
		if afterRequest == 0 || reports.Load() == afterRequest {
			t.Errorf("%d reports of a bad request, and %d in all with a bad reply", afterRequest, reports.Load())
		}
	})
}

// reread reads an order and all its payments in their present state.
func (a *account) reread(id string) {
	a.t.Helper()
	order, err := a.GetOrder(a.t.Context(), id)
	check(a.t, err)
	if order.Capture != nil {
		_, err = a.GetCapture(a.t.Context(), order.Capture.ID)
		check(a.t, err)
	}
	for _, refund := range order.Refunds {
		_, err = a.GetRefund(a.t.Context(), refund.ID)
		check(a.t, err)
	}
}

func (a *account) exerciseOrders() {
	redirected := newOrder()
	redirected.Currency, redirected.Discount = "JPY", 0
	redirected.ItemName, redirected.ReturnURL = strings.Repeat("é", 200), "myapp://checkout"
	for _, request := range []paypal.NewOrder{newOrder(), redirected} {
		order, err := a.CreateOrder(a.t.Context(), request)
		check(a.t, err)
		a.reread(order.ID)
		check(a.t, a.emu.Approve(order.ID, paypalemu.Approval{}))
		a.reread(order.ID)
		for range 2 {
			_, err = a.CaptureOrder(a.t.Context(), order.ID, order.ID)
			check(a.t, err)
		}
		a.reread(order.ID)
	}
	a.reread(a.captured(paypalemu.DeclinesCapture).ID)
	pending := a.captured(paypalemu.Pends).ID
	a.reread(pending)
	check(a.t, a.emu.DenyPending(pending))
	check(a.t, a.emu.ReverseApproval(a.approved(paypalemu.Completes).ID))
}

func (a *account) refund(order paypal.Order, request paypal.NewRefund) (paypal.Refund, error) {
	request.CaptureID, request.RequestID, request.Key = order.Capture.ID, rand.Text(), "till-"+rand.Text()
	return a.Refund(a.t.Context(), request)
}

func (a *account) exerciseReturns() {
	order := a.paid()
	_, err := a.refund(order, paypal.NewRefund{Currency: "USD", Amount: 100})
	check(a.t, err)
	a.emu.PendNextRefund()
	pending, err := a.refund(order, paypal.NewRefund{})
	check(a.t, err)
	check(a.t, a.emu.FailRefund(pending.ID))
	_, err = a.emu.Reverse(order.ID, "2.00")
	check(a.t, err)
	dispute, err := a.emu.OpenDispute(order.ID, "3.00")
	check(a.t, err)
	a.reread(order.ID)
	check(a.t, a.emu.EscalateDispute(dispute))
	a.lostDispute(a.paid().ID, "")
}

func (a *account) exerciseRefusals() {
	ctx := a.t.Context()
	refused := func(want int) func(any, error) {
		return func(_ any, err error) {
			a.t.Helper()
			wantEqual(a.t, want, status(err))
		}
	}
	notFound, unprocessable := refused(http.StatusNotFound), refused(http.StatusUnprocessableEntity)
	notFound(a.GetOrder(ctx, "UNKNOWN"))
	notFound(a.CaptureOrder(ctx, "UNKNOWN", "key"))
	notFound(a.GetCapture(ctx, "UNKNOWN"))
	notFound(a.Refund(ctx, paypal.NewRefund{CaptureID: "UNKNOWN"}))
	notFound(a.GetRefund(ctx, "UNKNOWN"))
	notFound(a.GetDispute(ctx, "PP-D-0"))

	free := newOrder()
	free.Discount = 1998
	unprocessable(a.CreateOrder(ctx, free))
	paid := a.paid()
	for _, order := range []paypal.Order{a.created(), a.approved(paypalemu.Declines), a.approved(paypalemu.Refuses), paid} {
		unprocessable(a.CaptureOrder(ctx, order.ID, rand.Text()))
	}
	unprocessable(a.refund(paid, paypal.NewRefund{Currency: "USD", Amount: 1801}))
	unprocessable(a.refund(paid, paypal.NewRefund{Currency: "EUR", Amount: 1}))
	unprocessable(a.refund(a.captured(paypalemu.Pends), paypal.NewRefund{}))
	a.emu.RefuseNextRefund("REFUND_FAILED_INSUFFICIENT_FUNDS")
	unprocessable(a.refund(paid, paypal.NewRefund{}))

	a.emu.FailNext(paypalemu.OpCapture, paypalemu.Forbidden)
	refused(http.StatusForbidden)(a.CaptureOrder(ctx, paid.ID, "key"))
	a.emu.FailNext(paypalemu.OpRefund, paypalemu.Conflict)
	refused(http.StatusConflict)(a.refund(paid, paypal.NewRefund{}))
}

func (a *account) exerciseReports() {
	from := a.emu.Now().Add(-40 * day)
	a.searchIDs(from, a.emu.Now().Add(time.Second))
	disputes, err := a.DisputesUpdatedSince(a.t.Context(), from)
	check(a.t, err)
	for _, id := range disputes {
		_, err = a.GetDispute(a.t.Context(), id)
		check(a.t, err)
	}
	_, err = a.Subscription(a.t.Context())
	check(a.t, err)
}

func (a *account) inspectEvents(spec specification) {
	resourceSchemas := map[string][2]string{
		"checkout-order": {ordersSpec, "order"}, "capture": {paymentsSpec, "capture-2"},
		"refund": {paymentsSpec, "refund"}, "dispute": {disputesSpec, "dispute"},
	}
	inspected := map[string]bool{}
	for _, delivery := range a.emu.HeldWebhooks() {
		var event struct {
			ResourceType string          `json:"resource_type"`
			Resource     json.RawMessage `json:"resource"`
		}
		check(a.t, json.Unmarshal(delivery.Body, &event))
		err := spec.validate(webhooksSpec, "event", delivery.Body)
		// The resource of a reversed approval has no schema.
		if schema, specified := resourceSchemas[event.ResourceType]; specified && err == nil {
			inspected[event.ResourceType] = true
			err = spec.validate(schema[0], schema[1], event.Resource)
		}
		if err != nil {
			a.t.Errorf("%s: %.600v\n%s", delivery.EventType, err, delivery.Body)
		}
	}
	wantEqual(a.t, len(resourceSchemas), len(inspected))
}
