package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/paypal"
)

const (
	// A step's window of PayPal's history grows while it is sparse and shrinks when it is dense.
	firstWindow  = 24 * time.Hour
	widestWindow = 30 * 24 * time.Hour
	rowsPerStep  = 2000
	// boundary is how far PayPal's two clocks for one movement, in its API and its history, may be apart.
	boundary = time.Hour
)

// sighting is a movement in one of PayPal's lists, and the order that it turns out to belong to.
type sighting struct {
	movement
	captureID, invoiceID string
	order                checkout.Order
}

// searchPayPal files each row of the next window with its order. The orders are compared later.
func (r *run) searchPayPal(ctx context.Context) (bool, error) {
	from := latest(cmp.Or(r.Place.Searched, r.From.Add(-boundary)), oldestHistory(r.Store.Now()))
	end := earliest(r.To.Add(boundary), r.StartedAt.Add(time.Microsecond))
	to := earliest(from.Add(r.Place.Window).Truncate(time.Second), end)
	var batch []sighting
	var rows int
	known, err := r.Checkout.PayPal.Search(ctx, from, to, func(t paypal.Transaction) (err error) {
		if rows++; t.Kind == paypal.Other {
			return nil
		}
		seen := sighting{movement: ofTransaction(t), captureID: t.ReferenceID, invoiceID: t.InvoiceID}
		if t.Kind == paypal.Sale {
			seen.captureID = t.ID
		}
		if batch = append(batch, seen); len(batch) == pageSize {
			batch, err = nil, r.sight(ctx, batch)
			r.tell()
		}
		return err
	})
	if err != nil {
		return r.refused(err, "Transaction Search")
	}
	if r.Place.Searched, r.KnownUntil = known, latest(r.From, earliest(known, r.To)); rows > rowsPerStep {
		r.Place.Window = max(r.Place.Window/2, time.Second)
	} else if rows < rowsPerStep/4 {
		r.Place.Window = min(4*r.Place.Window, widestWindow)
	}
	return known.Before(to) || !to.Before(end), r.sight(ctx, batch)
}

// oldestHistory is where the three years that PayPal keeps begin.
func oldestHistory(now time.Time) time.Time { return now.AddDate(-3, 0, 1) }

// refused lets a run check the books although the PayPal app lacks a permission. It still ends as failed.
func (r *run) refused(err error, feature string) (done bool, _ error) {
	if refusal, ok := errors.AsType[*paypal.Error](err); !ok || refusal.Status != http.StatusForbidden {
		return false, err
	}
	r.Place.Refusal = fmt.Sprintf("%v: turn on %s for the app in PayPal's developer dashboard", err, feature)
	return true, nil
}

func (r *run) listDisputes(ctx context.Context) (bool, error) {
	ids, err := r.Checkout.PayPal.DisputesUpdatedSince(ctx, r.From.Add(-boundary))
	if err != nil {
		return r.refused(err, "Customer Disputes")
	}
	slices.Sort(ids)
	ids = slices.DeleteFunc(ids, func(id string) bool { return id <= r.Place.Cursor })
	if len(ids) == 0 {
		return true, nil
	}
	page := ids[:min(len(ids), pageSize)]
	r.Place.Cursor = page[len(page)-1]
	return len(page) == len(ids), r.sightDisputes(ctx, page)
}

// sightDisputes makes a finding of a dispute that PayPal will not show, so that it cannot stop every run.
func (r *run) sightDisputes(ctx context.Context, ids []string) error {
	var batch []sighting
	var mu sync.Mutex
	_, err := r.checkEach(ctx, aboutDispute, ids, func(ctx context.Context, d *differences) error {
		dispute, err := r.Checkout.PayPal.GetDispute(ctx, d.subject)
		if paypal.IsLasting(err) {
			d.add(DisputeUnreadable, "", "PayPal lists dispute %s, but it cannot be read: %v.", d.subject, err)
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		for _, captureID := range dispute.CaptureIDs {
			// A dispute names no invoice here, so PayPal is asked whose any unrecorded capture is.
			batch = append(batch, sighting{movement: ofDispute(dispute), captureID: captureID})
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.sight(ctx, batch)
}

// sight finds the orders of listed movements, adds the movements to PayPal's totals and files them.
func (r *run) sight(ctx context.Context, batch []sighting) error {
	batch, err := inParallel(ctx, batch, r.identify)
	if err != nil {
		return err
	}
	var strays []difference
	for _, seen := range batch {
		ours := seen.order.ID != "" || r.ourInvoice(seen.invoiceID)
		if seen.Kind != checkout.Dispute {
			r.countListed(seen, ours)
		}
		if strays = append(strays, r.stray(seen)...); seen.order.ID != "" {
			delete(r.visited, subject{aboutOrder, seen.order.ID})
		}
	}
	return cmp.Or(r.record(ctx, strays), r.fileListed(ctx, batch))
}

func (s *Service) ourInvoice(id string) bool { return strings.HasPrefix(id, s.Checkout.InvoicePrefix) }

// identify trusts only Till's own record of a capture or PayPal's link from it to an order, since
// anyone can put this shop's invoice ID on a payment.
func (s *Service) identify(ctx context.Context, seen sighting) (_ sighting, err error) {
	var found bool
	if seen.order, found, err = s.Checkout.ByCapture(ctx, seen.captureID); found || err != nil {
		return seen, err
	}
	if seen.Kind != checkout.Dispute && !s.ourInvoice(seen.invoiceID) {
		return seen, nil
	}
	capture, err := s.Checkout.PayPal.GetCapture(ctx, seen.captureID)
	switch {
	case paypal.IsLasting(err): // Another app's. If it bears this shop's invoice ID, it becomes a finding.
		return seen, nil
	case err != nil:
	case capture.OrderID != "":
		seen.order, _, err = checkout.Orders.Read(ctx, s.Store, capture.OrderID)
	case s.ourInvoice(capture.InvoiceID):
		seen.order, _, err = s.Checkout.ByInvoice(ctx, capture.InvoiceID)
	}
	return seen, err
}

// stray gives the finding for a payment that claims to be this shop's but belongs to no order.
func (s *Service) stray(seen sighting) []difference {
	d := differences{about: aboutPayment, subject: seen.captureID}
	if seen.Kind == payment && seen.Status != checkout.Denied && seen.order.ID == "" && s.ourInvoice(seen.invoiceID) {
		d.add(PaymentWithoutOrder, "", "PayPal has %s under the invoice ID %s, but it belongs to none of Till's orders.", seen.movement, seen.invoiceID)
	}
	return d.found
}

func (r *run) recheckPayments(ctx context.Context, captureIDs []string) error {
	_, err := r.checkEach(ctx, aboutPayment, captureIDs, func(ctx context.Context, d *differences) error {
		capture, err := r.Checkout.PayPal.GetCapture(ctx, d.subject)
		if paypal.IsLasting(err) {
			d.add(PaymentWithoutOrder, "", "PayPal listed payment %s under one of this shop's invoice IDs, but does not show it.", d.subject)
			return nil
		}
		if err != nil {
			return err
		}
		seen, err := r.identify(ctx, sighting{movement: ofCapture(capture), captureID: capture.ID, invoiceID: capture.InvoiceID})
		d.found = r.stray(seen)
		return err
	})
	return err
}
