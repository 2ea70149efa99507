package reconcile

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/till/till/internal/store"
)

const (
	bySchedule = "schedule"
	// TurnBudget fits a turn inside one request.
	TurnBudget = 40 * time.Second
	retryAfter = 10 * time.Minute
	// giveUpAfter ends a run that cannot finish. The next one covers its period too.
	giveUpAfter = 23 * time.Hour
)

// Tick is the sweep's share of the daily run. A new shop's first one comes after a day.
func (s *Service) Tick(ctx context.Context) error {
	m, err := s.marks(ctx)
	switch now := s.Store.Now(); {
	case err != nil:
	case m.FirstSweep.IsZero():
		err = s.mark(ctx, func(m *marks) { m.FirstSweep = now })
	case now.Sub(m.FirstSweep) >= 24*time.Hour && m.Day < s.today():
		err = s.startDaily(ctx, s.today())
	}
	if err != nil {
		return err
	}
	return s.resume(ctx)
}

// Daily starts today's run unless some instance has, takes a turn at it and gives it as it stands.
func (s *Service) Daily(ctx context.Context) (Report, error) {
	day := s.today()
	if err := s.startDaily(ctx, day); err != nil {
		return Report{}, err
	}
	if err := s.resume(ctx); err != nil {
		return Report{}, err
	}
	return s.Report(ctx, dailyID(day))
}

func (s *Service) today() string { return s.Store.Now().In(s.Zone).Format(time.DateOnly) }

func dailyID(day string) string { return "daily-" + day }

// startDaily has the run repair, since nothing else notices a refund whose webhook never came.
func (s *Service) startDaily(ctx context.Context, day string) error {
	report, err := s.plan(ctx, dailyID(day), Options{Repair: true, By: bySchedule})
	if err != nil {
		return err
	}
	report.Due = report.StartedAt
	return store.Do(ctx, s.Store, []store.Key{reports.Key(report.ID), allMarks.Key(marksID)}, func(tx *store.Tx) error {
		if _, started := reports.Get(tx, report.ID); !started {
			reports.Put(tx, report.ID, report)
			editMarks(tx, func(m *marks) { m.Day = day })
		}
		return nil
	})
}

// resume takes a turn at the unfinished run that has waited longest, if nobody holds it.
func (s *Service) resume(ctx context.Context) error {
	seen, found, err := reports.First(ctx, s.Store, store.Query{OrderBy: "due", Spread: true, Until: s.Store.Now().Add(time.Microsecond)})
	if err != nil || !found {
		return err
	}
	holder := rand.Text()
	report, err := store.Run(ctx, s.Store, []store.Key{reports.Key(seen.ID)}, func(tx *store.Tx) (Report, error) {
		report, _ := reports.Get(tx, seen.ID)
		if report.Status != Running || report.Due.After(tx.Now) {
			return report, nil
		}
		report.Place.Holder, report.Due = holder, tx.Now.Add(lease(TurnBudget))
		return reports.Put(tx, report.ID, report), nil
	})
	if err == nil && report.Place.Holder == holder {
		_, err = s.takeTurn(ctx, report, TurnBudget, nil)
	}
	return err
}
