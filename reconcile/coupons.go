package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/internal/store"
)

// checkAllCoupons reaches the coupons that count uses although no order led to them.
func (r *run) checkAllCoupons(ctx context.Context) (bool, error) {
	if !r.Full {
		return true, nil
	}
	return nextPage(ctx, r, coupons.Coupons, store.Query{}, func(at time.Time, all []coupons.Coupon) error {
		used := slices.DeleteFunc(all, func(c coupons.Coupon) bool { return c.Uses == c.ImportedUses })
		return r.checkCoupons(ctx, at, mapped(used, func(c coupons.Coupon) string { return c.Code }))
	})
}

// couponUser is an account or a PayPal payer.
type couponUser struct{ userID, payer string }

func (u couponUser) String() string {
	if u.payer != "" {
		return "payer " + u.payer
	}
	return "user " + u.userID
}

// checkCoupons counts each coupon's orders again. Whether an order should count is its own check.
func (r *run) checkCoupons(ctx context.Context, at time.Time, codes []string) error {
	codes = slices.DeleteFunc(codes, func(code string) bool { return code == "" || r.visited[subject{aboutCoupon, code}] })
	stored, err := readAt(ctx, r.Store, coupons.Coupons, at, codes)
	if err != nil {
		return err
	}
	checked, err := r.checkEach(ctx, aboutCoupon, codes, func(ctx context.Context, d *differences) error {
		coupon := stored[d.subject]
		var uses int64
		byUser := map[couponUser]int64{}
		theirs := store.Query{Where: map[string]any{"coupon_used": d.subject}, OrderBy: "created_at", Descending: true, Spread: true, At: at}
		err := scan(ctx, r.Store, checkout.Orders, theirs, func(order checkout.Order) {
			uses++
			byUser[couponUser{userID: order.UserID}]++
			if order.Claim != nil && order.Claim.Payer != "" {
				byUser[couponUser{payer: order.Claim.Payer}]++
			}
		})
		if err != nil {
			return err
		}
		compare(d, CouponCount, "The count of uses", coupon.Uses, coupon.ImportedUses+uses)
		checkLimit(d, "all buyers", uses, coupon.ImportedUses, coupon.MaxUses)
		return r.checkTallies(ctx, d, at, coupon.MaxUsesPerUser, byUser)
	})
	r.Checked.Coupons += checked
	return err
}

func (r *run) checkTallies(ctx context.Context, d *differences, at time.Time, limit int64, uses map[couponUser]int64) error {
	check := func(tally coupons.Tally) {
		user := couponUser{tally.UserID, tally.Payer}
		compare(d, CouponCount, "The count of uses by "+user.String(), tally.Uses, tally.ImportedUses+uses[user])
		checkLimit(d, user.String(), uses[user], tally.ImportedUses, limit)
		delete(uses, user)
	}
	if err := scan(ctx, r.Store, coupons.Tallies, store.Query{Where: map[string]any{"code": d.subject}, At: at}, check); err != nil {
		return err
	}
	for user := range uses {
		check(coupons.Tally{UserID: user.userID, Payer: user.payer})
	}
	return nil
}

// checkLimit lets imported uses alone pass a limit, since Till had no say in them.
func checkLimit(d *differences, who string, uses, imported, limit int64) {
	if limit > 0 && uses > 0 && uses+imported > limit {
		d.add(CouponOverLimit, []any{who, uses}, "It has %d uses by %s, and the limit is %d.", uses+imported, who, limit)
	}
}
