package simulation_test

import (
	"net/http"
	"slices"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/queue"
	"github.com/till/till/reconcile"
)

// heal ends the faults and does what an operator would: it waits, sweeps, replays and reconciles.
func (w *world) heal() {
	w.figures.add("PayPal faults", w.PayPal.FaultsInjected())
	w.figures.add("Firestore faults", w.fleet.faultCount())
	w.PayPal.SetRandomFaults(0, 0)
	for _, instance := range w.fleet.live {
		instance.Tap.SetRandomFaults(0, 0)
	}
	d := newDice(-1, 0)
	w.drain(d)
	w.PayPal.Advance(73 * time.Hour)
	w.drain(d)

	w.figures.add("findings repaired", w.reconcile(reconcile.Options{Full: true, Repair: true}).Repaired)
	w.replayDeadLetters(d)
	if report := w.reconcile(reconcile.Options{Full: true}); report.Status != reconcile.Consistent || report.NotYetKnown > 0 {
		w.T.Errorf("seed %d: the second reconciliation is %s, with %d orders not yet known and %d findings", *seed, report.Status, report.NotYetKnown, report.Open)
		for _, finding := range report.Findings[:min(len(report.Findings), maxReports)] {
			var story string
			if i := slices.IndexFunc(w.orders, func(o *order) bool { return o.id == finding.OrderID }); i >= 0 {
				story = w.story(w.orders[i])
			}
			w.T.Errorf("%s on %s: %s%s", finding.Kind, finding.Subject, finding.Evidence, story)
		}
	}
}

// reconcile first waits for PayPal's search to show all that has happened.
func (w *world) reconcile(options reconcile.Options) reconcile.Report {
	w.PayPal.Advance(4 * time.Hour)
	report, err := w.App.Reconcile.Run(w.T.Context(), options)
	w.Must(err)
	w.T.Logf("reconciled %+v", report.Checked)
	return report
}

// maxPasses is far more than any piece of work needs once the faults are over.
const maxPasses = 10

// drain goes on until PayPal has nothing pending and Till's queue holds only dead letters, which it gives.
func (w *world) drain(d dice) (tasks []queue.Task) {
	for range maxPasses {
		w.Must(w.deliverWebhooks(paypalemu.Delivery{}))
		_, err := w.App.Checkout.Sweep(w.T.Context(), true)
		tasks = stored(w, queue.Tasks)
		busy := err != nil || slices.ContainsFunc(tasks, func(task queue.Task) bool { return task.DiedAt.IsZero() })
		for _, o := range w.orders {
			busy = w.endWaits(d, o) || busy
		}
		if !busy && len(w.PayPal.HeldWebhooks()) == 0 {
			return tasks
		}
	}
	w.T.Errorf("seed %d: the sweep never finishes; its tasks begin with %+v", *seed, tasks[:min(len(tasks), maxReports)])
	return nil
}

// replayDeadLetters comes after the repair, since a refund can be stuck on a chargeback that Till never heard of.
func (w *world) replayDeadLetters(d dice) {
	for pass, dead := 0, w.drain(d); len(dead) > 0; pass, dead = pass+1, w.drain(d) {
		if pass == maxPasses {
			w.T.Errorf("seed %d: replaying does not end these dead letters: %+v", *seed, dead[:min(len(dead), maxReports)])
			return
		}
		w.figures.add("dead letters replayed", len(dead))
		for _, task := range dead {
			// PayPal refuses a refund for as long as a dispute is open.
			for _, dispute := range w.PayPal.Payment(task.OrderID).Disputes {
				if dispute.Outcome == "" {
					w.Must(w.PayPal.ResolveDispute(dispute.ID, false))
				}
			}
			w.Admin().Post("/v1/admin/dead-letters/"+task.ID+"/replay", nil).Want(http.StatusOK)
		}
	}
}
