package simulation_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/tilltest"
)

const payPalFaultRate, firestoreFaultRate = 0.06, 0.04

// fleet is the instances under attack. The shop's first instance stands apart, for setting up and auditing.
type fleet struct {
	mu      sync.Mutex
	live    []*tilltest.Instance
	crashed []*tilltest.Instance
}

// any plays the load balancer.
func (f *fleet) any() *tilltest.Instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.live[rand.IntN(len(f.live))]
}

func (f *fleet) faultCount() (faults int) {
	for _, instances := range [][]*tilltest.Instance{f.live, f.crashed} {
		for _, instance := range instances {
			faults += instance.Tap.FaultsInjected()
		}
	}
	return faults
}

func (w *world) faultCount() int { return w.PayPal.FaultsInjected() + w.fleet.faultCount() }

// insist repeats a request, as a careful client does, until the answer says what became of it.
func (w *world) insist(caller tilltest.Caller, method, path string, body any) (reply tilltest.Reply) {
	for attempt := range 60 {
		if reply = caller.At(w.fleet.any()).Do(method, path, body); reply.Err == nil && reply.Status < http.StatusInternalServerError {
			return reply
		}
		time.Sleep(time.Duration(attempt) * 10 * time.Millisecond)
	}
	w.T.Errorf("%s %s never got an answer: %s", method, path, describe(reply))
	return reply
}

// startStorm turns on the faults, the sweeps and disorderly webhooks, until calm is called.
func (w *world) startStorm(d dice) (calm func()) {
	w.Must(w.PayPal.SetQuirks(drawQuirks(d)))
	w.PayPal.SetRandomFaults(d.Int64(), payPalFaultRate)
	for _, instance := range w.fleet.live {
		instance.Tap.SetRandomFaults(d.Int64(), firestoreFaultRate)
	}
	delivery := paypalemu.Delivery{Repeat: pick(d, 1, 1, 2), Shuffle: true, NewIDs: d.chance(50), DropRate: pick(d, 0, 0.3)}
	if d.chance(*deafWaves) {
		delivery.DropRate = 0.98
	}
	storm, stop := context.WithCancel(w.T.Context())
	var background sync.WaitGroup
	repeat := func(pause time.Duration, work func()) {
		background.Go(func() {
			for ; storm.Err() == nil; time.Sleep(pause) {
				work()
			}
		})
	}
	for range 4 {
		repeat(20*time.Millisecond, func() { _ = w.deliverWebhooks(delivery) }) // What is refused waits for the next round.
	}
	for range 2 {
		repeat(300*time.Millisecond, func() { _, _ = w.fleet.any().App.Checkout.Sweep(storm, false) }) // What fails stays due.
	}
	return func() {
		stop()
		background.Wait()
	}
}

func (w *world) deliverWebhooks(delivery paypalemu.Delivery) error {
	w.PayPal.SetWebhookURL(w.fleet.any().URL + "/v1/webhooks/paypal")
	delivery.Seed = int64(*seed) + w.flushes.Add(1)
	return w.PayPal.FlushWebhooks(delivery)
}

func drawQuirks(d dice) paypalemu.Quirks {
	return paypalemu.Quirks{
		ReplayDeclines: d.chance(50), ConcurrentKeyStatus: pick(d, 0, 409, 422), CreateAnswers200: d.chance(50), NoPayeeMerchantID: d.chance(50),
		ReversalKeepsStatus: d.chance(50), NegativeReversals: d.chance(50), ReversalsInOrder: d.chance(50), DisputePendsCapture: d.chance(50),
		SparseWebhooks: d.chance(50), DeclinedEvent: d.chance(50), FreshRetryHeaders: d.chance(50),
	}
}

// strike crashes an instance in the middle of its work, and adds one fault that the random ones leave out.
func (w *world) strike(d dice) {
	w.crash(d)
	const outage = 100 * time.Millisecond
	switch d.IntN(5) {
	case 0:
		w.figures.add("PayPal outages", 1)
		w.PayPal.SetDown(true)
		time.Sleep(outage)
		w.PayPal.SetDown(false)
	case 1:
		w.figures.add("Firestore outages", 1)
		tap := pick(d, w.fleet.live...).Tap
		tap.SetDown(true)
		time.Sleep(outage)
		tap.SetDown(false)
	case 2:
		w.PayPal.RevokeTokens()
	case 3:
		w.PayPal.FailNext(pick(d, paypalemu.OpCapture, paypalemu.OpRefund, paypalemu.OpGetOrder), paypalemu.Forbidden)
	default:
		// A call that hangs holds up its wave until it times out, so only long runs reach one.
		if w.orderCount() > 5000 && d.chance(5) {
			w.figures.add("PayPal calls that hung", 1)
			w.PayPal.FailNext(pick(d, paypalemu.OpCapture, paypalemu.OpRefund), paypalemu.Hang)
		}
	}
}

func (w *world) crash(d dice) {
	w.figures.add("crashes", 1)
	slot, successor := d.IntN(instanceCount), w.AddInstance()
	successor.Tap.SetRandomFaults(d.Int64(), firestoreFaultRate)
	victim := w.fleet.live[slot]
	victim.Stop()
	w.fleet.mu.Lock()
	defer w.fleet.mu.Unlock()
	w.fleet.live[slot], w.fleet.crashed = successor, append(w.fleet.crashed, victim)
}
