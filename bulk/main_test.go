package bulk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/till/till/bulk"
	"github.com/till/till/reconcile"
	"github.com/till/till/tilltest"
)

func TestMain(m *testing.M) { tilltest.Main(m) }

// desk is a shop and its bulk jobs.
type desk struct {
	*tilltest.Shop
	jobs bulk.Service
}

func newDesk(t testing.TB) desk {
	shop := tilltest.NewShop(t, tilltest.Config+"  rewarded_orders: all\n  referrer_tiers: [{from: 0, percent: 5}]\n")
	return desk{shop, jobsOf(shop.Instance)}
}

func jobsOf(instance *tilltest.Instance) bulk.Service {
	return bulk.Service{Store: instance.App.Store, Rules: instance.App.Coupons.Rules, Auth: instance.App.Auth}
}

func (d desk) importCoupons(file string, opts bulk.Options) (bulk.Report, error) {
	return d.jobs.ImportCoupons(d.T.Context(), strings.NewReader(file), opts)
}

func (d desk) importUsers(file string, opts bulk.Options) (bulk.Report, error) {
	return d.jobs.ImportUsers(d.T.Context(), strings.NewReader(file), opts)
}

func (d desk) export(campaign string) string {
	d.T.Helper()
	var file strings.Builder
	only := &campaign
	if campaign == "" {
		only = nil
	}
	_, err := d.jobs.ExportCoupons(d.T.Context(), &file, only, bulk.Options{})
	d.Must(err)
	return file.String()
}

// codes lists the stored coupons.
func (d desk) codes() (codes []string) {
	for line := range strings.Lines(d.export("")) {
		code, _, _ := strings.Cut(line, ",")
		codes = append(codes, code)
	}
	return codes[1:]
}

// wantCounts checks that an import succeeded, with so many rows created, updated and unchanged.
func (d desk) wantCounts(counts ...int) func(bulk.Report, error) {
	return func(report bulk.Report, err error) {
		d.T.Helper()
		if got := []int{report.Created, report.Updated, report.Unchanged}; err != nil || fmt.Sprint(got) != fmt.Sprint(counts) {
			d.T.Fatalf("got %+v and %v, want the counts %v", report, err, counts)
		}
	}
}

// wantFaults checks that an import was refused, with faults that start like these.
func (d desk) wantFaults(starts ...string) func(bulk.Report, error) {
	return func(report bulk.Report, err error) {
		d.T.Helper()
		if err == nil || len(report.Faults) != len(starts) {
			d.T.Fatalf("got %q and %v, want %q", report.Faults, err, starts)
		}
		for i, start := range starts {
			if got := report.Faults[i].Error(); !strings.HasPrefix(got, start) {
				d.T.Errorf("got %q, want %q", got, start)
			}
		}
	}
}

// wantSoundBooks has reconciliation check what an import wrote, and the sales made on top of it.
func (d desk) wantSoundBooks() {
	d.T.Helper()
	report, err := d.App.Reconcile.Run(d.T.Context(), reconcile.Options{Full: true})
	d.Must(err)
	if len(report.Findings) > 0 {
		d.T.Errorf("reconciliation found %+v", report.Findings)
	}
}

// numbered is a file whose rows differ in one number.
func numbered(header, row string, rows int) string {
	var file strings.Builder
	file.WriteString(header + "\n")
	for i := range rows {
		fmt.Fprintf(&file, row+"\n", i)
	}
	return file.String()
}

// cutAfterFirstBatch takes the database away once a stage has stored something.
func (d desk) cutAfterFirstBatch(stage string) bulk.Options {
	return bulk.Options{Progress: func(name string, done, _ int) {
		if name == stage && done > 0 {
			d.Stop()
		}
	}}
}

// restarted is the same shop on a new instance.
func (d desk) restarted() desk {
	d.Instance = d.AddInstance()
	return desk{d.Shop, jobsOf(d.Instance)}
}
