package e2e_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/store"
	"github.com/till/till/reconcile"
	"github.com/till/till/referral"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// tamper edits a document as a fault in Till might, and gives the way to undo that.
func tamper[T any](shop *tilltest.Shop, c store.Collection[T], id string, edit func(*T)) (undo func()) {
	shop.T.Helper()
	return rewrite(shop, c, id, func(tx *store.Tx) {
		value, _ := c.Get(tx, id)
		edit(&value)
		c.Put(tx, id, value)
	})
}

func loseDocument[T any](shop *tilltest.Shop, c store.Collection[T], id string) (undo func()) {
	shop.T.Helper()
	return rewrite(shop, c, id, func(tx *store.Tx) { c.Delete(tx, id) })
}

func rewrite[T any](shop *tilltest.Shop, c store.Collection[T], id string, write func(*store.Tx)) (undo func()) {
	shop.T.Helper()
	commit := func(write func(*store.Tx)) {
		shop.Must(store.Do(shop.T.Context(), shop.App.Store, []store.Key{c.Key(id)}, func(tx *store.Tx) error { write(tx); return nil }))
	}
	original, existed, err := c.Read(shop.T.Context(), shop.App.Store, id)
	shop.Must(err)
	commit(write)
	return func() {
		commit(func(tx *store.Tx) {
			if c.Delete(tx, id); existed {
				c.Put(tx, id, original)
			}
		})
	}
}

func (s reconciledShop) editOrder(id string, edit func(*checkout.Order)) func() {
	return tamper(s.Shop, checkout.Orders, id, edit)
}

// must drops the ID that a PayPal control gives.
func (s reconciledShop) must(_ string, err error) { s.Must(err) }

func TestMissedNewsIsFoundAndRepaired(t *testing.T) {
	for name, c := range map[string]struct {
		plant func(reconciledShop)
		kind  reconcile.Kind
		// Ana has 103 credits before the plant.
		before, after int
	}{
		"a payment": {func(s reconciledShop) {
			s.Must(s.PayPal.BrowserCapture(s.Buyer("ana").Approved("pro")))
		}, reconcile.PaymentOnlyAtPayPal, 103, 1103},
		"a payment and its refund": {func(s reconciledShop) {
			id := s.Buyer("ana").Approved("pro")
			s.Must(s.PayPal.BrowserCapture(id))
			s.must(s.PayPal.Refund(id, "39.50"))
		}, reconcile.PaymentOnlyAtPayPal, 103, 603},
		"a pending payment's end": {func(s reconciledShop) {
			id := s.Buyer("ana").Order("pro")
			s.Must(s.PayPal.Approve(id, paypalemu.Approval{Outcome: paypalemu.Pends}))
			s.Buyer("ana").Capture(id).Want(http.StatusAccepted)
			s.PayPal.Advance(24 * time.Hour)
			wantReconciled(s.Shop, server.NewReconciliation{})
			s.Must(s.PayPal.CompletePending(id))
		}, reconcile.PaymentDiffers, 103, 1103},
		"a refund": {func(s reconciledShop) { s.must(s.PayPal.Refund(s.ana, "")) }, reconcile.ReturnOnlyAtPayPal, 103, -7},
		"a refund of an order that was proven long ago": {func(s reconciledShop) {
			s.PayPal.Advance(60 * 24 * time.Hour)
			wantReconciled(s.Shop, server.NewReconciliation{})
			s.must(s.PayPal.Refund(s.ana, ""))
		}, reconcile.ReturnOnlyAtPayPal, 103, -7},
		"a pending refund's end": {func(s reconciledShop) {
			s.PayPal.PendNextRefund()
			refund := tilltest.As[server.Refund](s.Admin().Key("p").Post("/v1/admin/orders/"+s.ana+"/refunds", nil))
			s.Must(s.PayPal.CompleteRefund(refund.ID))
		}, reconcile.ReturnDiffers, 103, -7},
		"a reversal": {func(s reconciledShop) { s.must(s.PayPal.Reverse(s.ana, "")) }, reconcile.ReturnOnlyAtPayPal, 103, -7},
		"a chargeback that is reported both ways": {func(s reconciledShop) {
			id, err := s.PayPal.OpenDispute(s.ana, "3.60")
			s.Must(err)
			s.Must(s.PayPal.ResolveDispute(id, true))
			s.must(s.PayPal.Reverse(s.ana, "3.60"))
		}, reconcile.ReturnOnlyAtPayPal, 103, 48},
		"a dispute's loss": {func(s reconciledShop) {
			id, err := s.PayPal.OpenDispute(s.ana, "")
			s.Must(err)
			s.Must(s.App.Checkout.FollowDispute(s.T.Context(), id, checkout.ByWebhook))
			s.PayPal.Advance(time.Hour)
			s.Must(s.PayPal.ResolveDispute(id, true))
		}, reconcile.ReturnDiffers, 103, -7},
		"a dead claim": {func(s reconciledShop) {
			id := s.Buyer("cy").Approved("starter", "launch")
			s.PayPal.FailNext(paypalemu.OpCapture, paypalemu.HTML500)
			s.Buyer("cy").Capture(id).Want(http.StatusAccepted)
			s.editOrder(id, func(o *checkout.Order) { o.Status = checkout.Failed })
		}, reconcile.DeadClaim, 103, 103},
		"a claim that no sweep ended": {func(s reconciledShop) {
			id := s.Buyer("cy").Approved("starter", "launch")
			s.PayPal.FailNext(paypalemu.OpCapture, paypalemu.HTML500)
			s.Buyer("cy").Capture(id).Want(http.StatusAccepted)
			wantReconciled(s.Shop, server.NewReconciliation{})
			s.PayPal.Advance(80 * time.Hour)
		}, reconcile.DeadClaim, 103, 103},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := newReconciledShop(t)
			c.plant(shop)
			shop.PayPal.Advance(time.Hour)
			found := runReconciliation(shop.Shop, server.NewReconciliation{})
			if found.Status != reconcile.Differences || !slices.Contains(findingKinds(found.Findings, reconcile.Open), c.kind) {
				t.Fatalf("the run is %s (%s) with %+v, want %s", found.Status, found.Error, found.Findings, c.kind)
			}
			shop.WantBalance("ana", c.before)

			mended := runReconciliation(shop.Shop, server.NewReconciliation{Repair: true})
			if mended.Status != reconcile.Consistent || mended.Repaired != found.Open {
				t.Fatalf("the repair of %d findings ended %s (%s) with %+v", found.Open, mended.Status, mended.Error, mended.Findings)
			}
			shop.WantBalance("ana", c.after)
			shop.WantUses("LAUNCH", 1)
			shop.PayPal.Advance(time.Minute)
			for _, day := range wantReconciled(shop.Shop, server.NewReconciliation{Full: true}).Totals {
				if day.Status != "ties" {
					t.Errorf("after the repair the totals are %+v", day)
				}
			}
		})
	}
}

func TestBrokenBooksAreFoundAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := newReconciledShop(t)
	s.PayPal.Advance(time.Hour)
	entry := func(id string, edit func(*credits.Entry)) func() { return tamper(s.Shop, credits.Journal, id, edit) }
	account := func(id string, edit func(*credits.Account)) func() { return tamper(s.Shop, credits.Accounts, id, edit) }
	coupon := func(edit func(*coupons.Coupon)) func() { return tamper(s.Shop, coupons.Coupons, "LAUNCH", edit) }
	standing := func(edit func(*referral.Standing)) func() {
		return tamper(s.Shop, referral.Standings, referral.StandingID("rui", s.Inspect(s.ana).CreatedAt.Year()), edit)
	}
	type order = checkout.Order
	for i, c := range []struct {
		kind  reconcile.Kind
		plant func() (undo func())
	}{
		{reconcile.PaymentOnlyInTill, func() func() {
			return tamper(s.Shop, checkout.Orders, "NEVERPAID00000001", func(o *order) {
				*o, _ = s.App.Checkout.Order(t.Context(), s.bo)
				o.ID, o.Payment.CaptureID = "NEVERPAID00000001", "NEVERCAPTURED0001"
			})
		}},
		{reconcile.PaymentDiffers, func() func() { return s.editOrder(s.ana, func(o *order) { o.Payment.Amount++ }) }},
		{reconcile.PaymentDiffers, func() func() { return s.editOrder(s.ana, func(o *order) { o.Payment.Currency = "EUR" }) }},
		{reconcile.PaymentDiffers, func() func() { return s.editOrder(s.ana, func(o *order) { o.Payment.Fee++ }) }},
		{reconcile.PaymentWithoutOrder, func() func() { return loseDocument(s.Shop, checkout.Orders, s.bo) }},
		{reconcile.ReturnOnlyInTill, func() func() {
			return s.editOrder(s.bo, func(o *order) {
				o.Returns = append(o.Returns, o.Returns[0])
				o.Returns[1].ID = "NEVERREFUNDED0001"
			})
		}},
		{reconcile.ReturnDiffers, func() func() { return s.editOrder(s.bo, func(o *order) { o.Returns[0].Amount++ }) }},
		{reconcile.RefundOwed, func() func() {
			return s.editOrder(s.bo, func(o *order) { o.Verdict, o.Status = checkout.Rejected, checkout.Failed })
		}},
		{reconcile.OrderInconsistent, func() func() { return s.editOrder(s.bo, func(o *order) { o.Status = checkout.Paid }) }},
		{reconcile.OrderInconsistent, func() func() {
			return s.editOrder(s.bo, func(o *order) { o.Returns = append(o.Returns, o.Returns[0]) })
		}},
		{reconcile.OrderInconsistent, func() func() { return s.editOrder(s.ana, func(o *order) { o.Terms.UnitPrice++ }) }},
		{reconcile.OrderEntries, func() func() { return loseDocument(s.Shop, credits.Journal, s.ana+":purchase") }},
		{reconcile.OrderEntries, func() func() { return loseDocument(s.Shop, credits.Journal, s.bo+":take_back:1") }},
		{reconcile.OrderEntries, func() func() { return entry(s.bo+":purchase", func(e *credits.Entry) { e.OrderID = s.ana }) }},
		{reconcile.OrderEntries, func() func() {
			return entry("again", func(e *credits.Entry) {
				*e = credits.Entry{ID: "again", UserID: "bo", OrderID: s.bo, Kind: credits.Purchase, Credits: 100, Seq: 3, At: s.PayPal.Now()}
			})
		}},
		{reconcile.OrderCoupon, func() func() { return s.editOrder(s.ana, func(o *order) { o.CouponUsed = "" }) }},
		{reconcile.OrderReward, func() func() { return s.editOrder(s.ana, func(o *order) { o.Reward = nil }) }},
		{reconcile.OrderReward, func() func() { return entry(s.ana+":reward", func(e *credits.Entry) { e.Credits++ }) }},
		{reconcile.EntryUnbalanced, func() func() { return entry(s.bo+":purchase", func(e *credits.Entry) { e.Against[credits.Sales]-- }) }},
		{reconcile.EntryWithoutOrder, func() func() { return loseDocument(s.Shop, checkout.Orders, s.ana) }},
		{reconcile.JournalBroken, func() func() { return entry(s.bo+":purchase", func(e *credits.Entry) { e.Balance++ }) }},
		{reconcile.AccountBalance, func() func() { return account("ana", func(a *credits.Account) { a.Balance++ }) }},
		{reconcile.AccountBalance, func() func() { return loseDocument(s.Shop, credits.Accounts, "bo") }},
		{reconcile.AccountBalance, func() func() { return account("new", func(a *credits.Account) { a.UserID, a.Balance = "new", 5 }) }},
		{reconcile.AccountHeld, func() func() { return account("ana", func(a *credits.Account) { a.Held++ }) }},
		{reconcile.CouponCount, func() func() { return coupon(func(c *coupons.Coupon) { c.Uses-- }) }},
		{reconcile.CouponCount, func() func() {
			return loseDocument(s.Shop, coupons.Tallies, coupons.Tally{Code: "LAUNCH", UserID: "ana"}.ID())
		}},
		{reconcile.CouponOverLimit, func() func() { return coupon(func(c *coupons.Coupon) { c.Uses, c.ImportedUses = 11, 10 }) }},
		{reconcile.ReferrerTotal, func() func() { return standing(func(r *referral.Standing) { r.Volume++ }) }},
		{reconcile.ReferrerTotal, func() func() { return standing(func(r *referral.Standing) { r.Earned++ }) }},
		{reconcile.ReferrerTotal, func() func() { return standing(func(r *referral.Standing) { r.Buyers++ }) }},
	} {
		undo := c.plant()
		report := runReconciliation(s.Shop, server.NewReconciliation{Full: true, Repair: true})
		if !slices.Contains(findingKinds(report.Findings, reconcile.Open), c.kind) || report.Repaired > 0 {
			t.Errorf("case %d: the run is %s (%s) with %+v, want %s", i, report.Status, report.Error, report.Findings, c.kind)
		}
		for _, finding := range report.Findings {
			if finding.Evidence == "" || finding.NextStep == "" {
				t.Errorf("case %d: %+v lacks its evidence or next step", i, finding)
			}
		}
		elsewhen := runReconciliation(s.Shop, server.NewReconciliation{From: "2020-01-01", To: "2020-01-31"})
		if elsewhen.Open != report.Open {
			t.Errorf("case %d: a run of another period turned %+v into %+v", i, report.Findings, elsewhen.Findings)
		}
		undo()
		wantReconciled(s.Shop, server.NewReconciliation{})
	}
}

func TestResolvedFindingStaysResolvedUntilItGrows(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	inflate := func() { tamper(shop.Shop, credits.Accounts, "ana", func(a *credits.Account) { a.Balance += 5 }) }
	inflate()
	runReconciliation(shop.Shop, server.NewReconciliation{})
	open := tilltest.As[server.List[reconcile.Finding]](shop.Admin().Get("/v1/admin/findings")).Data
	if len(open) != 1 || open[0].Evidence != "The balance is 108, but should be 103." {
		t.Fatalf("the open findings are %+v", open)
	}
	path := "/v1/admin/findings/" + open[0].ID + "/resolve"
	shop.Backend().Post(path, server.Resolution{Note: "a gift"}).Want(http.StatusUnauthorized)
	shop.Admin().Post(path, server.Resolution{Note: " "}).Want(http.StatusUnprocessableEntity)
	shop.Admin().Post("/v1/admin/findings/none/resolve", server.Resolution{Note: "a gift"}).WantCode("finding_unknown")
	for range 2 {
		shop.Admin().Post(path, server.Resolution{Note: "a gift"}).Want(http.StatusOK)
	}
	shop.Admin().Post(path, server.Resolution{Note: "something else"}).WantCode("finding_closed")
	wantReconciled(shop.Shop, server.NewReconciliation{Full: true})

	inflate()
	if report := runReconciliation(shop.Shop, server.NewReconciliation{}); report.Open != 1 {
		t.Errorf("a larger gap gave the findings %+v", report.Findings)
	}
}
