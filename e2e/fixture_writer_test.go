package e2e_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/till/till/bulk"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/internal/paypal"
	"github.com/till/till/internal/store"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

var fixtureToWrite = flag.String("write-fixture", "", "a new file for this version's stored data, such as testdata/format-2.json")

// TestWriteFixture runs a shop until it holds a bit of everything, and saves it.
func TestWriteFixture(t *testing.T) {
	if *fixtureToWrite == "" {
		t.Skip("-write-fixture names no file")
	}
	if _, err := os.Stat(*fixtureToWrite); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("%s is what an earlier version stored, and is never rewritten: name a new file", *fixtureToWrite)
	}
	endpoint := newWebhookReceiver(t)
	w := newFixtureWriter(t, endpoint)
	w.finishedOrders()
	w.creditsAndImports()
	w.PayPal.Advance(4 * time.Hour)
	w.Sweep()
	w.Sweep()
	w.control("orders/"+w.buy("unheard")+"/refund", "")
	w.PayPal.Advance(time.Minute)
	runReconciliation(w.Shop, server.NewReconciliation{})
	w.unfinishedOrders()
	w.collect()

	text := strings.NewReplacer(store.Digest(endpoint.url), fixtureEndpoint, w.PayPal.URL, "https://paypal.example").Replace(w.saved.text(w.Shop))
	w.Must(os.WriteFile(*fixtureToWrite, []byte(text), 0o600))
}

// fixtureWriter is a shop that reaches PayPal through a recorder.
type fixtureWriter struct {
	*tilltest.Shop
	recorder tilltest.Caller
	mu       sync.Mutex
	saved    fixture
}

func newFixtureWriter(t *testing.T, endpoint *webhookReceiver) *fixtureWriter {
	w := &fixtureWriter{Shop: tilltest.NewShop(t, reconciledConfig), saved: fixture{Config: reconciledConfig, Orders: map[string]string{}}}
	web := httptest.NewServer(http.HandlerFunc(w.record))
	t.Cleanup(web.Close)
	w.recorder, w.Env["PAYPAL_BASE_URL"] = w.Anyone().At(&tilltest.Instance{URL: web.URL}), web.URL
	// A date long past shows at once if a test of the fixture leans on the real clock.
	fixture{Now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), Config: reconciledConfig}.restore(w.Shop, endpoint.config(""))
	return w
}

// record passes a request on to PayPal, and keeps it if it may have changed anything there.
func (w *fixtureWriter) record(to http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path == "/v1/oauth2/token" {
		w.PayPal.ServeHTTP(to, r)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	// PayPal's times are whole seconds, so a call at the start of one gets the same time when it is repeated.
	at, reply := w.PayPal.Now().Truncate(time.Second).Add(time.Second), httptest.NewRecorder()
	setShopClock(w.Shop, at)
	w.PayPal.ServeHTTP(reply, r)
	if !slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusServiceUnavailable}, reply.Code) {
		w.saved.PayPal = append(w.saved.PayPal, payPalCall{at, r.URL.Path, r.Header.Get("PayPal-Request-Id"), string(body), reply.Code})
	}
	maps.Copy(to.Header(), reply.Header())
	to.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(to)
}

func (w *fixtureWriter) control(path, body string) {
	w.T.Helper()
	if reply := w.recorder.Post("/emulator/"+path, body); reply.Status/100 != 2 {
		reply.Want(http.StatusOK)
	}
}

// post makes a request that a later version must recognise when it is repeated.
func (w *fixtureWriter) post(request fixtureAnswer) map[string]any {
	w.T.Helper()
	request.Method = http.MethodPost
	w.saved.Answers = append(w.saved.Answers, request)
	return request.ask(w.Shop)
}

func (w *fixtureWriter) order(buyer string, codes ...string) string {
	w.saved.Orders[buyer] = w.Buyer(buyer).Order("starter", codes...)
	return w.saved.Orders[buyer]
}

func (w *fixtureWriter) approve(buyer string, outcome paypalemu.Outcome) string {
	id := w.saved.Orders[buyer]
	w.control("orders/"+id+"/approve", fmt.Sprintf(`{"payer_id": %q, "outcome": %q}`, fixturePayer(buyer), outcome))
	return id
}

func (w *fixtureWriter) attempt(buyer string, outcome paypalemu.Outcome, codes ...string) tilltest.Reply {
	w.order(buyer, codes...)
	return w.Buyer(buyer).Capture(w.approve(buyer, outcome))
}

func (w *fixtureWriter) buy(buyer string, codes ...string) string {
	w.attempt(buyer, paypalemu.Completes, codes...).Want(http.StatusOK)
	return w.saved.Orders[buyer]
}

// underpay has the buyer's browser lower the price and pay it.
func (w *fixtureWriter) underpay(buyer string) {
	id := w.order(buyer)
	w.control("orders/"+id+"/patch", `{"amount": "0.50"}`)
	w.control("orders/"+w.approve(buyer, paypalemu.Completes)+"/browser-capture", "")
	w.Buyer(buyer).Capture(id).WantCode("payment_rejected")
}

func (w *fixtureWriter) finishedOrders() {
	w.post(fixtureAnswer{Path: "/v1/admin/coupons", Key: "launch", Body: `{"code": "LAUNCH", "percent_off": 20, "max_uses": 10, "combines_with_referral": true}`})
	w.AddCoupon(`{"code": "LAST", "amount_off": {"USD": "1.00"}, "bonus_credits": 5, "max_uses": 1}`)
	w.AddCoupon(`{"code": "GIFT", "percent_off": 100, "max_uses": 1}`)
	w.Buyer("rui")
	w.saved.Orders["paid"] = w.post(fixtureAnswer{Path: "/v1/orders", Buyer: "paid", Key: "cart",
		Body: `{"pack": "starter", "currency": "USD", "codes": ["LAUNCH", "REF-rui"], "reference": "cart 7"}`})["id"].(string)
	w.post(fixtureAnswer{Path: "/v1/orders/" + w.approve("paid", paypalemu.Completes) + "/capture", Buyer: "paid"})
	w.order("free", "GIFT")
	w.order("expired")
	w.attempt("failed", paypalemu.Refuses).WantCode("payment_refused")
	w.post(fixtureAnswer{Path: refundPath(w.buy("partial", "REF-rui")), Key: "part", Body: `{"amount": "3.00"}`})
	w.post(fixtureAnswer{Path: refundPath(w.buy("refunded")), Key: "whole"})
	w.buy("deleted")
	w.Backend().Do(http.MethodDelete, "/v1/users/deleted", nil)
	w.control("refunds/refuse-next", `{"issue": "REFUND_FAILED_INSUFFICIENT_FUNDS"}`)
	w.underpay("stuck")
}

func (w *fixtureWriter) creditsAndImports() {
	const user = "/v1/users/spender"
	w.post(fixtureAnswer{Path: user + "/grants", Body: `{"credits": 50, "reason": "Welcome", "reference": "welcome"}`})
	w.post(fixtureAnswer{Path: "/v1/admin/users/spender/adjustments", Key: "sorry", Body: `{"credits": 10, "reason": "An apology"}`})
	w.post(fixtureAnswer{Path: user + "/spends", Key: "job", Body: `{"credits": 7}`})
	w.post(fixtureAnswer{Path: user + "/spends", Body: `{"scope": "upscale", "items": [{"id": "photos/1", "credits": 3}]}`})
	hold := func(key, body string) string {
		return user + "/holds/" + w.post(fixtureAnswer{Path: user + "/holds", Key: key, Body: body})["id"].(string)
	}
	w.post(fixtureAnswer{Path: hold("settled", `{"credits": 5}`) + "/settle", Body: `{"credits": 4}`})
	w.post(fixtureAnswer{Path: hold("released", `{"credits": 5}`) + "/release"})
	hold("expired", `{"credits": 5}`)
	hold("open", fixtureOpenHold)

	_, err := fixtureJobs(w.Shop).ImportUsers(w.T.Context(), strings.NewReader(fixtureCustomers), bulk.Options{})
	w.Must(err)
	_, err = fixtureJobs(w.Shop).Generate(w.T.Context(), fixtureCampaign(w.Shop), bulk.Options{})
	w.Must(err)
}

// unfinishedOrders comes after the last sweep, so its webhooks stay queued too.
func (w *fixtureWriter) unfinishedOrders() {
	w.order("created")
	w.order("approved")
	w.approve("approved", paypalemu.Completes)
	w.attempt("declined", paypalemu.Declines).WantCode("payment_declined")
	w.attempt("pending", paypalemu.Pends, "REF-rui").Want(http.StatusAccepted)

	w.control("refunds/pend-next", "")
	w.Admin().Key("slow").Post(refundPath(w.buy("refunding")), nil).Want(http.StatusAccepted)
	w.PayPal.FailNext(paypalemu.OpRefund, paypalemu.Forbidden)
	w.Admin().Key("unsent").Post(refundPath(w.buy("requested")), nil).Want(http.StatusAccepted)
	w.PayPal.FailNext(paypalemu.OpRefund, paypalemu.Forbidden)
	w.underpay("rejected")

	disputed := w.buy("disputed")
	w.control("orders/"+disputed+"/dispute", "")
	event := paypal.Event{Type: "CUSTOMER.DISPUTE.CREATED", About: paypal.AboutDispute, ResourceID: w.PayPal.Payment(disputed).Disputes[0].ID}
	w.Must(w.App.Checkout.Receive(w.T.Context(), event))
	w.PayPal.FailNext(paypalemu.OpGetDispute, paypalemu.Forbidden)
	event.Type = "CUSTOMER.DISPUTE.UPDATED"
	w.Must(w.App.Checkout.Receive(w.T.Context(), event))

	w.control("faults/next", `{"op": "capture", "fault": "late_html_500"}`)
	w.PayPal.Intercept(func(op paypalemu.Op, _ string, done bool) { w.PayPal.SetDown(op == paypalemu.OpCapture && done) })
	w.attempt("capturing", paypalemu.Completes, "LAST").Want(http.StatusAccepted)
}

// collect notes what the shop now answers and stores.
func (w *fixtureWriter) collect() {
	paths := []string{"/v1/users/rui", "/v1/users/spender", "/v1/users/imported", "/v1/admin/coupons/LAUNCH", "/v1/admin/coupons/LAST"}
	for _, buyer := range slices.Sorted(maps.Keys(w.saved.Orders)) {
		paths = append(paths, "/v1/admin/orders/"+w.saved.Orders[buyer], tilltest.UserPath(buyer))
	}
	for _, path := range paths {
		w.saved.Answers = append(w.saved.Answers, fixtureAnswer{Method: http.MethodGet, Path: path})
	}
	for i, answer := range w.saved.Answers {
		w.saved.Answers[i].Fields = answer.ask(w.Shop)
	}
	for _, document := range rawDocuments(w.Shop) {
		fields := writtenValue(w.Shop, document.Data()).(map[string]any)
		w.saved.Documents = append(w.saved.Documents, fixtureDocument{document.Ref.Parent.ID + "/" + document.Ref.ID, fields})
	}
	w.saved.Now = w.PayPal.Now().Truncate(time.Second).Add(time.Second)
}
