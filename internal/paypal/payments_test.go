package paypal_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/paypal"
)

var ignoreDebugIDs = cmp.Options{cmpopts.IgnoreFields(paypal.Capture{}, "DebugID"), cmpopts.IgnoreFields(paypal.Refund{}, "DebugID")}

func TestOrderIsCreatedApprovedAndCapturedOnce(t *testing.T) {
	for name, returnURL := range map[string]string{"buttons": "", "redirect": "myapp://checkout"} {
		t.Run(name, func(t *testing.T) {
			a, ctx := newAccount(t, paypalemu.Quirks{CreateAnswers200: returnURL != ""}), t.Context()
			request := newOrder()
			request.ReturnURL, request.ItemName = returnURL, strings.Repeat("é", 200)
			order, err := a.CreateOrder(ctx, request)
			check(t, err)
			if order.Approved() || order.Capture != nil || !strings.Contains(order.ApproveURL, order.ID) || order.DebugID == "" {
				t.Errorf("a new order: %+v", order)
			}

			check(t, a.emu.Approve(order.ID, paypalemu.Approval{PayerID: "PAYER23456789", Country: "NO"}))
			approved, err := a.GetOrder(ctx, order.ID)
			check(t, err)
			wantEqual(t, paypal.Order{
				ID: order.ID, Status: "APPROVED", Intent: "CAPTURE", Units: 1, Currency: "USD", Total: 1800,
				InvoiceID: request.InvoiceID, CustomID: "ana", PayeeID: paypalemu.MerchantID, PayerID: "PAYER23456789", PayerCountry: "NO",
			}, approved, cmpopts.IgnoreFields(paypal.Order{}, "DebugID", "ApproveURL"))

			paid, err := a.CaptureOrder(ctx, order.ID, "key")
			check(t, err)
			repeated, err := a.CaptureOrder(ctx, order.ID, "key")
			check(t, err)
			alone, err := a.GetCapture(ctx, paid.Capture.ID)
			check(t, err)
			truth := a.emu.Payment(order.ID)
			for _, capture := range []paypal.Capture{*paid.Capture, *repeated.Capture, alone} {
				wantEqual(t, paypal.Capture{
					ID: truth.CaptureID, OrderID: order.ID, Status: "COMPLETED", InvoiceID: request.InvoiceID, PayeeID: paypalemu.MerchantID,
					Currency: "USD", Amount: 1800, Fee: money.Amount(truth.Fee), CreatedAt: a.emu.Now(),
				}, capture, ignoreDebugIDs)
			}
			_, err = a.CaptureOrder(ctx, order.ID, "another key")
			wantEqual(t, "ORDER_ALREADY_CAPTURED", paypal.Issue(err))
			wantEqual(t, 1, a.emu.Payment(order.ID).Charges)
		})
	}
}

func TestCompletedOrderNeedNotBePaid(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	if pending := a.captured(paypalemu.Pends).Capture; pending.Paid() || pending.Denied() || pending.Reason == "" {
		t.Errorf("pending: %+v", pending)
	}
	if declined := a.captured(paypalemu.DeclinesCapture).Capture; declined.Paid() || !declined.Denied() {
		t.Errorf("declined: %+v", declined)
	}
	_, err := a.CaptureOrder(t.Context(), a.approved(paypalemu.Declines).ID, "key")
	if paypal.Issue(err) != "INSTRUMENT_DECLINED" || paypal.DebugID(err) == "" || paypal.IsNotFound(err) {
		t.Errorf("refused: %v", err)
	}
}

func TestOrderChangedInTheBrowserShowsAsChanged(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	id := a.approved(paypalemu.Completes).ID
	check(t, a.emu.Patch(id, paypalemu.Patch{Amount: "1", Currency: "JPY", PayeeID: "STRANGER23456"}))
	order, err := a.CaptureOrder(t.Context(), id, "key")
	check(t, err)
	if capture := order.Capture; capture.Amount != 1 || capture.Currency != "JPY" || capture.PayeeID != "STRANGER23456" {
		t.Errorf("got %+v", capture)
	}
}

func TestRefundsInPartAndInFull(t *testing.T) {
	a, ctx := newAccount(t, paypalemu.Quirks{}), t.Context()
	order := a.paid()
	part := paypal.NewRefund{CaptureID: order.Capture.ID, RequestID: "first", Key: "till-first", Currency: "USD", Amount: 500}
	first, err := a.Refund(ctx, part)
	check(t, err)
	wantEqual(t, paypal.Refund{
		ID: first.ID, CaptureID: order.Capture.ID, Status: "COMPLETED", CustomID: "till-first", InvoiceID: "till-first",
		Currency: "USD", Amount: 500, CreatedAt: a.emu.Now(),
	}, first, ignoreDebugIDs)
	repeated, err := a.Refund(ctx, part)
	check(t, err)
	read, err := a.GetRefund(ctx, first.ID)
	check(t, err)
	wantEqual(t, []paypal.Refund{first, first}, []paypal.Refund{repeated, read}, ignoreDebugIDs)

	a.emu.PendNextRefund()
	rest, err := a.Refund(ctx, paypal.NewRefund{CaptureID: order.Capture.ID, RequestID: "rest", Key: "till-rest"})
	if err != nil || rest.Amount != 1300 || rest.Completed() || rest.Failed() {
		t.Fatalf("the rest: %+v, %v", rest, err)
	}
	check(t, a.emu.FailRefund(rest.ID))
	order, err = a.GetOrder(ctx, order.ID)
	check(t, err)
	if !order.Capture.Paid() || len(order.Refunds) != 2 || !order.Refunds[0].Completed() || !order.Refunds[1].Failed() {
		t.Errorf("afterwards: %+v", order)
	}
	wantEqual(t, 500, a.emu.Payment(order.ID).Refunded)
}

func TestReversalHasAPositiveAmountWhateverItsSign(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{NegativeReversals: true})
	order := a.paid()
	id, err := a.emu.Reverse(order.ID, "3.00")
	check(t, err)
	reversal, err := a.GetRefund(t.Context(), id)
	if err != nil || reversal.Amount != 300 || reversal.CaptureID != order.Capture.ID {
		t.Errorf("got %+v, %v", reversal, err)
	}
}

func TestDisputesAreListedAcrossPagesAndRead(t *testing.T) {
	a, ctx := newAccount(t, paypalemu.Quirks{}), t.Context()
	order := a.paid()
	old := a.lostDispute(order.ID, "4.00")
	dispute, err := a.GetDispute(ctx, old)
	check(t, err)
	wantEqual(t, paypal.Dispute{
		ID: old, Status: "RESOLVED", Outcome: "RESOLVED_BUYER_FAVOUR", CaptureIDs: []string{order.Capture.ID},
		Currency: "USD", Amount: 400, UpdatedAt: a.emu.Now(), DebugID: dispute.DebugID,
	}, dispute)

	a.emu.Advance(time.Hour)
	var recent []string
	for range 51 {
		recent = append(recent, a.lostDispute(a.paid().ID, ""))
	}
	for since, want := range map[time.Time][]string{a.emu.Now().Add(-time.Minute): recent, {}: append(slices.Clone(recent), old)} {
		got, err := a.DisputesUpdatedSince(ctx, since)
		check(t, err)
		wantEqual(t, want, got, cmpopts.SortSlices(strings.Compare))
	}
}
