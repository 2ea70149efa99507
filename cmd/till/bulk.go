package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/till/till/app"
	"github.com/till/till/bulk"
)

// runJob opens Till for a bulk job, and shows its progress if a terminal is watching.
func runJob[R any](ctx context.Context, opts bulk.Options, job func(bulk.Service, bulk.Options) (R, error)) (result R, err error) {
	till, err := open(ctx, app.Options{})
	if err != nil {
		return result, err
	}
	defer func() { _ = till.Close() }()
	if term.IsTerminal(int(os.Stderr.Fd())) {
		var bar progress
		defer bar.clear()
		opts.Progress = bar.show
	}
	result, err = job(bulk.Service{Store: till.Store, Rules: till.Coupons.Rules, Auth: till.Auth}, opts)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted: run the same command again to finish")
	}
	return result, err
}

// progress draws one bar for each stage of a job.
type progress struct {
	stage string
	bar   *progressbar.ProgressBar
}

func (p *progress) show(stage string, done, total int) {
	if stage != p.stage {
		p.clear()
		p.stage, p.bar = stage, progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}

// fileToImport is what both import commands take.
type fileToImport struct {
	File   *os.File `arg:"" help:"The CSV file, or - for standard input."`
	DryRun bool     `help:"Check the file against the database, and write nothing."`
}

type importer func(bulk.Service, context.Context, io.Reader, bulk.Options) (bulk.Report, error)

func (f fileToImport) run(ctx context.Context, importFile importer, overwrite bool) error {
	defer func() { _ = f.File.Close() }()
	report, err := runJob(ctx, bulk.Options{DryRun: f.DryRun, Overwrite: overwrite}, func(jobs bulk.Service, opts bulk.Options) (bulk.Report, error) {
		return importFile(jobs, ctx, f.File, opts)
	})
	for _, fault := range report.Faults {
		fmt.Fprintln(os.Stderr, fault)
	}
	if unknown := report.Strangers; unknown.Count > 0 {
		fmt.Fprintf(os.Stderr, "Firebase Auth does not know %d of the user IDs. The first is %q, in row %d.\n", unknown.Count, unknown.FirstID, unknown.FirstRow)
	}
	switch {
	case errors.Is(err, bulk.ErrFaulty):
		return bulk.ErrFaulty
	case err != nil:
		return err
	case f.DryRun:
		fmt.Printf("Dry run: %d to create, %d to update, %d unchanged.\n", report.Created, report.Updated, report.Unchanged)
	default:
		fmt.Printf("Imported: %d created, %d updated, %d unchanged.\n", report.Created, report.Updated, report.Unchanged)
	}
	return nil
}
