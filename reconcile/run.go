package reconcile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// A stage works in steps of about a page. The run's place is stored after each, and a step can be
// repeated, so that any instance can go on after a crash.
var stages = []struct {
	name string
	step func(*run, context.Context) (done bool, err error)
}{
	{"journal", (*run).checkJournal},
	{"accounts", (*run).checkAllAccounts},
	{"PayPal transactions", (*run).searchPayPal},
	{"PayPal disputes", (*run).listDisputes},
	{"orders", (*run).checkMovedOrders},
	{"waiting orders", (*run).checkWaitingOrders},
	{"coupons", (*run).checkAllCoupons},
	{"referrers", (*run).checkAllReferrers},
	{"earlier findings", (*run).recheckFindings},
	{"totals", (*run).sumOrders},
	{"credits", (*run).rollCredits},
	{"ties", (*run).checkTotals},
}

// overlap is how much of one run's period the next covers again: PayPal's longest stated delay.
const overlap = 3 * time.Hour

// Options say what a run covers. The zero value checks what has changed since the last run.
type Options struct {
	Period
	Full, Repair bool
	By           string
	// Progress, if set, hears of each step.
	Progress func(stage string, checked Checked)
}

// run is one instance's turn at a report.
type run struct {
	*Service
	Report
	stage    string
	progress func(string, Checked)
	// visited holds the subjects that this turn has checked, so that a busy one is checked once.
	visited map[subject]bool
	// met holds the IDs of the findings that this turn has met.
	met map[string]bool
}

type subject struct{ about, id string }

// Run reconciles to the end. The report that it gives holds every finding.
func (s *Service) Run(ctx context.Context, opts Options) (Report, error) {
	return s.RunFor(ctx, opts, 0)
}

// RunFor is Run, but leaves to the sweep whatever does not fit in the budget.
func (s *Service) RunFor(ctx context.Context, opts Options, budget time.Duration) (Report, error) {
	report, err := s.plan(ctx, strings.ToLower(rand.Text()), opts)
	if err != nil {
		return report, err
	}
	report.Place.Holder, report.Due = rand.Text(), report.StartedAt.Add(lease(budget))
	err = store.Do(ctx, s.Store, []store.Key{reports.Key(report.ID)}, func(tx *store.Tx) error {
		reports.Put(tx, report.ID, report)
		return nil
	})
	if err != nil {
		return report, err
	}
	return s.takeTurn(ctx, report, budget, opts.Progress)
}

// plan works out a run's period.
func (s *Service) plan(ctx context.Context, id string, opts Options) (Report, error) {
	now, dated := s.Store.Now(), opts.Period != Period{}
	if dated && opts.Full {
		return Report{}, fault.ErrInvalid.Saying("A full run covers all history, so it takes no dates.")
	}
	if opts.From.After(now) {
		return Report{}, fault.ErrInvalid.Saying("from: it is in the future")
	}
	m, err := s.marks(ctx)
	if err != nil {
		return Report{}, err
	}
	end := now.Add(time.Microsecond)
	// A daily run is never full: adding up one very busy coupon may not fit in any of its turns.
	full := opts.Full || !dated && m.Since.IsZero() && opts.By != bySchedule
	report := Report{
		ID: id, Status: Running, By: opts.By, Full: full, Repair: opts.Repair,
		From: opts.From, To: earliest(cmp.Or(opts.To, end), end), StartedAt: now,
		Place: place{Dated: dated, Window: firstWindow},
	}
	if !dated && !report.Full {
		report.From = m.Since
	}
	if report.From.IsZero() {
		report.From, err = s.firstDay(ctx, report.To)
	}
	report.KnownUntil = report.From
	return report, err
}

// firstDay is the start of the day of the shop's first order.
func (s *Service) firstDay(ctx context.Context, end time.Time) (time.Time, error) {
	first, _, err := checkout.Orders.First(ctx, s.Store, store.Query{OrderBy: "created_at", Spread: true})
	year, month, day := earliest(cmp.Or(first.CreatedAt, end), end).In(s.Zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, s.Zone).UTC(), err
}

// lease is how long others leave a run alone after its latest step.
func lease(budget time.Duration) time.Duration { return cmp.Or(2*budget, time.Hour) }

var errTakenOver = errors.New("another instance has taken the run over")

// takeTurn works on a report that the caller holds, until it is finished or the budget is spent.
func (s *Service) takeTurn(ctx context.Context, report Report, budget time.Duration, progress func(string, Checked)) (Report, error) {
	if budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, budget)
		defer cancel()
	}
	r := &run{Service: s, Report: report, progress: progress, visited: map[subject]bool{}, met: map[string]bool{}}
	for r.Status == Running {
		if err := r.advance(ctx, budget); err != nil {
			// A call can meet its deadline a moment before the context does.
			deadline, _ := ctx.Deadline()
			return s.interrupt(ctx, r.Report, err, budget > 0 && (ctx.Err() != nil || time.Until(deadline) < time.Second))
		}
	}
	if r.Status == Failed {
		return r.Report, errors.New(r.Error)
	}
	return r.Report, nil
}

func (r *run) advance(ctx context.Context, budget time.Duration) error {
	if r.Place.Stage >= len(stages) {
		if err := r.finish(ctx, budget > 0); err != nil {
			return err
		}
		return r.save(ctx)
	}
	stage := stages[r.Place.Stage]
	r.stage = stage.name
	done, err := stage.step(r, ctx)
	if err != nil {
		return fmt.Errorf("checking %s: %w", stage.name, err)
	}
	r.tell()
	if done {
		r.Place.Stage, r.Place.Cursor = r.Place.Stage+1, ""
	}
	r.Due = r.Store.Now().Add(lease(budget))
	return r.save(ctx)
}

func (r *run) tell() {
	if r.progress != nil {
		r.progress(r.stage, r.Checked)
	}
}

// finish sums a run up. Inside the server it is brief, and lists no more than a stored report does.
func (r *run) finish(ctx context.Context, brief bool) error {
	open := []Finding{}
	r.Open = 0
	err := scan(ctx, r.Store, findings, findingsThatAre(Open), func(f Finding) {
		if r.Open++; !brief || r.Open <= keptFindings {
			open = append(open, f)
		}
	})
	if err != nil {
		return err
	}
	r.Report.Findings = append(open, r.Report.Findings...)
	r.Totals, r.Error = r.totals(), r.Place.Refusal
	r.FinishedAt, r.Due, r.Place.Sums = r.Store.Now(), time.Time{}, nil
	switch {
	case r.Error != "":
		r.Status = Failed
	case r.Open > 0:
		r.Status = Differences
	default:
		r.Status = Consistent
	}
	return nil
}

func (r *run) save(ctx context.Context) error {
	report := r.Report
	report.Findings = slices.Clone(report.Findings[:min(len(report.Findings), keptFindings)])
	report.Place.Sums = slices.Clone(report.Place.Sums)
	if report.Credits != nil {
		report.Credits = new(*report.Credits)
	}
	keys := []store.Key{reports.Key(report.ID)}
	caughtUp := !report.Place.Dated && (report.Status == Consistent || report.Status == Differences)
	if caughtUp {
		keys = append(keys, allMarks.Key(marksID))
	}
	return store.Do(ctx, r.Store, keys, func(tx *store.Tx) error {
		if stored, _ := reports.Get(tx, report.ID); stored.Place.Holder != report.Place.Holder {
			return errTakenOver
		}
		reports.Put(tx, report.ID, report)
		if caughtUp {
			editMarks(tx, func(m *marks) { m.Since = latest(m.Since, earliest(report.KnownUntil, report.StartedAt.Add(-overlap))) })
		}
		return nil
	})
}

// interrupt ends a turn at the run's last stored place. A run that only ran out of time goes on
// later, and so does a daily one that failed. Any other has someone waiting to hear why it failed.
func (s *Service) interrupt(ctx context.Context, held Report, cause error, outOfTime bool) (Report, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	report, err := store.Run(ctx, s.Store, []store.Key{reports.Key(held.ID)}, func(tx *store.Tx) (Report, error) {
		report, _ := reports.Get(tx, held.ID)
		if report.Place.Holder != held.Place.Holder || report.Status != Running {
			return report, nil
		}
		report.Place.Holder, report.Place.Window = "", max(report.Place.Window/4, time.Second)
		switch young := tx.Now.Sub(report.StartedAt) < giveUpAfter; {
		case young && outOfTime:
			report.Due = tx.Now
		case young && report.By == bySchedule:
			report.Error, report.Due = clipped(cause.Error()), tx.Now.Add(retryAfter)
		default:
			report.Error, report.Status, report.FinishedAt, report.Due = clipped(cause.Error()), Failed, tx.Now, time.Time{}
		}
		return reports.Put(tx, report.ID, report), nil
	})
	if outOfTime && err == nil && report.Status != Failed {
		return report, nil
	}
	return report, errors.Join(cause, err)
}
