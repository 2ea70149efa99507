package bulk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
)

var (
	// ErrFaulty refuses a file as a whole. The report beside it lists the faults.
	ErrFaulty = fault.Invalid("file_has_faults", "The file has faults, so nothing was imported.")
	// ErrOvertaken stops an import whose check no longer holds.
	ErrOvertaken = fault.Conflict("import_overtaken", "Something changed while the file was being imported. Import it again.")
)

// maxFaults is how many faults end the check of a file.
const maxFaults = 100

// Report is what the check of a file found, and so what importing it does.
type Report struct {
	DryRun    bool          `json:"dry_run"`
	Rows      int           `json:"rows"`
	Created   int           `json:"created"`
	Updated   int           `json:"updated"`
	Unchanged int           `json:"unchanged" doc:"Rows that Till has already."`
	Faults    []sheet.Fault `json:"faults,omitempty" doc:"The first 100, by row."`
}

// effect is what a row does to the database.
type effect int

const (
	unchanged effect = iota
	created
	updated
)

// step is the work of one row.
type step struct {
	row int
	// subject is what no two rows may share: a code or a user ID.
	subject string
	keys    []store.Key
	// apply writes nothing if it gives faults. A repeat of it finds everything unchanged.
	apply func(*store.Tx) (effect, []sheet.Fault)
}

// format is one kind of file. Its plan notes on the row whatever it cannot read.
type format struct {
	layout sheet.Layout
	plan   func(*sheet.Row) step
}

// runner is store.View to try steps out, and store.Run to commit them.
type runner func(context.Context, *store.Store, []store.Key, func(*store.Tx) (Report, error)) (Report, error)

// importFile reads the file three times: to count it, to try every row against the database, and
// to write. It works on a copy, so that what it writes is what it checked.
func (s Service) importFile(ctx context.Context, file io.Reader, f format, opts Options) (Report, error) {
	copied, err := os.CreateTemp("", "till-import-*.csv")
	if err != nil {
		return Report{}, err
	}
	// Where an open file can be removed, not even a crash leaves the copy behind.
	_ = os.Remove(copied.Name())
	defer func() { _, _ = copied.Close(), os.Remove(copied.Name()) }()

	rows, err := countRows(ctx, io.TeeReader(file, copied), f.layout)
	if broken, is := errors.AsType[sheet.Fault](err); is {
		return refuse(Report{DryRun: opts.DryRun, Faults: []sheet.Fault{broken}})
	} else if err != nil {
		return Report{}, fmt.Errorf("reading the file: %w", err)
	}
	report, err := s.pass(opts.begin(ctx, "checking", 0, rows), copied, f.withoutRepeats(), store.View[Report])
	report.DryRun, report.Rows = opts.DryRun, rows
	switch {
	case err != nil:
		return report, err
	case len(report.Faults) > 0:
		return refuse(report)
	case opts.DryRun || report.Unchanged == rows:
		return report, nil
	}
	written, err := s.pass(opts.begin(ctx, "writing", 0, rows), copied, f, store.Run[Report])
	if report.Faults = written.Faults; err == nil && len(written.Faults) > 0 {
		err = ErrOvertaken.Saying("Only part of the file was imported, because something changed meanwhile: %s.", written.Faults[0])
	}
	return report, err
}

func refuse(report Report) (Report, error) {
	report.Created, report.Updated, report.Unchanged = 0, 0, 0
	return report, ErrFaulty.Saying("Nothing was imported, because the file has faults. The first: %s.", report.Faults[0])
}

func countRows(ctx context.Context, file io.Reader, layout sheet.Layout) (rows int, err error) {
	for _, err := range sheet.Rows(file, layout) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		rows++
	}
	return rows, nil
}

// withoutRepeats also refuses a second row with the same subject. It keeps 16 bytes for each row.
func (f format) withoutRepeats() format {
	firstRow := map[[12]byte]int32{}
	return format{f.layout, func(row *sheet.Row) step {
		next := f.plan(row)
		sum := sha256.Sum256([]byte(next.subject))
		if first, repeated := firstRow[[12]byte(sum[:])]; !repeated {
			firstRow[[12]byte(sum[:])] = int32(row.Number)
		} else if len(row.Faults) == 0 {
			row.Note(f.layout.Required[0], fmt.Errorf("%q is in row %d too", next.subject, first))
		}
		return next
	}}
}

// pass runs every row of the file, in batches, until it has met maxFaults.
func (s Service) pass(stage *stage, file io.ReadSeeker, f format, run runner) (Report, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Report{}, err
	}
	var total findings
	var next batch
	send := func(b batch) {
		stage.start(len(b.steps), func(ctx context.Context) error {
			report, err := run(ctx, s.Store, b.keys, b.apply)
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
	return len(f.Faults)
}

// faultIn is the refusal of a step.
func faultIn(column, format string, args ...any) []sheet.Fault {
	return []sheet.Fault{{Column: column, Message: fmt.Sprintf(format, args...)}}
}
