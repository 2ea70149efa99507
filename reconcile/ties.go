package reconcile

import (
	"context"
	"slices"

	"github.com/till/till/internal/money"
)

// checkTotals is the net under the checks of single orders: it raises the closed days whose money
// differs from PayPal's, unless another open finding may explain that.
func (r *run) checkTotals(ctx context.Context) (bool, error) {
	if !r.Full && !r.Place.Dated {
		return true, nil
	}
	var explained bool
	var earlier []Finding
	err := scan(ctx, r.Store, findings, findingsThatAre(Open), func(f Finding) {
		if f.About == aboutDay {
			earlier = append(earlier, f)
		} else {
			explained = true
		}
	})
	if err != nil || explained {
		return true, err
	}
	days := r.closedDays()
	found := untied(days)
	for _, old := range earlier {
		covered := slices.ContainsFunc(days, func(day daySums) bool { return day.name() == old.Subject })
		if covered && !slices.ContainsFunc(found, func(d difference) bool { return d.ID == old.ID }) {
			if err := r.clear(ctx, old.ID); err != nil {
				return false, err
			}
		}
	}
	return true, r.record(ctx, found)
}

// closedDays are those that PayPal's history covers whole, and on which nothing is pending.
func (r *run) closedDays() []daySums {
	first, last := r.dateOf(oldestHistory(r.Store.Now())), r.dateOf(earliest(r.KnownUntil, r.StartedAt.Add(-overlap)))
	return slices.DeleteFunc(slices.Clone(r.Place.Sums), func(day daySums) bool { return day.Date <= first || day.Date >= last || day.Pending })
}

// untied leaves out a currency that ties over all the days, since the two sides may date a chargeback differently.
func untied(days []daySums) (found []difference) {
	gaps := map[money.Currency]sums{}
	for _, day := range days {
		gaps[day.Currency] = gaps[day.Currency].less(day.PayPal.less(day.Till))
	}
	for _, day := range days {
		if day.Till != day.PayPal && gaps[day.Currency] != (sums{}) {
			d, ours, theirs := differences{about: aboutDay, subject: day.name()}, day.Till.in(day.Currency), day.PayPal.in(day.Currency)
			d.add(TotalsDiffer, day.Till.less(day.PayPal), "Gross, refunds and fees are %s, %s and %s in Till, but %s, %s and %s at PayPal.",
				ours.Gross, ours.Refunds, ours.Fees, theirs.Gross, theirs.Refunds, theirs.Fees)
			found = append(found, d.found...)
		}
	}
	return found
}

func (d daySums) name() string { return d.Date + " " + string(d.Currency) }

func (s sums) less(other sums) sums {
	return sums{s.Gross - other.Gross, s.Refunds - other.Refunds, s.Fees - other.Fees}
}
