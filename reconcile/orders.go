package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/store"
)

// fresh is the age below which a move at PayPal may still be on its way to Till's books.
const fresh = time.Minute

// The pauses in which such a move may arrive begin short, since most are there by the second look.
const firstPause, longestPause = 200 * time.Millisecond, 2 * time.Second

// examination is one order as a snapshot and PayPal show it.
type examination struct {
	differences
	// order is zero if there is none.
	order   checkout.Order
	dossier dossier
	// waiting means that PayPal has yet to report on something.
	waiting bool
	// pending means that both sides agree on money that is still on its way.
	pending  bool
	repaired []difference
}

func (r *run) checkMovedOrders(ctx context.Context) (bool, error) {
	return nextPage(ctx, r, checkout.Orders, r.changed("moved_at"), func(at time.Time, orders []checkout.Order) error {
		known := map[string]checkout.Order{}
		var ids []string
		for _, order := range orders {
			// An order that nobody went on with has nothing to check, unless PayPal or the journal says otherwise.
			abandoned := order.MovedAt.IsZero() && order.Verdict == "" && order.Claim == nil && order.Status == checkout.Expired
			if !abandoned && (!r.Place.Dated || order.CreatedAt.Before(r.To)) {
				known[order.ID], ids = order, append(ids, order.ID)
			}
		}
		return r.checkOrders(ctx, at, r.unvisited(aboutOrder, ids), known)
	})
}

// checkWaitingOrders reaches the orders that did not move, but of which PayPal has news or owes some.
func (r *run) checkWaitingOrders(ctx context.Context) (bool, error) {
	return nextPage(ctx, r, dossiers, store.Query{Where: map[string]any{"look_again": true}}, func(at time.Time, waiting []dossier) error {
		return r.checkOrderIDs(ctx, at, mapped(waiting, func(d dossier) string { return d.OrderID }))
	})
}

func (r *run) checkOrderIDs(ctx context.Context, at time.Time, ids []string) error {
	ids = r.unvisited(aboutOrder, ids)
	orders, err := readAt(ctx, r.Store, checkout.Orders, at, ids)
	if err != nil {
		return err
	}
	return r.checkOrders(ctx, at, ids, orders)
}

func (r *run) checkOrders(ctx context.Context, at time.Time, ids []string, orders map[string]checkout.Order) error {
	exams, err := r.examine(ctx, at, ids, orders)
	if err != nil {
		return err
	}
	if err := r.awaitFreshMoves(ctx, exams); err != nil {
		return err
	}
	if err := r.repair(ctx, exams); err != nil {
		return err
	}
	var found []difference
	for _, exam := range exams {
		exam.dossier = r.testify(exam)
		found = append(found, slices.Concat(exam.repaired, exam.found, r.complaints(exam.order, exam.dossier))...)
		if exam.waiting || exam.pending {
			r.NotYetKnown++
		}
	}
	r.Checked.Orders += len(exams)
	// The findings go first: a crash in between must not leave a difference that nothing leads back to.
	if err := r.record(ctx, found); err != nil {
		return err
	}
	checked := mapped(exams, func(exam *examination) checkout.Order { return orders[exam.subject] })
	return cmp.Or(r.checkCouponsOf(ctx, at, checked), r.checkReferrersOf(ctx, at, checked), r.file(ctx, exams))
}

func (r *run) examine(ctx context.Context, at time.Time, ids []string, orders map[string]checkout.Order) ([]*examination, error) {
	filed, err := readAt(ctx, r.Store, dossiers, at, ids)
	if err != nil {
		return nil, err
	}
	theirs, err := scanAnyOf(ctx, r.Store, credits.Journal, ids, func(ids store.AnyOf) store.Query {
		return store.Query{Where: map[string]any{"order_id": ids}, At: at}
	})
	if err != nil {
		return nil, err
	}
	entries := map[string][]credits.Entry{}
	for _, entry := range theirs {
		entries[entry.OrderID] = append(entries[entry.OrderID], entry)
	}
	return inParallel(ctx, ids, func(ctx context.Context, id string) (*examination, error) {
		exam := &examination{differences: differences{about: aboutOrder, subject: id}, order: orders[id], dossier: filed[id]}
		if err := r.checkBooks(ctx, at, exam, entries[id]); err != nil {
			return nil, err
		}
		return exam, r.compareWithPayPal(ctx, exam)
	})
}

func (r *run) checkBooks(ctx context.Context, at time.Time, exam *examination, entries []credits.Entry) error {
	d, order := &exam.differences, exam.order
	if order.ID == "" {
		for _, entry := range entries {
			d.add(EntryWithoutOrder, entry.ID, "Entry %s moves %d credits for %s, but its order does not exist.", entry.ID, entry.Credits, entry.UserID)
		}
		return nil
	}
	r.checkVerdict(d, order)
	r.checkClaim(d, order)
	checkEntries(d, order, entries)
	if !lacksReward(order) {
		return nil
	}
	referrer := order.Terms.Referral.Referrer
	accounts, err := readAt(ctx, r.Store, credits.Accounts, at, []string{referrer})
	checkRewardGiven(d, order, accounts[referrer])
	return err
}

// examineAgain replaces examinations with ones of the present.
func (r *run) examineAgain(ctx context.Context, exams []*examination) error {
	ids := mapped(exams, func(exam *examination) string { return exam.subject })
	at, err := r.Store.ReadTime(ctx)
	if err != nil {
		return err
	}
	orders, err := readAt(ctx, r.Store, checkout.Orders, at, ids)
	if err != nil {
		return err
	}
	again, err := r.examine(ctx, at, ids, orders)
	if err != nil {
		return err
	}
	for i, exam := range exams {
		*exam = *again[i]
	}
	return nil
}

func withDifference(exams []*examination, is func(difference) bool) []*examination {
	return slices.DeleteFunc(slices.Clone(exams), func(exam *examination) bool { return !slices.ContainsFunc(exam.found, is) })
}

// awaitFreshMoves keeps a capture or a webhook that is under way from raising a false alarm.
func (r *run) awaitFreshMoves(ctx context.Context, exams []*examination) error {
	for waited, pause := time.Duration(0), firstPause; waited < r.Grace; waited, pause = waited+pause, min(4*pause, longestPause) {
		// PayPal does not date the end of a pending move, so any news gets one second look.
		exams = withDifference(exams, func(d difference) bool {
			return !d.movedAt.IsZero() && (waited == 0 || r.Store.Now().Sub(d.movedAt) < fresh)
		})
		if len(exams) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		if err := r.examineAgain(ctx, exams); err != nil {
			return err
		}
	}
	return nil
}
