package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/till/till/app"
	"github.com/till/till/internal/notify"
	"github.com/till/till/reconcile"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// shopWithParticipant gives a shop, and the requests that its participant "fulfilment" receives.
func shopWithParticipant(t *testing.T) (*tilltest.Shop, chan notify.Event) {
	requests := make(chan notify.Event, 16)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event notify.Event
		_ = json.NewDecoder(r.Body).Decode(&event)
		requests <- event
	}))
	t.Cleanup(service.Close)
	return tilltest.NewShop(t, tilltest.Config+fmt.Sprintf("participants: [{name: Fulfilment, url: %q}]\nproof_deadline: 6h\n", service.URL)), requests
}

func wantProof(shop *tilltest.Shop, id, want string) {
	shop.T.Helper()
	proof := proofOfOrder(shop, id)
	got := proof.Status + ":"
	for _, p := range proof.Participants {
		got += fmt.Sprintf(" %s=%s", p.Participant, p.Status)
	}
	if got != want || proof.Proven != (proof.Status == "proven") {
		shop.T.Errorf("the proof is %q, want %q", got, want)
	}
}

func wantOpenFindings(shop *tilltest.Shop, want ...reconcile.Kind) {
	shop.T.Helper()
	open := tilltest.As[server.List[reconcile.Finding]](shop.Admin().Get("/v1/admin/findings")).Data
	if !slices.Equal(findingKinds(open, reconcile.Open), want) {
		shop.T.Errorf("the open findings are %+v, want %v", open, want)
	}
}

func TestOrderIsProvenOnlyWhenAllHaveConfirmed(t *testing.T) {
	t.Parallel()
	shop, requests := shopWithParticipant(t)
	id := shop.Buyer("ana").Buy("starter")
	path := "/v1/orders/" + id + "/confirmations"
	asked := func() string {
		t.Helper()
		shop.Sweep()
		shop.Sweep()
		if len(requests) != 1 {
			t.Fatalf("the participant got %d requests, want 1", len(requests))
		}
		return (<-requests).Data["revision"].(string)
	}
	revision := asked()
	wantProof(shop, id, "waiting: paypal=waiting credits=waiting fulfilment=waiting")
	wantReconciled(shop, server.NewReconciliation{})
	wantProof(shop, id, "waiting: paypal=consistent credits=consistent fulfilment=waiting")

	word := server.NewConfirmation{Participant: "fulfilment", Revision: revision, Consistent: true, DependsOn: []string{"Mailer"}}
	shop.Buyer("ana").Post(path, word).Want(http.StatusUnauthorized)
	shop.Backend().Post(path, server.NewConfirmation{Participant: "paypal", Revision: revision}).Want(http.StatusUnprocessableEntity)
	shop.Backend().Post(path, word).Want(http.StatusOK)
	wantProof(shop, id, "waiting: paypal=consistent credits=consistent fulfilment=consistent mailer=waiting")

	shop.Backend().Post(path, server.NewConfirmation{Participant: "mailer", Revision: revision, Detail: "no receipt"}).Want(http.StatusOK)
	wantOpenFindings(shop, reconcile.ParticipantDisagrees)
	if report := runReconciliation(shop, server.NewReconciliation{}); report.Open != 1 {
		t.Errorf("a run left the findings %+v", report.Findings)
	}
	shop.Backend().Post(path, server.NewConfirmation{Participant: "mailer", Revision: revision, Consistent: true}).Want(http.StatusOK)
	wantProof(shop, id, "proven: paypal=consistent credits=consistent fulfilment=consistent mailer=consistent")
	wantOpenFindings(shop)

	shop.Admin().Key("r").Post("/v1/admin/orders/"+id+"/refunds", nil).Want(http.StatusOK)
	wantProof(shop, id, "waiting: paypal=waiting credits=waiting fulfilment=waiting")
	shop.Backend().Post(path, word).WantCode("order_moved")
	if asked() == revision {
		t.Error("the refund did not change the revision")
	}
	shop.Backend().Post("/v1/orders/"+shop.Buyer("ana").Order("pro")+"/confirmations", word).WantCode("order_not_settled")
}

// processMetrics is set once, since instruments stay with the first provider.
var processMetrics = sync.OnceValue(func() *sdkmetric.ManualReader {
	reader := sdkmetric.NewManualReader()
	otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	return reader
})

func unprovenOrdersCounted(t *testing.T) (count int64) {
	var collected metricdata.ResourceMetrics
	if err := processMetrics().Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	for _, scope := range collected.ScopeMetrics {
		for _, metric := range scope.Metrics {
			sum, _ := metric.Data.(metricdata.Sum[int64])
			for _, point := range sum.DataPoints {
				if kind, _ := point.Attributes.Value("kind"); metric.Name == "till.findings" && kind.AsString() == string(reconcile.OrderUnproven) {
					count += point.Value
				}
			}
		}
	}
	return count
}

func TestUnprovenOrderIsNoticedWithoutAnyRun(t *testing.T) {
	counted := unprovenOrdersCounted(t)
	shop, _ := shopWithParticipant(t)
	id := shop.Buyer("ana").Buy("starter")
	shop.PayPal.Advance(5 * time.Hour)
	shop.Sweep()
	wantOpenFindings(shop)
	shop.PayPal.Advance(2 * time.Hour)
	shop.Sweep()
	wantOpenFindings(shop, reconcile.OrderUnproven)
	if more := unprovenOrdersCounted(t) - counted; more != 1 {
		t.Errorf("the metric rose by %d, want 1", more)
	}
	if reports := storedReconciliations(shop); len(reports) != 0 {
		t.Errorf("there were runs: %+v", reports)
	}
	runReconciliation(shop, server.NewReconciliation{})
	wantProof(shop, id, "overdue: paypal=consistent credits=consistent fulfilment=waiting")
	wantOpenFindings(shop, reconcile.OrderUnproven)
	word := server.NewConfirmation{Participant: "fulfilment", Revision: proofOfOrder(shop, id).Revision, Consistent: true}
	shop.Backend().Post("/v1/orders/"+id+"/confirmations", word).Want(http.StatusOK)
	wantOpenFindings(shop)
}

func TestNewParticipantLeavesEarlierProofsStanding(t *testing.T) {
	t.Parallel()
	shop := newReconciledShop(t)
	wantReconciled(shop.Shop, server.NewReconciliation{})
	shop.PayPal.Advance(72 * time.Hour)
	other, requests := shopWithParticipant(t)
	shop.YAML += strings.TrimPrefix(other.YAML, tilltest.Config)
	shop.Instance = shop.AddInstance()
	shop.Sweep()
	wantReconciled(shop.Shop, server.NewReconciliation{Full: true})
	wantProof(shop.Shop, shop.ana, "proven: paypal=consistent credits=consistent coupons=consistent referral=consistent")
	if len(requests) > 0 {
		t.Errorf("the participant was asked %+v", <-requests)
	}
}

func TestFaultyParticipantsStopStartUp(t *testing.T) {
	for yaml, want := range map[string]string{
		`participants: [{name: paypal, url: "https://a.example/"}]`:                                  "cannot name a participant",
		`participants: [{name: a, url: "https://a.example/"}, {name: A, url: "https://b.example/"}]`: "it stands twice",
		`participants: [{name: a}]`: "url",
		`proof_deadline: 2`:         "written like 48h",
	} {
		if _, err := app.ParseConfig([]byte(tilltest.Config + yaml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}

func TestQueueKeepsNoParticipantsAddress(t *testing.T) {
	t.Parallel()
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) }))
	defer refusing.Close()
	shop := tilltest.NewShop(t, tilltest.Config+fmt.Sprintf("participants: [{name: fulfilment, url: %q}]\n", refusing.URL+"/?token=secret"))
	shop.Sweep()
	shop.Buyer("ana").Buy("starter")
	shop.PayPal.Advance(time.Hour)
	shop.Sweep()
	letters := string(shop.Admin().Get("/v1/admin/dead-letters").Body)
	if !strings.Contains(letters, "410") || strings.Contains(letters, "secret") {
		t.Errorf("want a dead letter without the token, got %s", letters)
	}
}
