package bulk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
)

// pass runs every row of the file, in batches, until it has met maxFaults.
func pass(stage *stage, file io.ReadSeeker, f format, run func(context.Context, batch) (Report, error)) (Report, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Report{}, err
	}
	var total findings
	var next batch
	send := func(b batch) {
		stage.start(len(b.steps), func(ctx context.Context) error {
			report, err := run(ctx, b)
			total.add(report)
			return err
		})
	}
	for row, err := range sheet.Rows(file, f.layout) {
		if err = cmp.Or(err, stage.ctx.Err()); err != nil {
			return Report{}, cmp.Or(stage.batches.Wait(), err)
		}
		if len(row.Faults) == 0 {
			next.add(f.plan(row), row)
		}
		if faults := total.add(Report{Faults: row.Faults}); faults >= maxFaults {
			break
		}
		if len(next.keys) >= batchKeys {
			send(next)
			next = batch{}
		}
	}
	send(next)
	err := stage.batches.Wait()
	slices.SortStableFunc(total.Faults, func(a, b sheet.Fault) int { return a.Row - b.Row })
	total.Faults = total.Faults[:min(len(total.Faults), maxFaults)]
	return total.Report, err
}

// batch is the rows that share a commit.
type batch struct {
	steps []step
	keys  []store.Key
}

func (b *batch) add(planned step, row *sheet.Row) {
	if len(row.Faults) == 0 {
		planned.row = row.Number
		b.steps, b.keys = append(b.steps, planned), append(b.keys, planned.keys...)
	}
}

func (b batch) apply(tx *store.Tx) (report Report, _ error) {
	for _, each := range b.steps {
		effect, faults := each.apply(tx)
		for _, found := range faults {
			found.Row = each.row
			report.Faults = append(report.Faults, found)
		}
		switch effect {
		case created:
			report.Created++
		case updated:
			report.Updated++
		case unchanged:
			report.Unchanged++
		}
	}
	return report, nil
}

// findings sums the reports of batches that run at once.
type findings struct {
	mu sync.Mutex
	Report
}

func (f *findings) add(part Report) (faults int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Created, f.Updated, f.Unchanged = f.Created+part.Created, f.Updated+part.Updated, f.Unchanged+part.Unchanged
	f.Faults = append(f.Faults, part.Faults...)
	f.Strangers.add(part.Strangers)
	return len(f.Faults)
}

// faultIn is the refusal of a step.
func faultIn(column, format string, args ...any) []sheet.Fault {
	return []sheet.Fault{{Column: column, Message: fmt.Sprintf(format, args...)}}
}
