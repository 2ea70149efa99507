package bulk_test

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/till/till/bulk"
	"github.com/till/till/coupons"
	"github.com/till/till/tilltest"
)

func spring(count int) bulk.Campaign {
	return bulk.Campaign{Name: "spring", Count: count, Prefix: "spring", Coupon: coupons.Spec{PercentOff: 20}}
}

func (d desk) wantGenerated(request bulk.Campaign, opts bulk.Options, created, stored int) {
	d.T.Helper()
	result, err := d.jobs.Generate(d.T.Context(), request, opts)
	if got := len(d.codes()); err != nil || result.Created != created || got != stored {
		d.T.Fatalf("got %+v and %v with %d stored, want %d created and %d stored", result, err, got, created, stored)
	}
}

func TestGeneratedCodesAreSingleUseAndReadable(t *testing.T) {
	d := newDesk(t)
	d.wantGenerated(spring(200), bulk.Options{DryRun: true}, 200, 0)
	d.Tap.FailNextCommit(true, codes.DeadlineExceeded)
	d.Tap.FailNextCommit(true, codes.DeadlineExceeded)
	d.wantGenerated(spring(200), bulk.Options{}, 200, 200)
	made, shape, seen := d.codes(), regexp.MustCompile(`^SPRING(-[^0OQ1IL2Z5S68BU-]{4}){4}$`), map[rune]bool{}
	for _, code := range made {
		if !shape.MatchString(code) {
			t.Fatalf("%s has the wrong shape", code)
		}
		seen[rune(code[len(code)-1])] = true
	}
	if len(seen) < 18 {
		t.Errorf("200 codes end in only %d different characters", len(seen))
	}
	d.Buyer("ana").Buy("starter", strings.ToLower(made[0]))
	d.Buyer("ben").Post("/v1/orders", tilltest.Basket("starter", made[0])).WantCode("coupon_exhausted")

	d.wantGenerated(spring(200), bulk.Options{}, 0, 200)
	d.wantGenerated(spring(50), bulk.Options{}, 0, 200)
	d.wantGenerated(spring(230), bulk.Options{}, 30, 230)
	d.WantUses(made[0], 1)

	other := newDesk(t)
	other.wantGenerated(spring(1), bulk.Options{}, 1, 1)
	if code := other.codes()[0]; strings.Contains(d.export(""), code) {
		t.Errorf("%s follows from the request alone", code)
	}
}

func TestADoubleClickMakesOneCampaign(t *testing.T) {
	d := newDesk(t)
	var clicks sync.WaitGroup
	for _, jobs := range []bulk.Service{d.jobs, d.jobs, jobsOf(d.AddInstance())} {
		clicks.Go(func() {
			if result, err := jobs.Generate(t.Context(), spring(60), bulk.Options{}); err != nil || result.Count != 60 {
				t.Errorf("got %+v and %v", result, err)
			}
		})
	}
	clicks.Wait()
	if stored := len(d.codes()); stored != 60 {
		t.Errorf("%d codes were made", stored)
	}
}

func TestAnInterruptedCampaignIsFinishedByTheNextRun(t *testing.T) {
	d := newDesk(t)
	if _, err := d.jobs.Generate(t.Context(), spring(1600), d.cutAfterFirstBatch("generating")); err == nil {
		t.Fatal("the run outlived its database")
	}
	d = d.restarted()
	early := d.codes()
	d.Buyer("ana").Buy("starter", early[0])
	result, err := d.jobs.Generate(t.Context(), spring(1600), bulk.Options{})
	if stored := len(d.codes()); err != nil || stored != 1600 || result.Created == 0 || result.Created > 1600-len(early) {
		t.Errorf("got %+v and %v, with %d codes stored", result, err, stored)
	}
	d.WantUses(early[0], 1)
}

func TestCampaignRefusals(t *testing.T) {
	d := newDesk(t)
	d.wantGenerated(spring(1), bulk.Options{}, 1, 1)
	for want, edit := range map[string]func(*bulk.Campaign){
		`percent_off "20", not "30"`:    func(c *bulk.Campaign) { c.Coupon.PercentOff = 30 },
		`prefix "SPRING-", not ""`:      func(c *bulk.Campaign) { c.Prefix = "" },
		"prefix: REF- is kept":          func(c *bulk.Campaign) { c.Prefix = "ref" },
		"count: 1000001 is not from":    func(c *bulk.Campaign) { c.Count = 1_000_001 },
		"campaign: it needs a name":     func(c *bulk.Campaign) { c.Name = " " },
		"code: the codes are generated": func(c *bulk.Campaign) { c.Coupon.Code = "A" },
	} {
		request := spring(5)
		edit(&request)
		if _, err := d.jobs.Generate(t.Context(), request, bulk.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	var file strings.Builder
	if _, err := d.jobs.ExportCoupons(t.Context(), &file, new("sprign"), bulk.Options{}); !errors.Is(err, bulk.ErrNoCampaign) || file.Len() > 0 || len(d.codes()) != 1 {
		t.Errorf("got %v and %q", err, &file)
	}
}
