package e2e_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func exportedOrders(shop *tilltest.Shop, from, to string, columns ...int) (rows []string) {
	shop.T.Helper()
	file := shop.Admin().Get("/v1/admin/order-export?" + url.Values{"from": {from}, "to": {to}}.Encode()).Want(http.StatusOK).Body
	records, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	shop.Must(err)
	for _, record := range records {
		var cells []string
		for _, column := range columns {
			cells = append(cells, record[column])
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

func TestDayClosesInTheShopsTimeZone(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config+"time_zone: Asia/Tokyo\n")
	shop.AddCoupon(`{"code": "launch", "percent_off": 20}`)
	early := shop.Buyer("ana").Buy("starter")
	now := shop.PayPal.Now().In(shop.App.Config.Zone)
	midnight := time.Date(now.Year(), now.Month(), now.Day()+3, 0, 0, 0, 0, now.Location())
	day := midnight.Add(-time.Hour)
	shop.PayPal.Advance(day.Sub(now))

	shop.Buyer("=bo").Buy("pro", "launch")
	shop.PayPal.Advance(time.Minute)
	shop.Admin().Key("r").Post("/v1/admin/orders/"+early+"/refunds", `{"amount": "3.00"}`).Want(http.StatusOK)
	shop.PayPal.Advance(time.Minute)
	dispute, err := shop.PayPal.OpenDispute(early, "2.00")
	shop.Must(err)
	shop.Must(shop.PayPal.ResolveDispute(dispute, true))
	_, err = shop.PayPal.Reverse(early, "2.00")
	shop.Must(err)
	shop.PayPal.Advance(2 * time.Minute)
	runReconciliation(shop, server.NewReconciliation{Repair: true})
	shop.PayPal.Advance(time.Hour)
	// PayPal's history has this one after midnight, and its API before.
	straddling := shop.Buyer("cy").Buy("starter")
	tamper(shop, checkout.Orders, straddling, func(o *checkout.Order) { o.Payment.At = midnight.Add(-time.Second) })
	shop.Buyer("di").Buy("pro")
	shop.PayPal.Advance(2 * time.Hour)

	date := day.Format(time.DateOnly)
	report := wantReconciled(shop, server.NewReconciliation{From: date, To: day.Format("2 Jan 2006")})
	money := reconcile.MoneyTotals{Gross: "73.19", Refunds: "5.00", Fees: "3.54", Net: "64.65"}
	if diff := cmp.Diff([]reconcile.DayTotals{{Date: date, Currency: "USD", Till: money, PayPal: money, Status: "ties"}}, report.Totals); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(&reconcile.CreditRoll{Opening: 100, Sold: 1000, TakenBack: 50, Closing: 1050}, report.Credits); diff != "" {
		t.Error(diff)
	}
	want := []string{
		"date type user_id country gross discount fee net coupon",
		date + " payment '=bo US 63.20 15.80 2.70 60.50 LAUNCH",
		date + " refund ana US -3.00 0.00 0.00 -3.00 ",
		date + " chargeback ana US -2.00 0.00 0.00 -2.00 ",
		date + " payment cy US 9.99 0.00 0.84 9.15 ",
	}
	if diff := cmp.Diff(want, exportedOrders(shop, date, date, 0, 2, 7, 8, 10, 11, 12, 13, 15)); diff != "" {
		t.Error(diff)
	}
	for _, ask := range []server.NewReconciliation{{From: "03/04/2020"}, {From: "2020-02-01", To: "2020-01-31"}, {From: date, Full: true}, {From: "2999-01-01"}} {
		shop.Admin().Post("/v1/admin/reconciliations", ask).Want(http.StatusUnprocessableEntity)
	}
	wantReconciled(shop, server.NewReconciliation{From: "2001-01-01", To: "2001-01-31"})
	shop.Admin().Get("/v1/admin/order-export?from=soon").Want(http.StatusUnprocessableEntity)
}

func TestReconcileCommand(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	till := func(status int, want string, args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		command := tillCommandIn(shop.Shop, args...)
		command.Stderr = &stderr
		stdout, _ := command.Output()
		if all := string(stdout) + stderr.String(); command.ProcessState.ExitCode() != status || !strings.Contains(all, want) {
			t.Errorf("till %v: got status %d and\n%s\nwant %d and %q", args, command.ProcessState.ExitCode(), all, status, want)
		}
		return stdout
	}
	till(0, "Result: consistent", "reconcile")
	till(0, ",USD,17.18,3.00,1.58,12.60,", "reconcile", "--totals")
	till(0, ",LAUNCH,REF-rui", "orders", "export", "--from", "2020-01-01")

	tamper(shop.Shop, credits.Accounts, "ana", func(a *credits.Account) { a.Balance++ })
	t.Logf("\n%s", till(1, "open: account_balance, account ana", "reconcile", "--full"))
	till(1, ",open,account_balance,account,ana,", "reconcile", "--csv")
	var report reconcile.Report
	if shop.Must(json.Unmarshal(till(1, "", "reconcile", "--json", "--repair"), &report)); report.Open != 1 {
		t.Errorf("the report is %+v", report)
	}

	till(2, "is not a date", "reconcile", "--from", "soon")
	shop.PayPal.SetDown(true)
	till(2, "PayPal answered 503", "reconcile")
}
