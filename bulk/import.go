package bulk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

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
	Strangers Strangers     `json:"-"`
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
	// ofUsers says that the subjects are user IDs.
	ofUsers bool
}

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
	report, err := pass(opts.begin(ctx, "checking", 0, rows), copied, withoutRepeats(f), s.try(f))
	report.DryRun, report.Rows = opts.DryRun, rows
	switch {
	case err != nil:
		return report, err
	case len(report.Faults) > 0:
		return refuse(report)
	case opts.DryRun || report.Unchanged == rows:
		return report, nil
	}
	written, err := pass(opts.begin(ctx, "writing", 0, rows), copied, f, s.commit)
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
func withoutRepeats(f format) format {
	plan, firstRow := f.plan, map[[12]byte]int32{}
	f.plan = func(row *sheet.Row) step {
		next := plan(row)
		sum := sha256.Sum256([]byte(next.subject))
		if first, repeated := firstRow[[12]byte(sum[:])]; !repeated {
			firstRow[[12]byte(sum[:])] = int32(row.Number)
		} else if len(row.Faults) == 0 {
			row.Note(f.layout.Required[0], fmt.Errorf("%q is in row %d too", next.subject, first))
		}
		return next
	}
	return f
}

// try runs a batch against the database and discards what it writes.
func (s Service) try(f format) func(context.Context, batch) (Report, error) {
	return func(ctx context.Context, b batch) (Report, error) {
		report, err := store.View(ctx, s.Store, b.keys, b.apply)
		if err == nil && f.ofUsers {
			report.Strangers, err = s.findStrangers(ctx, b.steps)
		}
		return report, err
	}
}

func (s Service) commit(ctx context.Context, b batch) (Report, error) {
	return store.Run(ctx, s.Store, b.keys, b.apply)
}
