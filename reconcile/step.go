package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/till/till/internal/store"
)

// nextPage reads a stage's next page on a snapshot of its own, so that no snapshot has to outlive a step.
func nextPage[T any](ctx context.Context, r *run, c store.Collection[T], q store.Query, check func(at time.Time, items []T) error) (done bool, err error) {
	if q.At.IsZero() {
		if q.At, err = r.Store.ReadTime(ctx); err != nil {
			return false, err
		}
	}
	page, err := c.Page(ctx, r.Store, q, r.Place.Cursor, pageSize)
	if err == nil && len(page.Items) > 0 {
		err = check(q.At, page.Items)
	}
	r.Place.Cursor = page.Next
	return page.Next == "", err
}

// changed selects what a run covers of a collection with an index on the time of its last change.
func (r *run) changed(field string) store.Query {
	if r.Full {
		return store.Query{}
	}
	return store.Query{OrderBy: field, Spread: true, From: r.From, Until: r.StartedAt.Add(time.Microsecond)}
}

// unvisited gives those of the IDs that this turn has not checked yet, and counts them as checked.
func (r *run) unvisited(about string, ids []string) (fresh []string) {
	for _, id := range ids {
		if key := (subject{about, id}); id != "" && !r.visited[key] {
			r.visited[key], fresh = true, append(fresh, id)
		}
	}
	return fresh
}

// record stores what checks have found.
func (r *run) record(ctx context.Context, found []difference) error {
	stored, err := r.raiseAll(ctx, found)
	for _, finding := range stored {
		r.met[finding.ID] = true
		if finding.Status == Repaired {
			r.Repaired++
			r.Report.Findings = append(r.Report.Findings, finding)
		}
	}
	return err
}

// checkEach checks the subjects that this turn has not come to yet, and gives their number.
func (r *run) checkEach(ctx context.Context, about string, ids []string, check func(context.Context, *differences) error) (int, error) {
	found, err := inParallel(ctx, r.unvisited(about, ids), func(ctx context.Context, id string) ([]difference, error) {
		d := &differences{about: about, subject: id}
		err := check(ctx, d)
		return d.found, err
	})
	if err != nil {
		return 0, err
	}
	return len(found), r.record(ctx, slices.Concat(found...))
}

// recheckFindings looks again at the subject of each open finding, changed or not.
func (r *run) recheckFindings(ctx context.Context) (bool, error) {
	return nextPage(ctx, r, findings, findingsThatAre(Open), func(at time.Time, open []Finding) error {
		// Only a run that totals a day can tell whether it ties.
		open = slices.DeleteFunc(open, func(finding Finding) bool { return finding.About == aboutDay })
		ids := map[string][]string{}
		for _, finding := range open {
			if !r.met[finding.ID] {
				// It may be newer than this turn's look at its subject, so only a fresh look can clear it.
				delete(r.visited, subject{finding.About, finding.Subject})
				ids[finding.About] = append(ids[finding.About], finding.Subject)
			}
		}
		counted, waiting := r.Checked, r.NotYetKnown
		err := cmp.Or(
			r.sightDisputes(ctx, ids[aboutDispute]), r.recheckPayments(ctx, ids[aboutPayment]), r.checkOrderIDs(ctx, at, ids[aboutOrder]),
			r.recheckAccounts(ctx, at, ids[aboutAccount]), r.checkCoupons(ctx, at, ids[aboutCoupon]), r.checkReferrers(ctx, at, ids[aboutReferrer]),
		)
		if r.Checked, r.NotYetKnown = counted, waiting; err != nil {
			return err
		}
		_, err = inParallel(ctx, open, func(ctx context.Context, finding Finding) (any, error) {
			if r.met[finding.ID] {
				return nil, nil
			}
			return nil, r.clear(ctx, finding.ID)
		})
		return err
	})
}
