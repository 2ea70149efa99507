package reconcile

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/money"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/referral"
)

var exportColumns = []string{
	"date", "time", "type", "order_id", "transaction_id", "capture_id", "invoice_id", "user_id", "country",
	"currency", "gross", "discount", "fee", "net", "pack", "coupon", "referral_code", "pending",
}

var rowTypes = map[checkout.ReturnKind]string{
	payment: "payment", checkout.Refund: "refund", checkout.Reversal: "chargeback", checkout.Dispute: "chargeback",
}

// Export writes a period's payments, refunds and chargebacks as CSV, oldest first, from one
// snapshot. It writes nothing until it has read them all, so a failure cannot pass for a short month.
func (s *Service) Export(ctx context.Context, period Period, w io.Writer) error {
	at, err := s.Store.ReadTime(ctx)
	if err != nil {
		return err
	}
	type row struct {
		at    time.Time
		cells string
	}
	// Joined, a row takes half the memory that its cells would. No cell can hold this byte, which is not UTF-8.
	const separator = "\xff"
	var rows []row
	for order, err := range checkout.Orders.All(ctx, s.Store, movedSince(period.From, at)) {
		if err != nil {
			return err
		}
		for _, m := range s.cashFlow(order, period) {
			rows = append(rows, row{m.At, strings.Join(s.exportRow(order, m), separator)})
		}
		if len(rows) > sheet.MaxRows {
			return fault.ErrInvalid.Saying("The period has more than %d rows. Export it in parts.", sheet.MaxRows)
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.at.Compare(b.at) })
	return writeCSV(w, exportColumns, rows, func(r row) []string { return strings.Split(r.cells, separator) })
}

// exportRow gives money that left a minus sign, so that each column sums to the period's total.
func (s *Service) exportRow(order checkout.Order, m movement) []string {
	terms, format, local := order.Terms, m.Currency.Format, m.At.In(s.Zone)
	gross, fee := m.Amount, m.Fee
	var discount money.Amount
	if m.Kind != payment {
		gross, fee = -gross, -fee
	} else if m.Currency == terms.Currency {
		discount = terms.CouponDiscount + terms.ReferralDiscount
	}
	var pending string
	if m.Status == checkout.Waiting {
		pending, gross, discount, fee = format(gross), 0, 0, 0
	}
	var referralCode string
	if terms.Referral != nil && terms.Referral.First {
		referralCode = referral.Code(terms.Referral.Referrer)
	}
	return []string{
		local.Format(time.DateOnly), local.Format(time.TimeOnly), rowTypes[m.Kind], order.ID, m.ID, order.Payment.CaptureID, order.InvoiceID,
		order.UserID, order.Payment.Country, string(m.Currency), format(gross), format(discount), format(fee), format(gross - fee),
		terms.Pack, terms.Coupon, referralCode, pending,
	}
}
