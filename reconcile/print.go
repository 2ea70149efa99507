package reconcile

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/till/till/internal/sheet"
)

// WriteTable writes the report for a person to read.
func (r Report) WriteTable(w io.Writer, zone *time.Location) error {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	local := func(t time.Time) string { return t.In(zone).Format("2006-01-02 15:04") }
	c := r.Checked
	line("Period\t%s to %s, %s", local(r.From), local(r.To), zone)
	line("Checked\torders %d, entries %d, accounts %d, coupons %d, referrers %d", c.Orders, c.Entries, c.Accounts, c.Coupons, c.Referrers)
	line("PayPal\ttransactions %d, other shops' %d, known until %s", c.Transactions, c.OtherShops, local(r.KnownUntil))
	if len(r.Totals) > 0 {
		line("\nDate\tCurrency\tGross\tRefunds\tFees\tNet\tNet at PayPal\tStatus")
	}
	for _, day := range r.Totals {
		till := day.Till
		line("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", day.Date, day.Currency, till.Gross, till.Refunds, till.Fees, till.Net, day.PayPal.Net, strings.ReplaceAll(day.Status, "_", " "))
	}
	if roll := r.Credits; roll != nil {
		line("\nCredits\tOpening\tSold\tGiven\tSpent\tTaken back\tWritten off\tClosing")
		line("\t%d\t%d\t%d\t%d\t%d\t%d\t%d", roll.Opening, roll.Sold, roll.Given, roll.Spent, roll.TakenBack, roll.WrittenOff, roll.Closing)
	}
	for _, f := range r.Findings {
		line("\n%s: %s, %s %s (finding %s)\n  %s", f.Status, f.Kind, f.About, printable(f.Subject), f.ID, printable(f.Evidence))
		if f.Status == Open {
			line("  Next: %s", f.NextStep)
		}
	}
	line("\nResult: %s. Open findings %d, repaired %d, orders not yet known %d.", r.Status, r.Open, r.Repaired, r.NotYetKnown)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// printable keeps a user ID or a participant's words from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// WriteFindings writes the findings as CSV.
func (r Report) WriteFindings(w io.Writer) error {
	return writeCSV(w, []string{"id", "status", "kind", "about", "subject", "evidence", "next_step", "found_at"}, r.Findings, func(f Finding) []string {
		return []string{f.ID, string(f.Status), string(f.Kind), f.About, f.Subject, f.Evidence, f.NextStep, f.FoundAt.UTC().Format(time.RFC3339)}
	})
}

// WriteTotals writes the totals as CSV.
func (r Report) WriteTotals(w io.Writer) error {
	header := []string{"date", "currency", "gross", "refunds", "fees", "net", "paypal_gross", "paypal_refunds", "paypal_fees", "paypal_net", "status"}
	return writeCSV(w, header, r.Totals, func(day DayTotals) []string {
		ours, theirs := day.Till, day.PayPal
		return []string{day.Date, day.Currency, ours.Gross, ours.Refunds, ours.Fees, ours.Net, theirs.Gross, theirs.Refunds, theirs.Fees, theirs.Net, day.Status}
	})
}

func writeCSV[T any](w io.Writer, header []string, rows []T, cells func(T) []string) error {
	out := sheet.NewWriter(w)
	if err := out.Write(header...); err != nil {
		return err
	}
	for _, row := range rows {
		if err := out.Write(cells(row)...); err != nil {
			return err
		}
	}
	return out.Flush()
}
