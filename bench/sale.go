package main

import (
	"context"
	"crypto/rand"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/emulator/authemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/store"
)

// The code that every order of a sale carries.
const (
	noCode       = ""
	couponCode   = "FLASH"
	referrer     = "popular"
	referralCode = "REF-" + referrer
)

// ticket is one new buyer's approved order.
type ticket struct {
	userID, token, orderID string
	// paid is set once a capture has been answered with success.
	paid bool
}

// sale prepares approved orders, each of a buyer and a payer of its own.
func (w *world) sale(ctx context.Context, code string, orders int) []ticket {
	switch code {
	case couponCode:
		_, err := w.office.Coupons.Create(ctx, idempotency.New("bench", ""), coupons.Spec{Code: code, PercentOff: 20, MaxUses: new(int64(orders))})
		must(err)
	case referralCode:
		w.signUp(ctx, referrer)
	}
	tickets := make([]ticket, orders)
	inParallel(orders, 256, func(i int) {
		t := &tickets[i]
		t.userID = rand.Text()
		t.token = w.signUp(ctx, t.userID)
		order, err := w.office.Checkout.Create(ctx, idempotency.New("bench", ""), checkout.Buyer{ID: t.userID},
			checkout.Purchase{Basket: checkout.Basket{Pack: "starter", Currency: "USD", Quantity: 1, Codes: []string{code}}})
		must(err)
		t.orderID = order.ID
		must(w.paypal.Approve(order.ID, paypalemu.Approval{}))
	})
	return tickets
}

func (w *world) signUp(ctx context.Context, userID string) (token string) {
	token, err := w.firebase.Users(w.project).CreateUser(ctx, authemu.User{ID: userID, Anonymous: true})
	must(err)
	return token
}

func inParallel(count, atOnce int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range count {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait()
}

// checkBooks compares what is stored with what PayPal charged and what the buyers were told.
func (w *world) checkBooks(ctx context.Context, code string, tickets []ticket, tiered bool) {
	db := w.office.Store
	granted := make([]bool, len(tickets))
	inParallel(len(tickets), 256, func(i int) {
		t := tickets[i]
		keys := []store.Key{checkout.Orders.Key(t.orderID), credits.Accounts.Key(t.userID), credits.Journal.Key(t.orderID + ":purchase")}
		var err error
		granted[i], err = store.View(ctx, db, keys, func(tx *store.Tx) (bool, error) {
			order, _ := checkout.Orders.Get(tx, t.orderID)
			entry, _ := credits.Journal.Get(tx, t.orderID+":purchase")
			balance, charges, paid := credits.AccountOf(tx, t.userID).Balance, w.paypal.Payment(t.orderID).Charges, order.Status == checkout.Paid
			if paid && (balance != order.Terms.Credits() || charges != 1) || !paid && (t.paid || balance != 0) || entry.Credits != balance {
				return paid, fmt.Errorf("wrong books: order %s is %s after %d charges, with a balance of %d", t.orderID, order.Status, charges, balance)
			}
			return paid, nil
		})
		must(err)
	})
	var sold int64
	for _, paid := range granted {
		if paid {
			sold++
		}
	}
	got, want := w.sharedCount(ctx, code), sold
	if code == referralCode {
		want = 20 * sold
		if volume := 89 * sold; tiered { // 100 credits, of which 8.99 in 9.99 were paid for
			want += (5*min(volume, 10000) + 10*max(volume-10000, 0)) / 100
		}
	}
	if code != noCode && got != want {
		must(fmt.Errorf("wrong books: %s stands at %d after %d orders, not %d", code, got, sold, want))
	}
}

// sharedCount is the coupon's uses or the referrer's balance.
func (w *world) sharedCount(ctx context.Context, code string) int64 {
	if code == couponCode {
		coupon, err := w.office.Coupons.Get(ctx, code)
		must(err)
		return coupon.Uses
	}
	account, err := w.office.Credits.Account(ctx, referrer)
	must(err)
	return int64(account.Balance)
}
