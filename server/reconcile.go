package server

import (
	"cmp"
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/till/till/reconcile"
)

// NewReconciliation says what a run covers. Without dates it checks what has changed since the last.
type NewReconciliation struct {
	From   string `json:"from,omitempty" maxLength:"64" doc:"A date in the shop's time zone, or a time."`
	To     string `json:"to,omitempty" maxLength:"64" doc:"The last day that is covered."`
	Full   bool   `json:"full,omitempty" doc:"Recompute all history."`
	Repair bool   `json:"repair,omitempty" doc:"Mend what has one right answer."`
}

// Reconciliation is a run's report.
type Reconciliation reconcile.Report

func (r Reconciliation) open() bool { return r.Status == reconcile.Running }

// reconciliationView gives empty lists as such. Firestore reads them back as none.
func reconciliationView(r reconcile.Report) Reconciliation {
	r.Findings, r.Totals = append([]reconcile.Finding{}, r.Findings...), append([]reconcile.DayTotals{}, r.Totals...)
	return Reconciliation(r)
}

// Resolution closes a finding.
type Resolution struct {
	Note string `json:"note" minLength:"1" maxLength:"1000" doc:"What was done about it."`
}

// NewConfirmation is a participant's word on an order.
type NewConfirmation struct {
	Participant string   `json:"participant" maxLength:"64"`
	Revision    string   `json:"revision" maxLength:"32" doc:"From the request for confirmation."`
	Consistent  bool     `json:"consistent"`
	Detail      string   `json:"detail,omitempty" maxLength:"500" doc:"What is wrong. It is kept for good, so leave personal data out."`
	DependsOn   []string `json:"depends_on,omitempty" maxItems:"32" doc:"Further participants that must confirm the order."`
}

type recordPath struct {
	ID string `path:"id" maxLength:"64"`
}

type findingsInput struct {
	Paged
	Status string `query:"status" enum:"open,repaired,resolved,cleared" default:"open"`
}

type resolveInput struct {
	ID   string `path:"id" maxLength:"64"`
	Body Resolution
}

type confirmInput struct {
	OrderPath
	Body NewConfirmation
}

type exportOrdersInput struct {
	From string `query:"from" maxLength:"64" doc:"A date in the shop's time zone. Default the shop's start."`
	To   string `query:"to" maxLength:"64" doc:"The last day that is included. Default today."`
}

func (s *Server) reconcileRoutes() {
	handle(s, endpoint{access: operators, route: "POST /v1/admin/reconciliations", id: "reconcile", summary: "Reconcile; the sweep finishes a long run", mayBeOpen: true}, s.startReconciliation)
	handle(s, endpoint{access: operators, route: "POST /v1/admin/daily-reconciliation", id: "reconcile-daily", summary: "Start or go on with today's daily run", mayBeOpen: true},
		func(ctx context.Context, _ caller, _ *struct{}) (Reconciliation, error) {
			report, err := s.Reconcile.Daily(ctx)
			return reconciliationView(report), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/reconciliations", id: "list-reconciliations", summary: "List the reports of reconciliation"},
		func(ctx context.Context, _ caller, in *Paged) (List[Reconciliation], error) {
			page, err := s.Reconcile.Reports(ctx, in.Cursor, in.Limit)
			return listOf(page, reconciliationView), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/reconciliations/{id}", id: "get-reconciliation", summary: "Read a report"},
		func(ctx context.Context, _ caller, in *recordPath) (Reconciliation, error) {
			report, err := s.Reconcile.Report(ctx, in.ID)
			return reconciliationView(report), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/findings", id: "list-findings", summary: "List findings, by default the open ones"},
		func(ctx context.Context, _ caller, in *findingsInput) (List[reconcile.Finding], error) {
			page, err := s.Reconcile.Findings(ctx, reconcile.FindingStatus(in.Status), in.Cursor, in.Limit)
			return listOf(page, func(f reconcile.Finding) reconcile.Finding { return f }), err
		})
	handle(s, endpoint{access: operators, route: "POST /v1/admin/findings/{id}/resolve", id: "resolve-finding", summary: "Close a finding with a note"},
		func(ctx context.Context, who caller, in *resolveInput) (reconcile.Finding, error) {
			return s.Reconcile.Resolve(ctx, in.ID, in.Body.Note, who.name)
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/orders/{id}/proof", id: "get-proof", summary: "Read who took part in an order, and who has confirmed it"},
		func(ctx context.Context, _ caller, in *OrderPath) (reconcile.Proof, error) {
			return s.Reconcile.Proof(ctx, in.ID)
		})
	handle(s, endpoint{access: backend, route: "POST /v1/orders/{id}/confirmations", id: "confirm-order", summary: "Report as a participant whether an order is consistent"}, s.confirmOrder)
	s.orderExportRoute()
}

func (s *Server) startReconciliation(ctx context.Context, who caller, in *struct{ Body *NewReconciliation }) (Reconciliation, error) {
	body := cmp.Or(in.Body, &NewReconciliation{})
	period, err := reconcile.ParsePeriod(body.From, body.To, s.Reconcile.Zone)
	if err != nil {
		return Reconciliation{}, err
	}
	report, err := s.Reconcile.RunFor(ctx, reconcile.Options{Period: period, Full: body.Full, Repair: body.Repair, By: who.name}, reconcile.TurnBudget)
	if report.Status == reconcile.Failed {
		err = nil // The report names the cause.
	}
	return reconciliationView(report), err
}

func (s *Server) confirmOrder(ctx context.Context, _ caller, in *confirmInput) (reconcile.Proof, error) {
	body := in.Body
	word := reconcile.Confirmation{Participant: body.Participant, Status: reconcile.Disagrees, Detail: body.Detail, DependsOn: body.DependsOn}
	if body.Consistent {
		word.Status = reconcile.Agrees
	}
	return s.Reconcile.Confirm(ctx, in.ID, body.Revision, word)
}

func (s *Server) orderExportRoute() {
	op := s.operation(endpoint{access: operators, route: "GET /v1/admin/order-export", id: "export-orders", summary: "Export payments, refunds and chargebacks as a CSV file", timeout: bulkTimeout})
	op.Responses["200"] = &huma.Response{Description: "One row for each, oldest first.", Content: csvContent()}
	register(s, op, func(ctx context.Context, _ caller, in *exportOrdersInput) (*huma.StreamResponse, error) {
		period, err := reconcile.ParsePeriod(in.From, in.To, s.Reconcile.Zone)
		return s.download(ctx, "orders.csv", func(file io.Writer) error { return s.Reconcile.Export(ctx, period, file) }), err
	})
}
