package simulation_test

import (
	"net/http"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/queue"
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
}

// drain goes on until neither PayPal nor Till's queue has anything left to do.
func (w *world) drain(d dice) {
	var left []queue.Task
	for range 10 {
		w.Must(w.deliverWebhooks(paypalemu.Delivery{}))
		_, err := w.App.Sweep(w.T.Context(), true)
		busy := err != nil
		for _, o := range w.orders {
			busy = w.endWaits(d, o) || busy
		}
		left = stored(w, queue.Tasks)
		for _, task := range left {
			if !task.DiedAt.IsZero() {
				w.figures.add("dead letters replayed", 1)
				w.Admin().Post("/v1/admin/dead-letters/"+task.ID+"/replay", nil).Want(http.StatusOK)
			}
		}
		if !busy && len(left) == 0 && len(w.PayPal.HeldWebhooks()) == 0 {
			return
		}
	}
	w.T.Errorf("work is left after ten sweeps without faults; of %d tasks, the first are %+v", len(left), left[:min(len(left), 5)])
}
