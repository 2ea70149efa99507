package bulk_test

import (
	"net/http"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/till/till/bulk"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/store"
	"github.com/till/till/tilltest"
)

const customers = `user_id,balance,has_paid,payer_id,referred_by,used_coupons
ana,120,,QYR5Z8XDVJNXQ,rui,launch
ben,-5,yes,,,
chi,0,no,,,
`

func TestImportedCustomersAreNotNew(t *testing.T) {
	d := newDesk(t)
	d.AddCoupon(`{"code": "LAUNCH", "percent_off": 10}`)
	d.AddCoupon(`{"code": "WELCOME", "percent_off": 10, "first_purchase_only": true}`)
	ana, chi := d.Buyer("ana"), d.Buyer("chi")
	d.Buyer("rui")
	report, err := d.importUsers(customers, bulk.Options{DryRun: true})
	if want := (bulk.Strangers{Count: 1, FirstRow: 3, FirstID: "ben"}); err != nil || report.Strangers != want {
		t.Errorf("got %+v and %v, want %+v", report, err, want)
	}
	d.WantBalance("ana", 0)
	d.wantCounts(3, 0, 0)(d.importUsers(customers, bulk.Options{}))
	d.WantBalance("ana", 120)
	d.WantBalance("ben", -5)

	for code, refusal := range map[string]string{"WELCOME": "coupon_not_first_order", "REF-chi": "referral_not_first_order", "LAUNCH": "coupon_already_used"} {
		ana.Post("/v1/orders", tilltest.Basket("starter", code)).WantCode(refusal)
		// A new account changes nothing while the payer is the same.
		fresh := d.Buyer("for-" + code)
		id := fresh.Order("starter", code)
		d.Must(d.PayPal.Approve(id, paypalemu.Approval{PayerID: "QYR5Z8XDVJNXQ"}))
		fresh.Capture(id).WantCode(refusal)
	}
	chi.Buy("starter", "WELCOME")
	ana.Buy("starter")
	d.WantBalance("rui", 5)

	d.wantCounts(0, 0, 3)(d.importUsers(customers, bulk.Options{}))
	d.WantBalance("ana", 220)
	d.wantSoundBooks()
}

func TestACustomerIsImportedOnce(t *testing.T) {
	d := newDesk(t)
	d.AddCoupon(`{"code": "LAUNCH", "percent_off": 10}`)
	d.Buyer("ben").Buy("starter")
	d.wantCounts(3, 0, 0)(d.importUsers(customers, bulk.Options{}))
	d.WantBalance("ben", 95)
	d.wantFaults(`row 2, column balance: "ana" was imported with a balance of 120`, "row 3, column used_coupons", "row 4, column has_paid")(
		d.importUsers("user_id,balance,used_coupons\nana,121\nben,-5,LAUNCH\nchi,0\ndee,7\n", bulk.Options{}))
	d.WantBalance("dee", 0)

	d.Backend().Do(http.MethodDelete, tilltest.UserPath("ana"), nil)
	d.wantCounts(0, 0, 3)(d.importUsers(customers, bulk.Options{}))
	d.WantBalance("ana", 0)
	d.wantSoundBooks()
}

func TestFaultsInAFileOfCustomers(t *testing.T) {
	d := newDesk(t)
	d.Backend().Do(http.MethodDelete, tilltest.UserPath("gone"), nil)
	d.wantFaults("row 1, column balance: the header lacks")(d.importUsers("user_id\nana\n", bulk.Options{}))
	d.wantFaults(
		`row 3, column user_id: "a" is in row 2 too`,
		"row 4, column balance: the balance is missing",
		`row 5, column balance: "1.5" is not a whole number`,
		"row 6, column has_paid: a customer with a payer_id has paid",
		`row 7, column payer_id: "e@example.com" is not a PayPal payer ID`,
		"row 8, column referred_by: nobody can",
		"row 9, column used_coupons: there is no coupon OLD",
		`row 10, column user_id: "gone" has been deleted`,
		`row 11, column user_id: "Total" looks like a row of totals`,
		`row 12, column user_id: "NULL" stands for no user`,
		"row 13, column referred_by: 200 may be the end of a balance",
	)(d.importUsers(`User ID;Balance;Has paid;Payer ID;Referred by;Used coupons
a;1
a;1
b;
c;1.5
d;1;no;QYR5Z8XDVJNXQ
e;1;;e@example.com
f;1;;;REF-f
g;1;;;;old
gone;1
Total;9
NULL;1
h;1;;;200`, bulk.Options{}))
	d.WantBalance("a", 0)
}

func TestAnInterruptedCutOverOpensEachAccountOnce(t *testing.T) {
	d := newDesk(t)
	d.AddCoupon(`{"code": "LAUNCH", "percent_off": 10}`)
	const users = 300
	file := numbered("user_id,balance,payer_id,used_coupons", "u%d,10,QYR5Z8XDVJNXQ,LAUNCH", users)
	if _, err := d.importUsers(file, d.cutAfterFirstBatch("writing")); err == nil {
		t.Fatal("the import outlived its database")
	}
	d = d.restarted()
	d.Tap.FailNextCommit(true, codes.DeadlineExceeded)
	_, err := d.importUsers(file, bulk.Options{})
	d.Must(err)

	var balances, entries, uses int64
	for account, err := range credits.Accounts.All(t.Context(), d.App.Store, store.Query{}) {
		d.Must(err)
		balances, entries = balances+int64(account.Balance), entries+account.Entries
	}
	for tally, err := range coupons.Tallies.All(t.Context(), d.App.Store, store.Query{}) {
		d.Must(err)
		uses += tally.ImportedUses
	}
	if balances != 10*users || entries != users || uses != 2*users {
		t.Errorf("there are %d credits in %d entries, and %d uses by account and by payer", balances, entries, uses)
	}
}

func TestAPlaceholderIsNoReferrer(t *testing.T) {
	d := newDesk(t)
	d.wantCounts(2, 0, 0)(d.importUsers("user_id,balance,referred_by\nana,5,NULL\nben,5,N/A\n", bulk.Options{}))
	d.wantCounts(0, 0, 2)(d.importUsers("user_id,balance,referred_by\nana,5,\nben,5,\n", bulk.Options{}))
}
