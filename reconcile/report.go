package reconcile

import (
	"context"
	"time"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// ErrReportUnknown refuses an ID that no run has.
var ErrReportUnknown = fault.NotFound("reconciliation_unknown", "There is no such reconciliation.")

// Outcome is where a run stands.
type Outcome string

// The outcomes. A run that repaired everything it found is Consistent.
const (
	Running     Outcome = "running"
	Consistent  Outcome = "consistent"
	Differences Outcome = "differences"
	Failed      Outcome = "failed"
)

// keptFindings is how many findings a stored report repeats. The findings themselves are all kept.
const keptFindings = 100

// Report is a run: what it covers, how far it has got and what it found.
type Report struct {
	ID         string    `firestore:"id" json:"id"`
	Status     Outcome   `firestore:"status" json:"status" enum:"running,consistent,differences,failed"`
	By         string    `firestore:"by" json:"by"`
	Full       bool      `firestore:"full" json:"full" doc:"All history was recomputed, as it is in a shop's first run, unless that is a daily one."`
	Repair     bool      `firestore:"repair" json:"repair"`
	From       time.Time `firestore:"from" json:"from"`
	To         time.Time `firestore:"to" json:"to" doc:"The first moment that is not covered."`
	KnownUntil time.Time `firestore:"known_until" json:"known_until" doc:"How far PayPal's records reached."`
	StartedAt  time.Time `firestore:"started_at" json:"started_at"`
	FinishedAt time.Time `firestore:"finished_at,omitempty" json:"finished_at,omitzero"`
	Error      string    `firestore:"error,omitempty" json:"error,omitempty"`

	Checked     Checked `firestore:"checked" json:"checked"`
	NotYetKnown int     `firestore:"not_yet_known" json:"not_yet_known" doc:"Orders on which PayPal has yet to report. The next run looks at them again."`
	Open        int     `firestore:"open" json:"open" doc:"Findings that were open at the end, including those of earlier runs."`
	Repaired    int     `firestore:"repaired" json:"repaired"`

	Findings []Finding   `firestore:"findings" json:"findings" nullable:"false" doc:"The open and the repaired. A stored report keeps the first 100."`
	Totals   []DayTotals `firestore:"totals" json:"totals" nullable:"false"`
	Credits  *CreditRoll `firestore:"credits,omitempty" json:"credits,omitempty" doc:"Only in full runs and runs with dates."`

	// Due is when an unfinished run may be taken up by any instance.
	Due   time.Time `firestore:"due,omitempty" json:"-"`
	Place place     `firestore:"place" json:"-"`
}

// Checked counts what a run looked at.
type Checked struct {
	Transactions int `firestore:"transactions" json:"transactions" doc:"This shop's payments and returns in PayPal's records."`
	OtherShops   int `firestore:"other_shops" json:"other_shops" doc:"Payments and returns on the same PayPal account that were left alone."`
	Orders       int `firestore:"orders" json:"orders"`
	Entries      int `firestore:"entries" json:"entries"`
	Accounts     int `firestore:"accounts" json:"accounts"`
	Coupons      int `firestore:"coupons" json:"coupons"`
	Referrers    int `firestore:"referrers" json:"referrers"`
}

// place is all that another instance needs to go on with a run.
type place struct {
	// Holder is whoever is at work on the run. Nobody else may store its progress.
	Holder string `firestore:"holder"`
	// Dated marks a run of a period that the operator chose.
	Dated  bool   `firestore:"dated"`
	Stage  int    `firestore:"stage"`
	Cursor string `firestore:"cursor"`
	// Searched is how far the search of PayPal's records has come, and Window the length of its next step.
	Searched time.Time     `firestore:"searched"`
	Window   time.Duration `firestore:"window"`
	// Snapshot is the one read time of the totals, which was taken at SnapshotAt by the shop's clock.
	Snapshot   time.Time `firestore:"snapshot"`
	SnapshotAt time.Time `firestore:"snapshot_at"`
	Sums       []daySums `firestore:"sums"`
	// Refusal is why PayPal's part was left out.
	Refusal string `firestore:"refusal"`
}

var reports = store.NewCollection[Report]("reconciliations")

// Report reads a stored report.
func (s *Service) Report(ctx context.Context, id string) (Report, error) {
	report, found, err := reports.Read(ctx, s.Store, id)
	if err == nil && !found {
		err = ErrReportUnknown
	}
	return report, err
}

// Reports lists the runs, newest first.
func (s *Service) Reports(ctx context.Context, cursor string, limit int) (store.Page[Report], error) {
	return reports.Page(ctx, s.Store, store.Query{OrderBy: "started_at", Descending: true, Spread: true}, cursor, limit)
}
