package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/till/till/app"
	"github.com/till/till/reconcile"
)

type periodFlags struct {
	From string `placeholder:"DATE" help:"The first day, in the shop's time zone."`
	To   string `placeholder:"DATE" help:"The last day, which is included."`
}

// with opens Till and reads the period in its time zone.
func (p periodFlags) with(ctx context.Context, work func(*reconcile.Service, reconcile.Period) error) error {
	// The report tells of each finding, so the log need not.
	till, err := open(ctx, app.Options{Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))})
	if err != nil {
		return err
	}
	defer func() { _ = till.Close() }()
	period, err := reconcile.ParsePeriod(p.From, p.To, till.Config.Zone)
	if err != nil {
		return err
	}
	return work(till.Reconcile, period)
}

type reconcileCommand struct {
	Period periodFlags `embed:""`
	Full   bool        `help:"Recompute all history, not only what has changed since the last run."`
	Repair bool        `help:"Mend what has one right answer."`
	JSON   bool        `xor:"format" help:"Write the report as JSON."`
	CSV    bool        `xor:"format" help:"Write the findings as CSV."`
	Totals bool        `xor:"format" help:"Write the totals per day and currency as CSV."`
}

// exitError ends the command with a status of its own.
type exitError struct {
	error
	status int
}

func (e exitError) ExitCode() int { return e.status }

const (
	exitDifferences = 1
	exitUnfinished  = 2
)

func (c reconcileCommand) Run(ctx context.Context) error {
	var report reconcile.Report
	err := c.Period.with(ctx, func(books *reconcile.Service, period reconcile.Period) (err error) {
		report, err = books.Run(ctx, reconcile.Options{Period: period, Full: c.Full, Repair: c.Repair, By: "command", Progress: reconcileProgress()})
		if err != nil {
			return err
		}
		return c.write(report, books.Zone)
	})
	switch {
	case err != nil:
		return exitError{err, exitUnfinished}
	case report.Open > 0:
		return exitError{fmt.Errorf("open findings: %d", report.Open), exitDifferences}
	default:
		return nil
	}
}

func (c reconcileCommand) write(report reconcile.Report, zone *time.Location) error {
	switch {
	case c.JSON:
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(report)
	case c.CSV:
		return report.WriteFindings(os.Stdout)
	case c.Totals:
		return report.WriteTotals(os.Stdout)
	default:
		return report.WriteTable(os.Stdout, zone)
	}
}

// reconcileProgress writes a line every few seconds, which suits a job's log as well as a terminal.
func reconcileProgress() func(string, reconcile.Checked) {
	last := time.Now()
	return func(stage string, so reconcile.Checked) {
		if time.Since(last) >= 2*time.Second {
			last = time.Now()
			fmt.Fprintf(os.Stderr, "Checking %s. So far: %d entries, %d PayPal transactions, %d orders.\n", stage, so.Entries, so.Transactions, so.Orders)
		}
	}
}

type ordersCommand struct {
	Export exportOrdersCommand `cmd:"" help:"Write payments, refunds and chargebacks to standard output as CSV."`
}

type exportOrdersCommand struct {
	Period periodFlags `embed:""`
}

func (c exportOrdersCommand) Run(ctx context.Context) error {
	return c.Period.with(ctx, func(books *reconcile.Service, period reconcile.Period) error {
		return books.Export(ctx, period, os.Stdout)
	})
}
