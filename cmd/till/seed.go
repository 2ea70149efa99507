package main

import (
	"context"
	"errors"

	"github.com/till/till/coupons"
	"github.com/till/till/emulator/authemu"
	"github.com/till/till/internal/idempotency"
)

const samplePassword = "password"

var sampleUsers = []authemu.User{
	{ID: "ana"}, {ID: "ben"}, {ID: "chi"},
	{ID: "admin", Claims: map[string]any{"admin": true}},
	{ID: "support", Claims: map[string]any{"support": true}},
}

var sampleCoupons = []coupons.Spec{
	{Code: "LAUNCH20", Name: "20% off, with a referral code too", PercentOff: 20, MaxUses: new(int64(100)), CombinesWithReferral: true},
	{Code: "FIVEOFF", Name: "5 dollars or euros off", AmountOff: map[string]string{"USD": "5.00", "EUR": "5.00"}},
	{Code: "FREEPACK", Name: "A free pack for three buyers", PercentOff: 100, MaxUses: new(int64(3))},
	{Code: "LASTYEAR", Name: "An offer that has ended", PercentOff: 50, ExpiresAt: "2025-12-31"},
}

// seed adds the sample users and coupons. A joined emulator may have them already.
func (d devShop) seed(ctx context.Context) error {
	for _, user := range sampleUsers {
		user.Email, user.Password = user.ID+"@example.com", samplePassword
		if _, err := d.firebase.Users(d.Settings.Project).CreateUser(ctx, user); err != nil {
			return err
		}
	}
	for _, spec := range sampleCoupons {
		if _, err := d.Coupons.Create(ctx, idempotency.New("dev", ""), spec); err != nil && !errors.Is(err, coupons.ErrExists) {
			return err
		}
	}
	return nil
}
