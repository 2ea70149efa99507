package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// The refusals of a resolution.
var (
	ErrFindingUnknown = fault.NotFound("finding_unknown", "There is no such finding.")
	ErrFindingClosed  = fault.Conflict("finding_closed", "This finding is closed already.")
)

// FindingStatus is where a finding stands.
type FindingStatus string

// The statuses of a finding. Cleared means that a later look no longer found it.
const (
	Open     FindingStatus = "open"
	Repaired FindingStatus = "repaired"
	Resolved FindingStatus = "resolved"
	Cleared  FindingStatus = "cleared"
)

// The things that a finding can be about.
const (
	aboutOrder    = "order"
	aboutPayment  = "payment"
	aboutAccount  = "account"
	aboutCoupon   = "coupon"
	aboutReferrer = "referrer"
	aboutDispute  = "dispute"
	aboutDay      = "day"
)

// maxEvidence keeps a finding, and a report of many, far below the size of a document.
const maxEvidence = 1000

// Finding is one difference. Its ID derives from what differs, so that every run that meets it
// means the same finding, and one that the operator has resolved stays so.
type Finding struct {
	ID       string        `firestore:"id" json:"id"`
	Kind     Kind          `firestore:"kind" json:"kind"`
	Status   FindingStatus `firestore:"status" json:"status" enum:"open,repaired,resolved,cleared"`
	About    string        `firestore:"about" json:"about" enum:"order,payment,account,coupon,referrer,dispute,day"`
	Subject  string        `firestore:"subject" json:"subject" doc:"The ID of the order, PayPal capture, dispute or user, the coupon's code, or a date and currency."`
	OrderID  string        `firestore:"order_id,omitempty" json:"order_id,omitempty"`
	Evidence string        `firestore:"evidence" json:"evidence"`
	NextStep string        `firestore:"next_step" json:"next_step"`
	FoundAt  time.Time     `firestore:"found_at" json:"found_at"`
	ClosedAt time.Time     `firestore:"closed_at,omitempty" json:"closed_at,omitzero"`
	Note     string        `firestore:"note,omitempty" json:"note,omitempty"`
	By       string        `firestore:"by,omitempty" json:"by,omitempty" doc:"Who resolved it."`
}

var findings = store.NewCollection[Finding]("findings")

// difference is a finding as a check makes it.
type difference struct {
	Finding
	// repair is set where there is one right answer.
	repair func(context.Context) error
	// movedAt is when PayPal made the move that Till lacks, which may still be on its way here.
	movedAt time.Time
}

// differences collects what the checks of one subject find.
type differences struct {
	about, subject string
	found          []difference
}

// add notes a difference. What tells it from the subject's others of its kind goes in which. That
// includes its size, so that resolving a gap of 5 credits does not hide one of 500.
func (d *differences) add(kind Kind, which any, format string, args ...any) *difference {
	finding := Finding{
		ID: store.Digest(string(kind), d.subject, fmt.Sprint(which)), Kind: kind, Status: Open,
		About: d.about, Subject: d.subject, Evidence: clipped(fmt.Sprintf(format, args...)), NextStep: nextSteps[kind],
	}
	if d.about == aboutOrder {
		finding.OrderID = d.subject
	}
	d.found = append(d.found, difference{Finding: finding})
	return &d.found[len(d.found)-1]
}

// compare notes a stored figure that is not the recomputed one.
func compare[N ~int64 | ~int](d *differences, kind Kind, what string, stored, recomputed N) {
	if stored != recomputed {
		d.add(kind, []any{what, stored - recomputed}, "%s is %d, but should be %d.", what, stored, recomputed)
	}
}

func clipped(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxEvidence)], "")
}

var raised, _ = otel.Meter("till").Int64Counter("till.findings", metric.WithDescription("Findings that reconciliation raised."))

// raise stores a finding, open or repaired, and gives it as it now stands.
func (s *Service) raise(ctx context.Context, finding Finding) (Finding, error) {
	var isNew bool
	stored, err := store.Run(ctx, s.Store, []store.Key{findings.Key(finding.ID)}, func(tx *store.Tx) (Finding, error) {
		next := finding
		earlier, _ := findings.Get(tx, finding.ID)
		switch earlier.Status {
		case Resolved:
			return earlier, nil
		case Open:
			next.FoundAt = earlier.FoundAt
		default:
			next.FoundAt, isNew = tx.Now, true
		}
		if next.Status == Repaired {
			next.ClosedAt, next.NextStep = tx.Now, ""
		}
		return findings.Put(tx, next.ID, next), nil
	})
	if err == nil && isNew {
		raised.Add(ctx, 1, metric.WithAttributes(attribute.String("kind", string(stored.Kind)), attribute.String("status", string(stored.Status))))
		s.Checkout.Log.WarnContext(ctx, "reconciliation found a difference",
			"finding_id", stored.ID, "kind", stored.Kind, "status", stored.Status, "order_id", stored.OrderID)
	}
	return stored, err
}

func (s *Service) raiseAll(ctx context.Context, found []difference) ([]Finding, error) {
	return inParallel(ctx, found, func(ctx context.Context, d difference) (Finding, error) { return s.raise(ctx, d.Finding) })
}

// clear closes a finding that no longer holds.
func (s *Service) clear(ctx context.Context, id string) error {
	return store.Do(ctx, s.Store, []store.Key{findings.Key(id)}, func(tx *store.Tx) error {
		if finding, _ := findings.Get(tx, id); finding.Status == Open {
			finding.Status, finding.ClosedAt, finding.NextStep = Cleared, tx.Now, ""
			findings.Put(tx, id, finding)
		}
		return nil
	})
}

// Resolve closes a finding on the operator's word.
func (s *Service) Resolve(ctx context.Context, id, note, by string) (Finding, error) {
	if note = strings.TrimSpace(note); note == "" {
		return Finding{}, fault.ErrInvalid.Saying("note: say what was done about the finding")
	}
	return store.Run(ctx, s.Store, []store.Key{findings.Key(id)}, func(tx *store.Tx) (Finding, error) {
		switch finding, found := findings.Get(tx, id); {
		case !found:
			return finding, ErrFindingUnknown
		case finding.Status == Resolved && finding.Note == note && finding.By == by:
			return finding, nil
		case finding.Status != Open:
			return finding, ErrFindingClosed.Saying("This finding is %s already.", finding.Status)
		default:
			finding.Status, finding.ClosedAt, finding.Note, finding.By = Resolved, tx.Now, note, by
			return findings.Put(tx, id, finding), nil
		}
	})
}

// Findings lists those of one status, by default the open ones, newest first.
func (s *Service) Findings(ctx context.Context, status FindingStatus, cursor string, limit int) (store.Page[Finding], error) {
	return findings.Page(ctx, s.Store, findingsThatAre(cmp.Or(status, Open)), cursor, limit)
}

func findingsThatAre(status FindingStatus) store.Query {
	return store.Query{Where: map[string]any{"status": string(status)}, OrderBy: "found_at", Descending: true, Spread: true}
}
