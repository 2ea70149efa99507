package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
)

// longestCapture is the longest that PayPal can keep an unpaid order.
const longestCapture = 72 * time.Hour

// checkVerdict compares an order's status and verdict with its money.
func (s *Service) checkVerdict(d *differences, order checkout.Order) {
	total, payment, returned := totalOf(order.Terms), order.Payment, returnedOn(order)
	paid := payment != nil && payment.Status == checkout.Completed
	allowed := []checkout.Status{checkout.Created, checkout.Capturing, checkout.Pending, checkout.Failed, checkout.Expired}
	switch {
	case order.Verdict == "":
	case paid && returned == payment.Amount:
		allowed = []checkout.Status{checkout.Refunded}
	case order.Verdict == checkout.Rejected:
		allowed = []checkout.Status{checkout.Failed, checkout.Expired}
	case returned > 0:
		allowed = []checkout.Status{checkout.PartiallyRefunded}
	default:
		allowed = []checkout.Status{checkout.Paid}
	}
	if !slices.Contains(allowed, order.Status) {
		d.add(OrderInconsistent, order.Status, "The order is %s, but its verdict and returns make it one of %v.", order.Status, allowed)
	}
	switch {
	case order.Verdict == "" && paid:
		d.add(OrderInconsistent, "unsettled", "Payment %s is completed, but the order has no verdict.", payment.CaptureID)
	case order.Verdict == checkout.Granted && (total != 0 || payment != nil) &&
		(!paid || payment.Amount != total || payment.Currency != order.Terms.Currency || s.paidElsewhere(order)):
		d.add(OrderInconsistent, "unpaid", "Credits were granted without a completed payment of %s to this merchant.", written(order.Terms.Currency, total))
	case order.Verdict == checkout.Rejected && paid && returned < payment.Amount && !s.paidElsewhere(order) && !refundUnderWay(order):
		d.add(RefundOwed, returned, "The payment was rejected (%s), but %s has not gone back.", order.Failure, written(payment.Currency, payment.Amount-returned))
	}
	if quantity := order.Terms.Quantity; quantity < 1 || quantity > checkout.MaxQuantity {
		d.add(OrderInconsistent, "quantity", "The order is for %d packs, which no buyer may ask for.", quantity)
	}
	booked := map[string]bool{}
	for _, r := range order.Returns {
		if booked[r.ID] && r.ID != "" {
			d.add(OrderInconsistent, r.ID, "The %s %s is booked more than once.", r.Kind, r.ID)
		}
		booked[r.ID] = true
	}
}

func refundUnderWay(order checkout.Order) bool {
	return slices.ContainsFunc(order.Returns, func(r checkout.Return) bool {
		return r.Kind == checkout.Refund && (r.Status == checkout.Requested || r.Status == checkout.Waiting)
	})
}

// checkClaim checks that an order holds something limited only while it is paid or being paid.
func (s *Service) checkClaim(d *differences, order checkout.Order) {
	inFlight := order.Status == checkout.Capturing || order.Status == checkout.Pending
	switch {
	case order.Claim == nil && order.CouponUsed == "" && order.Verdict != checkout.Granted:
	case order.Verdict != checkout.Granted && !inFlight:
		d.add(DeadClaim, "", "The order is %s, but still holds its claim.", order.Status).repair = func(ctx context.Context) error {
			return s.Checkout.ReturnDeadClaim(ctx, order.ID, checkout.ByReconcile)
		}
	case order.Status == checkout.Capturing && s.Store.Now().Sub(order.CreatedAt) > longestCapture:
		d.add(DeadClaim, "", "The order has held its claim for longer than PayPal keeps an order.").repair = func(ctx context.Context) error {
			_, err := s.Checkout.Refresh(ctx, order, checkout.ByReconcile)
			return err
		}
	case order.CouponUsed != order.Terms.Coupon:
		d.add(OrderCoupon, "", "The order was priced with the coupon %q, but counts as a use of %q.", order.Terms.Coupon, order.CouponUsed)
	}
}

// posted sums an order's entries of one kind.
type posted struct{ count, credits, flat int64 }

// checkEntries checks that an order has exactly the entries that its terms and returns call for.
func checkEntries(d *differences, order checkout.Order, entries []credits.Entry) {
	owners := map[credits.Kind]string{}
	var granted, purchases int64
	if order.Verdict == checkout.Granted {
		granted, purchases = creditsOf(order.Terms), 1
		owners[credits.Purchase], owners[credits.TakeBack] = order.UserID, order.UserID
	}
	if order.Reward != nil && order.Terms.Referral != nil {
		owners[credits.Reward], owners[credits.RewardTakeBack] = order.Terms.Referral.Referrer, order.Terms.Referral.Referrer
	}
	sums := map[credits.Kind]posted{}
	for _, entry := range entries {
		if owners[entry.Kind] != entry.UserID {
			d.add(OrderEntries, entry.ID, "Entry %s, a %s of %d credits for %s, does not belong to this order.", entry.ID, entry.Kind, entry.Credits, entry.UserID)
			continue
		}
		sum := sums[entry.Kind]
		sum.count, sum.credits = sum.count+1, sum.credits+int64(entry.Credits)
		if audit := entry.Audit; audit != nil {
			sum.flat += int64(audit.Flat)
		}
		sums[entry.Kind] = sum
	}
	compare(d, OrderEntries, "The number of purchase entries", sums[credits.Purchase].count, purchases)
	compare(d, OrderEntries, "The sum of purchase entries", sums[credits.Purchase].credits, granted)
	due := undone(order, granted) - int64(order.TakenBack.Forgiven)
	compare(d, OrderEntries, "The sum of take-back entries", -sums[credits.TakeBack].credits, due)
	compare(d, OrderEntries, "The order's record of credits taken back", int64(order.TakenBack.Buyer), due)
	if order.Reward != nil {
		checkReward(d, order, entries, sums)
	}
}

func checkReward(d *differences, order checkout.Order, entries []credits.Entry, sums map[credits.Kind]posted) {
	terms := order.Terms.Referral
	if terms == nil || order.Verdict != checkout.Granted {
		d.add(OrderReward, "", "The order records a reward, but is not a paid order with a referrer.")
		return
	}
	volume := volumeOf(order.Terms)
	compare(d, OrderReward, "The order's volume", int64(order.Reward.Share.Volume), volume)
	compare(d, OrderReward, "The order's flat reward", order.Reward.Share.Flat, terms.Flat)
	compare(d, OrderReward, "The volume taken back", int64(order.TakenBack.Referrer.Volume), undone(order, volume))
	compare(d, OrderReward, "The flat reward in the journal", sums[credits.Reward].flat+sums[credits.RewardTakeBack].flat, terms.Flat-undone(order, terms.Flat))
	for _, entry := range entries {
		if audit := entry.Audit; audit != nil && entry.Kind == credits.Reward {
			earned := earnedOn(audit.VolumeBefore+volume, terms.Tiers) - earnedOn(audit.VolumeBefore, terms.Tiers)
			compare(d, OrderReward, "The volume in entry "+entry.ID, audit.VolumeAfter-audit.VolumeBefore, volume)
			compare(d, OrderReward, "Entry "+entry.ID, int64(entry.Credits), terms.Flat+earned)
		}
	}
}

// checkRewardGiven finds a reward that was left out. Settlement withholds one only from a referrer
// who is deleted, who was referred by the buyer, or who has paid with the same PayPal account.
func checkRewardGiven(d *differences, order checkout.Order, referrer credits.Account) {
	if !referrer.Deleted && referrer.ReferredBy != order.UserID && !slices.Contains(referrer.Payers, order.Payment.Payer) {
		d.add(OrderReward, "", "The order was referred by %s, who got no reward.", order.Terms.Referral.Referrer)
	}
}

func lacksReward(order checkout.Order) bool {
	return order.Verdict == checkout.Granted && order.Terms.Referral != nil && order.Payment != nil && order.Reward == nil
}
