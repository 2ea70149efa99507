package server

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/till/till/checkout"
	"github.com/till/till/figures"
	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
	"github.com/till/till/reconcile"
)

// Concern is one kind of thing that an operator should look at.
type Concern struct {
	Kind string   `json:"kind" enum:"finding,dead_letter,open_dispute,unreturned_payment,stuck_capture,pending_payment"`
	IDs  []string `json:"ids" nullable:"false" doc:"Up to 10 findings, dead letters or orders."`
	More bool     `json:"more" doc:"Whether there are further ones."`
}

const (
	// mostConcerns bounds the reads for each kind.
	mostConcerns = 10
	// stuckAfter is the age of an order by which the sweep has normally learnt how its capture went.
	stuckAfter = 15 * time.Minute
)

// concerns lists what needs attention, the most pressing first.
func (s *Server) concerns(ctx context.Context) ([]Concern, error) {
	const limit = mostConcerns + 1
	db := s.Checkout.Store
	troubled := func(trouble figures.Trouble) func() ([]string, error) {
		return func() ([]string, error) { return s.Console.Figures.Troubled(ctx, trouble, limit) }
	}
	waiting := func(status checkout.Status, age time.Duration) func() ([]string, error) {
		q := store.Query{Where: map[string]any{"status": string(status)}, OrderBy: "created_at", Descending: true, Spread: true, Until: db.Now().Add(-age)}
		return func() ([]string, error) {
			page, err := checkout.Orders.Page(ctx, db, q, "", limit)
			return mapped(page.Items, func(o checkout.Order) string { return o.ID }), err
		}
	}
	sources := []struct {
		kind string
		find func() ([]string, error)
	}{
		{"finding", func() ([]string, error) {
			page, err := s.Reconcile.Findings(ctx, reconcile.Open, "", limit)
			return mapped(page.Items, func(f reconcile.Finding) string { return f.ID }), err
		}},
		{"dead_letter", func() ([]string, error) {
			page, err := s.Checkout.Queue.DeadLetters(ctx, "", limit)
			return mapped(page.Items, func(t queue.Task) string { return t.ID }), err
		}},
		{string(figures.OpenDispute), troubled(figures.OpenDispute)},
		{string(figures.Unreturned), troubled(figures.Unreturned)},
		{"stuck_capture", waiting(checkout.Capturing, stuckAfter)},
		{"pending_payment", waiting(checkout.Pending, 0)},
	}
	concerns := make([]Concern, len(sources))
	var group errgroup.Group
	for i, source := range sources {
		group.Go(func() error {
			ids, err := source.find()
			concerns[i] = Concern{source.kind, ids[:min(len(ids), mostConcerns)], len(ids) > mostConcerns}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(concerns, func(c Concern) bool { return len(c.IDs) == 0 }), err
}
