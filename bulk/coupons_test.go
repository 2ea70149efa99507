package bulk_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"

	"github.com/till/till/bulk"
	"github.com/till/till/coupons"
	"github.com/till/till/tilltest"
)

func (d desk) coupon(code string) coupons.Coupon {
	d.T.Helper()
	coupon, err := d.App.Coupons.Get(d.T.Context(), code)
	d.Must(err)
	return coupon
}

func TestAnExportHasEveryFieldOfTheAPI(t *testing.T) {
	header := "," + newDesk(t).export("")
	for field := range reflect.TypeFor[coupons.Spec]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !strings.Contains(header, ","+name+",") {
			t.Errorf("an export has no column %s", name)
		}
	}
}

func TestAnExportImportsBackUnchanged(t *testing.T) {
	old := newDesk(t)
	old.AddCoupon(`{"code": "once", "percent_off": 20, "max_uses": 1, "campaign": "spring"}`)
	old.AddCoupon(`{"code": "été", "name": "=1+1;@a \"b\",\r\n'-c", "percent_off": 0.5, "max_discount": {"USD": "1234.00", "JPY": "1500"},
		"bonus_credits": 5, "max_quantity": 3, "max_uses_per_user": 0, "starts_at": "2020-01-01T10:00:00.5Z", "expires_at": "2040-12-31",
		"packs": ["starter", "pro"], "min_subtotal": {"EUR": "5.5"}, "first_purchase_only": true, "user_id": "-ana", "combines_with_referral": true, "disabled": true}`)
	old.AddCoupon(`{"code": "007", "amount_off": {"USD": "5", "EUR": "4.50"}}`)
	old.Buyer("ana").Buy("starter", "once")
	file := old.export("")
	old.wantCounts(0, 0, 3)(old.importCoupons(file, bulk.Options{}))

	empty := newDesk(t)
	empty.wantCounts(3, 0, 0)(empty.importCoupons(file, bulk.Options{}))
	for _, code := range []string{"once", "été", "007"} {
		want := old.coupon(code)
		want.ImportedUses = want.Uses
		if diff := cmp.Diff(want, empty.coupon(code)); diff != "" {
			t.Error(diff)
		}
	}
	empty.Buyer("ben").Post("/v1/orders", tilltest.Basket("starter", "once")).WantCode("coupon_exhausted")
	empty.Buyer("ben").Buy("starter", "007")
	empty.wantSoundBooks()
	if spring := empty.export("spring"); strings.Count(spring, "\n") != 2 || !strings.Contains(spring, "\nONCE,") {
		t.Errorf("the campaign's export is %s", spring)
	}
}

func TestSpellingsGiveTheCleanFilesCoupons(t *testing.T) {
	d := newDesk(t)
	d.wantCounts(2, 0, 0)(d.importCoupons("code,percent_off,amount_off,expires_at,first_purchase_only\nA,12.5,,2040-12-31,true\nB,,USD 5.50,,false\n", bulk.Options{}))
	d.wantCounts(1, 0, 0)(d.importCoupons("code,amount_off\nC,EUR 4.50 USD 5.00\n", bulk.Options{}))
	for _, file := range []string{
		"\uFEFFOur coupons;;\r\n\r\nCode;Percent Off;Amount Off;Currency;Expires At;First purchase only\r\n a ;12,5 %;;;31.12.2040;WAHR\r\n;;;;;\r\nb;;5,50;usd;;nein\r\n",
		"CODE\tpercentOff\tAmount off (USD)\texpires-at\nA\t12.50%\t\tDec 31, 2040\nB\t\t$5.50\t\n",
		"code,amount_off\nB,5.5 usd\nC,\"5 USD, 4,50 EUR\"\n",
		"code,amount_off\nB,5.5 usd\nC,\"4,50 EUR,5 USD\"\n",
		"code,amount_off\nB,USD:5.50\nC,\"{\"\"USD\"\": \"\"5.00\"\", \"\"EUR\"\": \"\"4.50\"\"}\"\n",
		"code,amount_off.EUR\nB,\nC,4.50 €\n",
	} {
		d.wantCounts(0, 0, 2)(d.importCoupons(file, bulk.Options{}))
	}
}

func TestOneFaultKeepsTheWholeFileOut(t *testing.T) {
	d := newDesk(t)
	file := numbered("code,percent_off,amount_off,max_uses,expires_at,packs,uses", "C%d,10", 600) + strings.Join([]string{
		"c7,10", "1.2E+11,10", ",10", "REF-1,10", "D,0.1", "E,,5", "F,,USD 5 EUR", `G,10,,"1,234"`, "H,10,,,01/02/2030", "I,10,,,,gold", "J,10,,1,,,2", "K", `L,,"USD,5"`,
	}, "\n")
	d.wantFaults(
		`row 602, column code: "C7" is in row 9 too`,
		"row 603, column code: a spreadsheet has shortened this",
		"row 604, column code: the row has no code",
		"row 605, column code: REF- is kept",
		`row 606, column percent_off: "0.1" could mean`,
		`row 607, column amount_off: "5" names no currency`,
		`row 608, column amount_off: "USD 5 EUR" is not a list of amounts`,
		`row 609, column max_uses: "1,234" could mean`,
		`row 610, column expires_at: "01/02/2030" could be day first`,
		`row 611, column packs: there is no pack "gold"`,
		"row 612, column max_uses: 1 is fewer than the coupon's 2 uses",
		"row 613, column percent_off: a coupon needs",
		`row 614, column amount_off: "USD,5" is not a list of amounts`,
	)(d.importCoupons(file, bulk.Options{}))
	d.wantCounts(1, 0, 0)(d.importCoupons("code,percent_off\nA,10\n", bulk.Options{DryRun: true}))
	if stored := d.codes(); len(stored) > 0 {
		t.Errorf("%d coupons were stored", len(stored))
	}
}

func TestAWhollyWrongFileIsRefusedEarly(t *testing.T) {
	d := newDesk(t)
	before := d.Tap.Counts()
	report, err := d.importCoupons(numbered("code,percent_off,packs", "C%d,10,gold", 20_000), bulk.Options{})
	if !errors.Is(err, bulk.ErrFaulty) || len(report.Faults) != 100 || report.Faults[99].Row != 101 {
		t.Errorf("got %d faults and %v", len(report.Faults), err)
	}
	if reads := d.Tap.Counts().Sub(before).Reads; reads > 2500 {
		t.Errorf("the refusal took %d reads", reads)
	}
}

func TestAnOverwriteIsAskedForAndKeepsTheRest(t *testing.T) {
	d := newDesk(t)
	d.AddCoupon(`{"code": "A", "percent_off": 10, "max_uses": 5, "name": "Old"}`)
	const file = "code,percent_off,name\nA,20,\nB,5,\n"
	d.wantFaults(`row 2, column name: A exists with "Old" here, not ""`)(d.importCoupons(file, bulk.Options{}))

	sellMeanwhile := func(stage string, done, _ int) {
		if stage == "writing" && done == 0 {
			d.Buyer("ana").Buy("starter", "A")
		}
	}
	d.wantCounts(1, 1, 0)(d.importCoupons(file, bulk.Options{Overwrite: true, Progress: sellMeanwhile}))
	if a := d.coupon("A"); a.PercentOff != 2000 || a.Name != "" || a.MaxUses != 5 || a.Uses != 1 || a.ImportedUses != 0 {
		t.Errorf("the coupon is now %+v", a)
	}
	d.wantCounts(0, 1, 0)(d.importCoupons("code,disabled,uses\nA,yes,0\n", bulk.Options{Overwrite: true}))
	d.wantFaults("row 2, column uses: A has 1 uses in Till")(d.importCoupons("code,uses\nA,3\n", bulk.Options{Overwrite: true}))
	d.WantUses("A", 1)
}

func TestACouponMadeAfterTheCheckIsNotOverwritten(t *testing.T) {
	d := newDesk(t)
	_, err := d.importCoupons("code,percent_off\nA,20\n", bulk.Options{Progress: func(stage string, done, _ int) {
		if stage == "writing" && done == 0 {
			d.AddCoupon(`{"code": "A", "percent_off": 10}`)
		}
	}})
	if percent := d.coupon("A").PercentOff; !errors.Is(err, bulk.ErrOvertaken) || percent != 1000 {
		t.Errorf("got %v, and the coupon gives %v%%", err, percent)
	}
}

func TestAnInterruptedImportIsFinishedByTheNext(t *testing.T) {
	d := newDesk(t)
	file := numbered("code,percent_off", "C%d,10", 1600)
	if _, err := d.importCoupons(file, d.cutAfterFirstBatch("writing")); err == nil {
		t.Fatal("the import outlived its database")
	}
	d = d.restarted()
	d.Tap.FailNextCommit(true, codes.DeadlineExceeded)
	report, err := d.importCoupons(file, bulk.Options{})
	if stored := len(d.codes()); err != nil || report.Created == 0 || report.Unchanged < 500 || stored != 1600 {
		t.Errorf("got %+v and %v, with %d coupons stored", report, err, stored)
	}
}
