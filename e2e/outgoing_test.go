package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"google.golang.org/grpc/codes"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/notify"
	"github.com/till/till/internal/queue"
	"github.com/till/till/internal/store"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

// webhookReceiver is an app's endpoint. It verifies with the official library, and keeps what it accepts by ID.
type webhookReceiver struct {
	url           string
	status, calls atomic.Int64
	onCall        atomic.Pointer[func()]

	mu       sync.Mutex
	accepted map[string]notify.Event
}

func newWebhookReceiver(t *testing.T) *webhookReceiver {
	r := &webhookReceiver{accepted: map[string]notify.Event{}}
	r.status.Store(http.StatusOK)
	verifier, _ := standardwebhooks.NewWebhook(emulator.WebhookSecret)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var event notify.Event
		if err := verifier.Verify(body, request.Header); err != nil || json.Unmarshal(body, &event) != nil {
			t.Errorf("the library refuses %s: %v", body, err)
		}
		r.calls.Add(1)
		status := int(r.status.Load())
		if status == http.StatusOK {
			r.mu.Lock()
			r.accepted[request.Header.Get("Webhook-Id")] = event
			r.mu.Unlock()
		}
		if hook := r.onCall.Swap(nil); hook != nil {
			(*hook)()
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(web.Close)
	r.url = web.URL + "/till"
	return r
}

func (r *webhookReceiver) config(events string) string {
	return fmt.Sprintf("webhooks:\n  - {url: %q, events: [%s]}\n", r.url, events)
}

func (r *webhookReceiver) want(t *testing.T, types ...string) (events []notify.Event) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	events = slices.SortedFunc(maps.Values(r.accepted), func(a, b notify.Event) int { return strings.Compare(a.Type, b.Type) })
	if !slices.EqualFunc(events, types, func(event notify.Event, want string) bool { return event.Type == want }) {
		t.Fatalf("the endpoint has %v, want %v", events, types)
	}
	return events
}

func TestEachEventReachesTheEndpointsThatWantIt(t *testing.T) {
	t.Parallel()
	all, refunds := newWebhookReceiver(t), newWebhookReceiver(t)
	shop := tilltest.NewShop(t, all.config("")+strings.TrimPrefix(refunds.config("order.refunded"), "webhooks:\n")+tilltest.Config)
	shop.Subscribe()
	shop.PayPal.HoldWebhooks()
	shop.Buyer("rui")
	ana := shop.Buyer("ana")
	id := tilltest.As[server.Order](ana.Post("/v1/orders", server.NewOrder{Basket: tilltest.Basket("starter", "REF-rui"), Note: server.Note{Reference: "cart <7>"}})).ID
	shop.Must(shop.PayPal.Approve(id, paypalemu.Approval{}))
	shop.Tap.FailNextCommit(true, codes.Unavailable)
	ana.Capture(id).Want(http.StatusOK)
	ana.Capture(id).Want(http.StatusOK)
	shop.Admin().Key("k").Post("/v1/admin/orders/"+id+"/refunds", `{"amount": "1.00"}`).Want(http.StatusOK)
	_, err := shop.PayPal.OpenDispute(id, "2.00")
	shop.Must(err)
	shop.Must(shop.PayPal.FlushWebhooks(paypalemu.Delivery{}))
	shop.Sweep()
	shop.Sweep()

	events := all.want(t, "order.disputed", "order.paid", "order.refunded", "referral.rewarded")
	if diff := cmp.Diff(map[string]any{
		"order_id": id, "user_id": "ana", "status": "paid", "pack": "starter", "quantity": 1.0, "codes": []any{"REF-rui"}, "currency": "USD",
		"total": "8.99", "credits": 110.0, "returned": "0.00", "credits_taken_back": 0.0, "reference": "cart <7>", "description": "",
	}, events[1].Data); diff != "" {
		t.Error(diff)
	}
	if refund := refunds.want(t, "order.refunded")[0]; refund.Data["returned"] != "1.00" || all.calls.Load() != 4 {
		t.Errorf("the refund is %v, and the four events took %d calls", refund, all.calls.Load())
	}
}

func TestNoWebhookIsLostToAKilledProcess(t *testing.T) {
	t.Parallel()
	endpoint := newWebhookReceiver(t)
	shop := tilltest.NewShop(t, endpoint.config("")+tilltest.Config)
	// Signing with a new secret as well must not stop the old one from verifying.
	rotating := envChanges{"TILL_WEBHOOK_SECRET": "whsec_" + strings.Repeat("A", 32) + "," + emulator.WebhookSecret}
	for _, status := range []int64{http.StatusBadGateway, http.StatusOK} {
		till := startServingProcess(shop, deployedCommand(shop, rotating, tillBinary(t), "serve"))
		endpoint.status.Store(status)
		killed := make(chan struct{}, 1)
		endpoint.onCall.Store(new(func() {
			_ = till.Process.Kill()
			_ = till.Wait()
			killed <- struct{}{}
		}))
		ana := shop.Buyer("ana").At(till.Instance)
		ana.Capture(ana.Approved("starter"))
		select {
		case <-killed:
		case <-time.After(25 * time.Second):
			t.Fatal("the webhook was not sent ahead of the sweep")
		}
	}
	shop.Sweep()
	endpoint.want(t, "order.paid", "order.paid")
	shop.WantBalance("ana", 200)
}

func TestNoWebhookIsLostToACrashBeforeItIsSent(t *testing.T) {
	t.Parallel()
	endpoint := newWebhookReceiver(t)
	shop := tilltest.NewShop(t, endpoint.config("")+tilltest.Config)
	doomed := shop.AddInstance()
	shop.Buyer("ana").At(doomed).Buy("starter")
	doomed.Stop()
	endpoint.want(t)
	shop.Sweep()
	endpoint.want(t, "order.paid")
}

func TestAnUndeliverableWebhookWaitsForReplay(t *testing.T) {
	t.Parallel()
	for status, attempts := range map[int64]int{http.StatusGone: 1, http.StatusTemporaryRedirect: 80} {
		endpoint := newWebhookReceiver(t)
		endpoint.status.Store(status)
		endpoint.url += "?token=hush"
		shop := tilltest.NewShop(t, endpoint.config("")+tilltest.Config)
		id := shop.Buyer("ana").Buy("starter")
		for range attempts + 1 {
			shop.Sweep()
		}
		reply := shop.Admin().Get("/v1/admin/dead-letters")
		dead := tilltest.As[server.List[server.DeadLetter]](reply).Data
		if len(dead) != 1 || dead[0].OrderID != id || !strings.Contains(dead[0].Cause, fmt.Sprint(status)) || int(endpoint.calls.Load()) != attempts {
			t.Fatalf("after %d calls the dead letters are %+v", endpoint.calls.Load(), dead)
		}
		if strings.Contains(string(reply.Body), "hush") {
			t.Errorf("staff can read the endpoint's token: %s", reply.Body)
		}
		endpoint.status.Store(http.StatusOK)
		replay := "/v1/admin/dead-letters/" + dead[0].ID + "/replay"
		if outcome := tilltest.As[server.Replay](shop.Admin().Post(replay, nil)); outcome.Outcome != "done" {
			t.Errorf("the replay gave %+v", outcome)
		}
		endpoint.want(t, "order.paid")
		shop.Admin().Post(replay, nil).WantCode("dead_letter_unknown")
	}
}

func TestReplayFollowsAnEndpointThatHasMoved(t *testing.T) {
	t.Parallel()
	old, moved := newWebhookReceiver(t), newWebhookReceiver(t)
	shop := tilltest.NewShop(t, old.config("")+tilltest.Config)
	shop.Buyer("ana").Buy("starter")
	shop.YAML = moved.config("") + tilltest.Config
	shop.Instance = shop.AddInstance()
	for range 5 {
		shop.Sweep()
	}
	old.want(t)
	moved.want(t)
	dead := tilltest.As[server.List[server.DeadLetter]](shop.Admin().Get("/v1/admin/dead-letters")).Data
	if len(dead) != 1 {
		t.Fatalf("the dead letters are %+v", dead)
	}
	shop.Admin().Post("/v1/admin/dead-letters/"+dead[0].ID+"/replay", nil).Want(http.StatusOK)
	old.want(t)
	moved.want(t, "order.paid")
}

func TestWebhooksCostNothingWithoutAnEndpoint(t *testing.T) {
	t.Parallel()
	without, with := tilltest.NewShop(t, tilltest.Config), tilltest.NewShop(t, newWebhookReceiver(t).config("")+tilltest.Config)
	without.Buyer("ana").Buy("starter")
	with.Buyer("ana").Buy("starter")
	_, queued, err := queue.Tasks.First(t.Context(), without.App.Store, store.Query{})
	without.Must(err)
	if queued || len(without.App.Checkout.Queue.Nudges()) > 0 {
		t.Error("a shop without endpoints queued or looked for a webhook")
	}
	if extra := with.Tap.Counts().Sub(without.Tap.Counts()); extra.Writes != 1 || extra.Commits != 0 {
		t.Errorf("an endpoint adds %+v, want one write within the order's own commit", extra)
	}
}
