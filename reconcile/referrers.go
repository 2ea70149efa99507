package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
	"github.com/till/till/referral"
)

// checkAllReferrers reaches the referrers to whom no order led.
func (r *run) checkAllReferrers(ctx context.Context) (bool, error) {
	if !r.Full {
		return true, nil
	}
	return nextPage(ctx, r, referral.Standings, store.Query{}, func(at time.Time, all []referral.Standing) error {
		return r.checkReferrers(ctx, at, mapped(all, func(s referral.Standing) string { return s.UserID }))
	})
}

// checkReferrersOf checks the referrers of some orders. Short of a full run, one with many orders is
// added up again only if their newest entries do not lead to their stored volume.
func (r *run) checkReferrersOf(ctx context.Context, at time.Time, orders []checkout.Order) error {
	var userIDs []string
	for _, order := range orders {
		if terms := order.Terms.Referral; terms != nil {
			userIDs = append(userIDs, terms.Referrer)
		}
	}
	if r.Full {
		return r.checkReferrers(ctx, at, userIDs)
	}
	checked, err := r.checkEach(ctx, aboutReferrer, userIDs, func(ctx context.Context, d *differences) error {
		if follows, err := r.busyAndInStep(ctx, at, d.subject); follows || err != nil {
			return err
		}
		return r.checkReferrer(ctx, at, d)
	})
	r.Checked.Referrers += checked
	return err
}

func (r *run) busyAndInStep(ctx context.Context, at time.Time, userID string) (bool, error) {
	volumes := map[int]int64{}
	var buyers int64
	err := scan(ctx, r.Store, referral.Standings, store.Query{Where: map[string]any{"user_id": userID}, At: at}, func(standing referral.Standing) {
		volumes[standing.Year], buyers = int64(standing.Volume), buyers+standing.Buyers
	})
	if err != nil || buyers <= busy {
		return false, err
	}
	for entry, err := range r.ledger(ctx, userID, at) {
		if audit := entry.Audit; err != nil || audit != nil && audit.VolumeAfter != volumes[audit.Year] {
			return false, err
		} else if audit != nil {
			volumes[audit.Year] = audit.VolumeBefore
		}
		if entry.At.Before(r.From) {
			break
		}
	}
	return true, nil
}

// referrerYear is a year as it is stored, and as its orders and entries give it.
type referrerYear struct {
	stored                       referral.Standing
	buyers, volume, flat, posted int64
	tiers                        referral.Tiers
	orders                       int
	tiersChanged                 bool
}

func (r *run) checkReferrers(ctx context.Context, at time.Time, userIDs []string) error {
	checked, err := r.checkEach(ctx, aboutReferrer, userIDs, func(ctx context.Context, d *differences) error {
		return r.checkReferrer(ctx, at, d)
	})
	r.Checked.Referrers += checked
	return err
}

func (s *Service) checkReferrer(ctx context.Context, at time.Time, d *differences) error {
	years, err := s.referrerYears(ctx, at, d.subject)
	for number, year := range years {
		year.check(d, number)
	}
	return err
}

func (s *Service) referrerYears(ctx context.Context, at time.Time, userID string) (map[int]*referrerYear, error) {
	years := map[int]*referrerYear{}
	in := func(number int) *referrerYear {
		if years[number] == nil {
			years[number] = &referrerYear{}
		}
		return years[number]
	}
	theirs := store.Query{Where: map[string]any{"user_id": userID}, At: at}
	if err := scan(ctx, s.Store, referral.Standings, theirs, func(standing referral.Standing) { in(standing.Year).stored = standing }); err != nil {
		return nil, err
	}
	err := scan(ctx, s.Store, credits.Journal, theirs, func(entry credits.Entry) {
		if entry.Audit != nil {
			in(entry.Audit.Year).posted += int64(entry.Credits)
		}
	})
	if err != nil {
		return nil, err
	}
	referred := store.Query{Where: map[string]any{"terms.referral.referrer": userID}, At: at}
	return years, scan(ctx, s.Store, checkout.Orders, referred, func(order checkout.Order) {
		if order.Reward != nil {
			in(order.Reward.Year).add(order)
		}
	})
}

func (y *referrerYear) add(order checkout.Order) {
	terms := order.Terms.Referral
	if terms.First {
		y.buyers++
	}
	volume := volumeOf(order.Terms)
	y.volume += volume - undone(order, volume)
	y.flat += terms.Flat - undone(order, terms.Flat)
	y.tiersChanged = y.tiersChanged || y.orders > 0 && !slices.Equal(y.tiers, terms.Tiers)
	y.tiers, y.orders = terms.Tiers, y.orders+1
}

func (y *referrerYear) check(d *differences, number int) {
	of := func(what string) string { return fmt.Sprintf("%s in %d", what, number) }
	compare(d, ReferrerTotal, of("The count of buyers"), y.stored.Buyers, y.buyers)
	compare(d, ReferrerTotal, of("The volume"), int64(y.stored.Volume), y.volume)
	// Under more than one table, earnings depend on the order of arrival, which only the journal has.
	tiered := y.posted - y.flat
	if !y.tiersChanged {
		tiered = earnedOn(y.volume, y.tiers)
		compare(d, ReferrerTotal, of("The sum of reward entries"), y.posted, tiered+y.flat)
	}
	compare(d, ReferrerTotal, of("The tiered reward"), y.stored.Tiered, tiered)
	compare(d, ReferrerTotal, of("The amount earned"), y.stored.Earned, tiered+y.flat)
}
