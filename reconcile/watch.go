package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/notify"
	"github.com/till/till/internal/store"
)

// ConfirmationRequested is the type of the webhook that asks a participant about an order.
const ConfirmationRequested = "order.confirmation_requested"

// commitLag is the longest that a change can take to show after it has read the clock.
const commitLag = time.Minute

// Ask sends the participants a request for each paid order that has moved. It follows behind the
// captures, so that they do no work for it.
func (s *Service) Ask(ctx context.Context) error {
	if len(s.Participants) == 0 {
		return nil
	}
	defer s.Checkout.Queue.Nudge()
	return s.followMoves(ctx, func(m *marks) *time.Time { return &m.Asked }, s.Store.Now(), func(_ time.Time, orders []checkout.Order) error {
		orders = slices.DeleteFunc(orders, func(order checkout.Order) bool { return order.Verdict != checkout.Granted })
		return s.editDossiers(ctx, mapped(orders, idOf), func(tx *store.Tx, i int, stored dossier) (dossier, bool) {
			order := orders[i]
			d := s.about(order, stored)
			if d.Asked || stored.MovedAt.After(order.MovedAt) {
				return stored, false
			}
			for _, p := range s.owing(order, d) {
				notify.Send(tx, p.Name, ConfirmationRequested, order.ID, p.Name+":"+revisionOf(order), map[string]any{
					"participant": p.Name, "revision": revisionOf(order), "deadline": order.MovedAt.Add(s.Deadline),
					"user_id": order.UserID, "status": order.Status, "pack": order.Terms.Pack, "quantity": order.Terms.Quantity,
					"credits": creditsOf(order.Terms), "credits_taken_back": order.TakenBack.Buyer,
				})
			}
			d.Asked = true
			return d, true
		})
	})
}

// RaiseOverdue raises a finding for each order that has passed its deadline unproven. It needs no
// run, so it also notices when there has been none.
func (s *Service) RaiseOverdue(ctx context.Context) error {
	return s.followMoves(ctx, func(m *marks) *time.Time { return &m.Overdue }, s.Store.Now().Add(-s.Deadline), func(at time.Time, orders []checkout.Order) error {
		filed, err := readAt(ctx, s.Store, dossiers, at, mapped(orders, idOf))
		if err != nil {
			return err
		}
		_, err = s.raiseAll(ctx, slices.Concat(mapped(orders, func(order checkout.Order) []difference { return s.complaints(order, filed[order.ID]) })...))
		return err
	})
}

func idOf(order checkout.Order) string { return order.ID }

// followMoves visits the orders that last moved between a mark and until, and moves the mark along.
// An order may be visited more than once.
func (s *Service) followMoves(ctx context.Context, mark func(*marks) *time.Time, until time.Time, visit func(at time.Time, orders []checkout.Order) error) error {
	m, err := s.marks(ctx)
	if err != nil {
		return err
	}
	// What has been through its deadline is not asked about when a first participant is added.
	q := store.Query{OrderBy: "moved_at", Spread: true, From: latest(*mark(&m), m.Overdue), Until: until.Add(time.Microsecond)}
	for cursor := ""; ; {
		if q.At, err = s.Store.ReadTime(ctx); err != nil {
			return err
		}
		settled := s.Store.Now().Add(-commitLag)
		page, err := checkout.Orders.Page(ctx, s.Store, q, cursor, pageSize)
		if err != nil || len(page.Items) == 0 {
			return err
		}
		reached := until
		if cursor = page.Next; cursor != "" {
			reached = page.Items[len(page.Items)-1].MovedAt
		}
		if err := visit(q.At, page.Items); err != nil {
			return err
		}
		if err := s.mark(ctx, func(m *marks) { *mark(m) = latest(*mark(m), earliest(reached, settled)) }); err != nil || cursor == "" {
			return err
		}
	}
}
