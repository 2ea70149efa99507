package paypal_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
)

const day = 24 * time.Hour

// sell makes a sale and lets time pass, count times over. It returns the capture IDs.
func (a *account) sell(count int, gap time.Duration) (ids []string) {
	a.t.Helper()
	for range count {
		orderID, err := a.emu.ForeignPayment("5.00", "USD", "", "")
		check(a.t, err)
		ids = append(ids, a.emu.Payment(orderID).CaptureID)
		a.emu.Advance(gap)
	}
	return ids
}

func (a *account) searchIDs(from, to time.Time) (ids []string, knownUntil time.Time) {
	a.t.Helper()
	knownUntil, err := a.Search(a.t.Context(), from, to, func(row paypal.Transaction) error {
		ids = append(ids, row.ID)
		return nil
	})
	check(a.t, err)
	return ids, knownUntil
}

func TestSearchGivesEachRowOnce(t *testing.T) {
	for name, test := range map[string]struct {
		quirks paypalemu.Quirks
		sales  int
		gap    time.Duration
	}{
		"on the edges of windows": {paypalemu.Quirks{SearchZone: "+0000"}, 5, 31*day - time.Second},
		"over several pages":      {paypalemu.Quirks{SearchZone: "+00:00"}, 1001, time.Minute},
		"in halved windows":       {paypalemu.Quirks{SearchLimit: 3}, 50, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, test.quirks)
			from := a.emu.Now().Add(-31*day + time.Second)
			want := a.sell(test.sales, test.gap)
			got, knownUntil := a.searchIDs(from, a.emu.Now())
			wantEqual(t, want, got)
			wantEqual(t, a.emu.Now(), knownUntil)
		})
	}
}

func TestAdjacentSearchesNeitherOverlapNorLeaveAGap(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	from := a.emu.Now()
	want := a.sell(4, time.Second)
	for offset, inFirst := range map[time.Duration]int{time.Second: 1, 1500 * time.Millisecond: 2} {
		first, _ := a.searchIDs(from, from.Add(offset))
		second, _ := a.searchIDs(from.Add(offset), a.emu.Now())
		wantEqual(t, [][]string{want[:inFirst], want[inFirst:]}, [][]string{first, second})
	}
}

func TestSearchSaysHowFarPayPalKnows(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{SearchDelay: 150 * time.Minute})
	from := a.emu.Now()
	sales := a.sell(4, time.Hour)
	got, knownUntil := a.searchIDs(from, from.Add(90*day))
	wantEqual(t, sales[:2], got)
	wantEqual(t, from.Add(90*time.Minute), knownUntil)

	recent := a.emu.Now().Add(-time.Hour)
	got, knownUntil = a.searchIDs(recent, a.emu.Now())
	wantEqual(t, nil, got)
	wantEqual(t, recent, knownUntil)
}

func TestSearchStopsWithTheCause(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{SearchLimit: 2})
	from, stop := a.emu.Now(), errors.New("stop")
	a.sell(1, time.Hour)
	if _, err := a.Search(t.Context(), from, a.emu.Now(), func(paypal.Transaction) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("the caller's error became %v", err)
	}
	a.sell(3, 0)
	knownUntil, err := a.Search(t.Context(), from, from.Add(day), func(paypal.Transaction) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "RESULTSET_TOO_LARGE") || knownUntil.After(a.emu.Now()) {
		t.Errorf("too many rows in one second: known until %v, %v", knownUntil, err)
	}
}

func TestSearchTellsSalesFromMoneyGoingBack(t *testing.T) {
	a := newAccount(t, paypalemu.Quirks{})
	order, at := a.paid(), a.emu.Now()
	refund, err := a.emu.Refund(order.ID, "1.00")
	check(t, err)
	reversal, err := a.emu.Reverse(order.ID, "2.00")
	check(t, err)
	var got []paypal.Transaction
	_, err = a.Search(t.Context(), at, at.Add(time.Second), func(row paypal.Transaction) error {
		got = append(got, row)
		return nil
	})
	check(t, err)
	sale, invoice := order.Capture.ID, order.InvoiceID
	wantEqual(t, []paypal.Transaction{
		{ID: sale, InvoiceID: invoice, Status: "S", Kind: paypal.Sale, Currency: "USD", Amount: 1800, Fee: -order.Capture.Fee, At: at},
		{ID: refund, ReferenceID: sale, InvoiceID: invoice, Status: "S", Kind: paypal.RefundRow, Currency: "USD", Amount: -100, At: at},
		{ID: reversal, ReferenceID: sale, InvoiceID: invoice, Status: "S", Kind: paypal.Reversal, Currency: "USD", Amount: -200, At: at},
	}, got)
}
