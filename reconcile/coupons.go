package reconcile

import (
	"context"
	"maps"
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

// usersOf lists whom an order's use of its coupon counts against.
func usersOf(order checkout.Order) []couponUser {
	users := []couponUser{{userID: order.UserID}}
	if order.Claim != nil && order.Claim.Payer != "" {
		users = append(users, couponUser{payer: order.Claim.Payer})
	}
	return users
}

// usesOf selects the orders that count as a coupon's uses. Whether one should is that order's own check.
func usesOf(code string, at time.Time) store.Query {
	return store.Query{Where: map[string]any{"coupon_used": code}, OrderBy: "created_at", Descending: true, Spread: true, At: at}
}

// checkCouponsOf checks the coupons of some orders. Short of a full run, a coupon that is much used
// has its total counted by Firestore, and only these orders' buyers looked at.
func (r *run) checkCouponsOf(ctx context.Context, at time.Time, orders []checkout.Order) error {
	users := map[string][]couponUser{}
	for _, order := range orders {
		if code := order.Terms.Coupon; code != "" {
			users[code] = append(users[code], usersOf(order)...)
		}
	}
	codes := slices.Collect(maps.Keys(users))
	stored, err := readAt(ctx, r.Store, coupons.Coupons, at, codes)
	if err != nil {
		return err
	}
	var quiet []string
	for _, code := range codes {
		if r.Full || stored[code].Uses <= busy {
			quiet = append(quiet, code)
		} else if err := r.checkBusyCoupon(ctx, at, stored[code], users[code]); err != nil {
			return err
		}
	}
	return r.checkCoupons(ctx, at, quiet)
}

func (r *run) checkBusyCoupon(ctx context.Context, at time.Time, coupon coupons.Coupon, users []couponUser) error {
	checked, err := r.checkEach(ctx, aboutCoupon, []string{coupon.Code}, func(ctx context.Context, d *differences) error {
		uses, err := checkout.Orders.Count(ctx, r.Store, usesOf(coupon.Code, at))
		checkTotal(d, coupon, uses)
		return err
	})
	if r.Checked.Coupons += checked; err != nil {
		return err
	}
	idOf := func(user couponUser) string {
		return coupons.Tally{Code: coupon.Code, UserID: user.userID, Payer: user.payer}.ID()
	}
	tallies, err := readAt(ctx, r.Store, coupons.Tallies, at, mapped(users, idOf))
	if err != nil {
		return err
	}
	found, err := inParallel(ctx, users, func(ctx context.Context, user couponUser) ([]difference, error) {
		theirs := store.Query{Where: map[string]any{"coupon_used": coupon.Code, "user_id": user.userID}, At: at}
		if user.payer != "" {
			theirs.Where = map[string]any{"coupon_used": coupon.Code, "claim.payer": user.payer}
		}
		var uses int64
		err := scan(ctx, r.Store, checkout.Orders, theirs, func(checkout.Order) { uses++ })
		d := &differences{about: aboutCoupon, subject: coupon.Code}
		checkTally(d, coupon, user, tallies[idOf(user)], uses)
		return d.found, err
	})
	if err != nil {
		return err
	}
	return r.record(ctx, slices.Concat(found...))
}

// checkCoupons counts each coupon's orders again, in all and by buyer.
func (r *run) checkCoupons(ctx context.Context, at time.Time, codes []string) error {
	codes = slices.DeleteFunc(codes, func(code string) bool { return r.visited[subject{aboutCoupon, code}] })
	stored, err := readAt(ctx, r.Store, coupons.Coupons, at, codes)
	if err != nil {
		return err
	}
	checked, err := r.checkEach(ctx, aboutCoupon, codes, func(ctx context.Context, d *differences) error {
		coupon := stored[d.subject]
		var uses int64
		byUser := map[couponUser]int64{}
		err := scan(ctx, r.Store, checkout.Orders, usesOf(d.subject, at), func(order checkout.Order) {
			uses++
			for _, user := range usersOf(order) {
				byUser[user]++
			}
		})
		if err != nil {
			return err
		}
		checkTotal(d, coupon, uses)
		err = scan(ctx, r.Store, coupons.Tallies, store.Query{Where: map[string]any{"code": d.subject}, At: at}, func(tally coupons.Tally) {
			user := couponUser{tally.UserID, tally.Payer}
			checkTally(d, coupon, user, tally, byUser[user])
			delete(byUser, user)
		})
		for user, uses := range byUser {
			checkTally(d, coupon, user, coupons.Tally{}, uses)
		}
		return err
	})
	r.Checked.Coupons += checked
	return err
}

func checkTotal(d *differences, coupon coupons.Coupon, uses int64) {
	compare(d, CouponCount, "The count of uses", coupon.Uses, coupon.ImportedUses+uses)
	checkLimit(d, "all buyers", uses, coupon.ImportedUses, coupon.MaxUses)
}

func checkTally(d *differences, coupon coupons.Coupon, user couponUser, tally coupons.Tally, uses int64) {
	compare(d, CouponCount, "The count of uses by "+user.String(), tally.Uses, tally.ImportedUses+uses)
	checkLimit(d, user.String(), uses, tally.ImportedUses, coupon.MaxUsesPerUser)
}

// checkLimit lets imported uses alone pass a limit, since Till had no say in them.
func checkLimit(d *differences, who string, uses, imported, limit int64) {
	if limit > 0 && uses > 0 && uses+imported > limit {
		d.add(CouponOverLimit, []any{who, uses}, "It has %d uses by %s, and the limit is %d.", uses+imported, who, limit)
	}
}
