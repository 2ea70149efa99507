package e2e_test

import (
	"testing"

	"github.com/till/till/emulator/paypalemu"
)

// Taken for an unknown outcome, a refusal would keep the coupon's use, and the sweep would go on
// trying a payment that the buyer has given up.
func TestRefusedCardsAndAccountsEndTheOrderAtOnce(t *testing.T) {
	shop := storyShop(t)
	for _, issue := range []string{"PAYMENT_DENIED", "CARD_EXPIRED", "CARD_BRAND_NOT_SUPPORTED", "NOT_ENABLED_FOR_CARD_PROCESSING", "PAYEE_ACCOUNT_RESTRICTED"} {
		id := shop.Buyer("ana").Order("starter", "TEN")
		shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{Outcome: paypalemu.Refuses, Issue: issue}))
		shop.Buyer("ana").Capture(id).WantCode("payment_refused")
		shop.WantStatus(id, "failed")
		shop.WantUses("TEN", 0)
	}
}

// Taken for an unknown outcome, a refusal would block other refunds and could never be dismissed.
func TestRefundToOrFromAClosedAccountIsRefusedAtOnce(t *testing.T) {
	shop := storyShop(t)
	id := shop.Buyer("ana").Buy("starter")
	for _, issue := range []string{"PAYER_ACCOUNT_LOCKED_OR_CLOSED", "PAYEE_ACCOUNT_LOCKED_OR_CLOSED", "PAYEE_ACCOUNT_RESTRICTED", "REFUND_AMOUNT_TOO_LOW", "REFUND_IS_RESTRICTED"} {
		shop.PayPal.RefuseNextRefund(issue)
		shop.Admin().Key(issue).Post(refundPath(id), nil).WantCode("refund_refused")
	}
	wantQueueEmpty(shop)
	shop.WantBalance("ana", 100)
}
