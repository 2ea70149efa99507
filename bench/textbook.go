package main

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/firestore"
	"github.com/labstack/echo/v4"
	"google.golang.org/api/option"

	"github.com/till/till/app"
	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/internal/store"
)

// textbook is the usual design in its best honest form: a pre-check, PayPal's capture, and one
// RunTransaction with a single read. It keeps Till's documents, but writes blindly wherever it can,
// has no tiers, and learns that a coupon has run out only after charging for it.
type textbook struct {
	db *firestore.Client
	// till lends its Firebase Auth and PayPal clients, so that those cost both designs the same.
	till *app.App
	// lock, if set, lets one transaction of this process run at a time.
	lock *sync.Mutex
}

func (w *world) textbook(ctx context.Context, till *app.App, locked bool) *textbook {
	conn, err := firestoreemu.Dial(w.firebase.Firestore.Host, w.tap.DialOptions()...)
	must(err)
	db, err := firestore.NewClientWithDatabase(ctx, w.project, "till", option.WithGRPCConn(conn))
	must(err)
	w.cleanup = append(w.cleanup, func() { _ = db.Close() })
	t := &textbook{db: db, till: till}
	if locked {
		t.lock = &sync.Mutex{}
	}
	return t
}

func (t *textbook) handler() http.Handler {
	e := echo.New()
	e.POST("/v1/orders/:id/capture", func(c echo.Context) error {
		ctx := c.Request().Context()
		token, err := t.till.Auth.VerifyIDToken(ctx, strings.TrimPrefix(c.Request().Header.Get("Authorization"), "Bearer "))
		if err != nil {
			return echo.ErrUnauthorized
		}
		order, err := t.Capture(ctx, token.UID, c.Param("id"))
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, map[string]any{"id": order.ID, "status": order.Status, "credits": order.Terms.Credits()})
	})
	return e
}

func (t *textbook) Capture(ctx context.Context, userID, id string) (order checkout.Order, err error) {
	snapshot, err := t.doc("orders", id).Get(ctx)
	if err != nil {
		return order, err
	}
	if err := snapshot.DataTo(&order); err != nil || order.UserID != userID {
		return order, errors.New("no such order")
	}
	if order.Status == checkout.Paid {
		return order, nil
	}
	remote, err := t.till.Checkout.PayPal.CaptureOrder(ctx, id, id)
	if err != nil || !remote.Capture.Paid() || remote.Capture.Amount != order.Terms.Total() {
		return order, errors.Join(errors.New("not paid"), err)
	}
	capture := remote.Capture
	order.Status, order.Payment = checkout.Paid, &checkout.Payment{
		CaptureID: capture.ID, Status: checkout.Completed, Currency: capture.Currency, Amount: capture.Amount, Fee: capture.Fee,
		Payee: capture.PayeeID, Payer: checkout.PayerHash(remote.PayerID), Country: remote.PayerCountry, At: capture.CreatedAt,
	}
	if t.lock != nil {
		t.lock.Lock()
		defer t.lock.Unlock()
	}
	return order, t.db.RunTransaction(ctx, func(_ context.Context, tx *firestore.Transaction) error { return t.settle(tx, order) })
}

func (t *textbook) settle(tx *firestore.Transaction, order checkout.Order) error {
	terms, payer, now := order.Terms, order.Payment.Payer, time.Now()
	refs := []*firestore.DocumentRef{t.doc("orders", order.ID), t.doc("accounts", order.UserID)}
	tallies := []coupons.Tally{{Code: terms.Coupon, UserID: order.UserID, Uses: 1}, {Code: terms.Coupon, Payer: payer, Uses: 1}}
	if terms.Coupon != "" {
		refs = append(refs, t.doc("coupons", terms.Coupon), t.doc("coupon_tallies", tallies[0].ID()), t.doc("coupon_tallies", tallies[1].ID()))
	} else if terms.Referral != nil {
		refs = append(refs, t.doc("payers", payer))
	}
	read, err := tx.GetAll(refs)
	if err != nil {
		return err
	}
	if status, _ := read[0].DataAt("status"); status == string(checkout.Paid) {
		return nil
	}
	var account credits.Account
	_ = read[1].DataTo(&account) // A new buyer has none.

	var writes []error
	if terms.Coupon != "" {
		var coupon coupons.Coupon
		if err := read[2].DataTo(&coupon); err != nil || coupon.Uses >= coupon.MaxUses || read[3].Exists() || read[4].Exists() {
			return errors.New("the coupon is used up")
		}
		writes = append(writes, tx.Update(refs[2], []firestore.Update{{Path: "uses", Value: coupon.Uses + 1}}), tx.Create(refs[3], tallies[0]), tx.Create(refs[4], tallies[1]))
	} else if referral := terms.Referral; referral != nil {
		if account.HasPaid || read[2].Exists() {
			return errors.New("not a first order")
		}
		writes = append(writes,
			tx.Set(t.doc("accounts", referral.Referrer), map[string]any{"v": store.Format, "balance": firestore.Increment(referral.Flat)}, firestore.MergeAll),
			t.post(tx, credits.NewEntry(order.ID+":reward", referral.Referrer, credits.Reward, credits.Amount(referral.Flat), credits.Referrals), order, now))
	}
	entry := credits.NewEntry(order.ID+":purchase", order.UserID, credits.Purchase, terms.Credits(), credits.Sales)
	entry.Seq, entry.Balance = account.Entries+1, account.Balance+entry.Credits
	return errors.Join(append(writes,
		t.post(tx, entry, order, now),
		tx.Set(refs[1], map[string]any{"v": store.Format, "user_id": order.UserID, "balance": entry.Balance, "entries": entry.Seq, "has_paid": true}, firestore.MergeAll),
		tx.Set(t.doc("payers", payer), map[string]any{"v": store.Format, "has_paid": true}),
		tx.Update(refs[0], []firestore.Update{{Path: "status", Value: order.Status}, {Path: "payment", Value: order.Payment}, {Path: "settled_at", Value: now}}),
	)...)
}

func (t *textbook) post(tx *firestore.Transaction, entry credits.Entry, order checkout.Order, now time.Time) error {
	entry.OrderID, entry.At = order.ID, now
	return tx.Create(t.doc("journal", entry.ID), struct {
		credits.Entry
		Format int `firestore:"v"`
	}{entry, store.Format})
}

func (t *textbook) doc(collection, id string) *firestore.DocumentRef {
	return t.db.Collection(collection).Doc(id)
}
