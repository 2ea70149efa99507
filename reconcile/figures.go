package reconcile

import (
	"math/big"
	"slices"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/money"
	"github.com/till/till/referral"
)

// These repeat the checkout's arithmetic on purpose: a fault there must not be shared here.

func subtotalOf(t checkout.Terms) money.Amount { return t.UnitPrice * money.Amount(t.Quantity) }

func totalOf(t checkout.Terms) money.Amount {
	return subtotalOf(t) - t.CouponDiscount - t.ReferralDiscount
}

func creditsOf(t checkout.Terms) int64 { return int64(t.PackCredits + t.CouponBonus + t.ReferralBonus) }

func volumeOf(t checkout.Terms) int64 {
	return portion(int64(t.PackCredits), totalOf(t), subtotalOf(t))
}

// portion is whole × part ÷ total, rounded down.
func portion(whole int64, part, total money.Amount) int64 {
	if total == 0 {
		return 0
	}
	product := new(big.Int).Mul(big.NewInt(whole), big.NewInt(int64(part)))
	return product.Quo(product, big.NewInt(int64(total))).Int64()
}

func completed(order checkout.Order, kind checkout.ReturnKind) (sum money.Amount) {
	for _, r := range order.Returns {
		if r.Kind == kind && r.Status == checkout.Completed {
			sum += r.Amount
		}
	}
	return sum
}

// chargedBack counts once a chargeback that arrived both as a reversal and as a lost dispute.
func chargedBack(order checkout.Order) money.Amount {
	return max(completed(order, checkout.Reversal), completed(order, checkout.Dispute))
}

func returnedOn(order checkout.Order) money.Amount {
	if order.Payment == nil {
		return 0
	}
	return min(order.Payment.Amount, completed(order, checkout.Refund)+chargedBack(order))
}

// undone is the part of something that the order gave which its returns have undone.
func undone(order checkout.Order, given int64) int64 {
	return portion(given, returnedOn(order), totalOf(order.Terms))
}

// earnedOn takes the volume off from the highest tier down.
func earnedOn(volume int64, tiers referral.Tiers) int64 {
	var hundredths int64
	for _, tier := range slices.Backward(tiers) {
		if above := volume - int64(tier.From); above > 0 {
			hundredths, volume = hundredths+above*int64(tier.Percent), volume-above
		}
	}
	return hundredths / int64(money.Whole)
}

func written(currency money.Currency, amount money.Amount) string {
	return currency.Format(amount) + " " + string(currency)
}

// paidElsewhere marks an order whose payee was changed at PayPal, so that its money never came here.
func (s *Service) paidElsewhere(order checkout.Order) bool {
	return order.Payment != nil && order.Payment.Payee != "" && order.Payment.Payee != s.Checkout.MerchantID
}
