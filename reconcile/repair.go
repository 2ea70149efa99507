package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/till/till/internal/queue"
)

// repair has the checkout mend what it can. A difference counts as repaired only if a new look agrees.
func (r *run) repair(ctx context.Context, exams []*examination) error {
	exams = withDifference(exams, func(d difference) bool { return d.repair != nil })
	if !r.Repair || len(exams) == 0 {
		return nil
	}
	before, err := inParallel(ctx, exams, func(ctx context.Context, exam *examination) ([]difference, error) {
		return exam.found, r.mend(ctx, exam.found)
	})
	if err != nil {
		return err
	}
	if err := r.examineAgain(ctx, exams); err != nil {
		return err
	}
	for i, exam := range exams {
		for _, d := range before[i] {
			if !slices.ContainsFunc(exam.found, func(still difference) bool { return still.ID == d.ID }) {
				d.Status = Repaired
				exam.repaired = append(exam.repaired, d)
			}
		}
	}
	return nil
}

// mend repairs one order's differences, unless the operator has resolved one that has a repair. They
// have then put it right by hand, and another of the differences may be about the same money.
func (r *run) mend(ctx context.Context, found []difference) error {
	mendable := slices.DeleteFunc(slices.Clone(found), func(d difference) bool { return d.repair == nil })
	for _, d := range mendable {
		if known, _, err := findings.Read(ctx, r.Store, d.ID); err != nil || known.Status == Resolved {
			return err
		}
	}
	for _, d := range mendable {
		if err := d.repair(ctx); err != nil && !errors.Is(err, queue.ErrWaiting) {
			r.Checkout.Log.ErrorContext(ctx, "a repair failed", "finding_id", d.ID, "order_id", d.OrderID, "error", err)
		}
	}
	return nil
}
