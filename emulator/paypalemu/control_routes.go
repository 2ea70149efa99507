package paypalemu

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

func (s *Server) routeControls(mux *http.ServeMux) {
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /emulator/orders":                        control(func(string, none) (any, error) { return s.Payments(), nil }),
		"GET /emulator/orders/{id}":                   control(s.controlPayment),
		"POST /emulator/orders/{id}/approve":          control(func(id string, a Approval) (any, error) { return nil, s.Approve(id, a) }),
		"POST /emulator/orders/{id}/patch":            control(func(id string, p Patch) (any, error) { return nil, s.Patch(id, p) }),
		"POST /emulator/orders/{id}/browser-capture":  actionOn(s.BrowserCapture),
		"POST /emulator/orders/{id}/complete-pending": actionOn(s.CompletePending),
		"POST /emulator/orders/{id}/deny-pending":     actionOn(s.DenyPending),
		"POST /emulator/orders/{id}/expire":           actionOn(s.Expire),
		"POST /emulator/orders/{id}/reverse-approval": actionOn(s.ReverseApproval),
		"POST /emulator/orders/{id}/refund":           movement(s.Refund),
		"POST /emulator/orders/{id}/reverse":          movement(s.Reverse),
		"POST /emulator/orders/{id}/dispute":          movement(s.OpenDispute),
		"POST /emulator/foreign-payments":             control(s.controlForeignPayment),
		"POST /emulator/refunds/pend-next":            action(s.PendNextRefund),
		"POST /emulator/refunds/refuse-next":          control(s.controlRefuseRefund),
		"POST /emulator/refunds/{id}/complete":        actionOn(s.CompleteRefund),
		"POST /emulator/refunds/{id}/fail":            actionOn(s.FailRefund),
		"POST /emulator/disputes/{id}/escalate":       actionOn(s.EscalateDispute),
		"POST /emulator/disputes/{id}/resolve":        control(s.controlResolve),
		"GET /emulator/webhooks":                      control(s.controlHeld),
		"POST /emulator/webhooks/url":                 control(s.controlWebhookURL),
		"POST /emulator/webhooks/hold":                action(s.HoldWebhooks),
		"POST /emulator/webhooks/release":             action(s.ReleaseWebhooks),
		"POST /emulator/webhooks/drop":                action(s.DropWebhooks),
		"POST /emulator/webhooks/flush":               control(func(_ string, d Delivery) (any, error) { return nil, s.FlushWebhooks(d) }),
		"POST /emulator/webhooks/sign":                control(s.controlSign),
		"POST /emulator/faults/next":                  control(s.controlFailNext),
		"POST /emulator/faults/down":                  control(s.controlDown),
		"POST /emulator/faults/latency":               control(s.controlLatency),
		"POST /emulator/faults/random":                control(s.controlRandomFaults),
		"POST /emulator/faults/revoke-tokens":         action(s.RevokeTokens),
		"GET /emulator/calls":                         control(s.controlCalls),
		"GET /emulator/clock":                         control(func(string, none) (any, error) { return object{"now": s.Now()}, nil }),
		"POST /emulator/clock/advance":                control(s.controlAdvance),
		"POST /emulator/quirks":                       control(s.controlQuirks),
	} {
		mux.Handle(pattern, handler)
	}
	mux.HandleFunc("/emulator/", func(w http.ResponseWriter, r *http.Request) {
		writeControlError(w, http.StatusNotFound, fmt.Errorf("%s %s is not a control; check the method and the path", r.Method, r.URL.Path))
	})
}

func (s *Server) controlPayment(id string, _ none) (any, error) {
	if p := s.Payment(id); p.OrderID != "" {
		return p, nil
	}
	return nil, fmt.Errorf("order %q: %w", id, ErrNotFound)
}

type foreignRequest struct {
	Amount    string `json:"amount"`
	Currency  string `json:"currency"`
	CustomID  string `json:"custom_id"`
	InvoiceID string `json:"invoice_id"`
}

func (s *Server) controlForeignPayment(_ string, r foreignRequest) (any, error) {
	if r.Amount == "" || r.Currency == "" {
		return nil, required("each of amount and currency")
	}
	id, err := s.ForeignPayment(r.Amount, r.Currency, r.CustomID, r.InvoiceID)
	return object{"id": id}, err
}

type refusalRequest struct {
	Issue string `json:"issue"`
}

func (s *Server) controlRefuseRefund(_ string, r refusalRequest) (any, error) {
	if r.Issue == "" {
		return nil, required("issue")
	}
	s.RefuseNextRefund(r.Issue)
	return nil, nil
}

type resolveRequest struct {
	BuyerWins *bool `json:"buyer_wins"`
}

func (s *Server) controlResolve(id string, r resolveRequest) (any, error) {
	if r.BuyerWins == nil {
		return nil, required("buyer_wins")
	}
	return nil, s.ResolveDispute(id, *r.BuyerWins)
}

// signedJSON gives the body as a string, because the signature covers its exact bytes.
func signedJSON(body []byte, header http.Header) object {
	headers := object{}
	for name := range header {
		headers[name] = header.Get(name)
	}
	return object{"body": string(body), "headers": headers}
}

func (s *Server) controlHeld(string, none) (any, error) {
	held := []object{}
	for _, w := range s.HeldWebhooks() {
		entry := signedJSON(w.Body, w.Header)
		entry["id"], entry["event_type"] = w.ID, w.EventType
		held = append(held, entry)
	}
	return held, nil
}

type signRequest struct {
	Body      string `json:"body"`
	WebhookID string `json:"webhook_id"`
}

func (s *Server) controlSign(_ string, r signRequest) (any, error) {
	body := []byte(r.Body)
	return signedJSON(body, s.SignWebhook(body, cmp.Or(r.WebhookID, WebhookID))), nil
}

type urlRequest struct {
	URL string `json:"url"`
}

func (s *Server) controlWebhookURL(_ string, r urlRequest) (any, error) {
	if u, err := url.Parse(r.URL); r.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("url is %q, but must start with http:// or https://", r.URL)
	}
	s.SetWebhookURL(r.URL)
	return nil, nil
}

type faultRequest struct {
	Op    Op    `json:"op"`
	Fault Fault `json:"fault"`
}

func (s *Server) controlFailNext(_ string, r faultRequest) (any, error) {
	op := cmp.Or(r.Op, OpAny)
	if err := cmp.Or(oneOf("op", op, allOps...), oneOf("fault", r.Fault, allFaults...)); err != nil {
		return nil, err
	}
	s.FailNext(op, r.Fault)
	return nil, nil
}

type downRequest struct {
	Down *bool `json:"down"`
}

func (s *Server) controlDown(_ string, r downRequest) (any, error) {
	if r.Down == nil {
		return nil, required("down")
	}
	s.SetDown(*r.Down)
	return nil, nil
}

type durationRequest struct {
	Duration *duration `json:"duration"`
}

func (s *Server) controlLatency(_ string, r durationRequest) (any, error) {
	if r.Duration == nil {
		return nil, required("duration")
	}
	s.SetLatency(time.Duration(*r.Duration))
	return nil, nil
}

func (s *Server) controlAdvance(_ string, r durationRequest) (any, error) {
	if r.Duration == nil {
		return nil, required("duration")
	}
	s.Advance(time.Duration(*r.Duration))
	return object{"now": s.Now()}, nil
}

type randomRequest struct {
	Seed int64   `json:"seed"`
	Rate float64 `json:"rate"`
}

func (s *Server) controlRandomFaults(_ string, r randomRequest) (any, error) {
	if err := checkRate("rate", r.Rate); err != nil {
		return nil, err
	}
	s.SetRandomFaults(r.Seed, r.Rate)
	return nil, nil
}

func (s *Server) controlCalls(string, none) (any, error) {
	calls := map[Op]int{}
	for _, op := range allOps {
		calls[op] = s.CallsTo(op)
	}
	return object{"calls": calls, "faults_injected": s.FaultsInjected()}, nil
}

type quirksRequest struct {
	Quirks
	Lifetime duration `json:"order_lifetime"`
	Delay    duration `json:"search_delay"`
}

func (s *Server) controlQuirks(_ string, r quirksRequest) (any, error) {
	r.OrderLifetime, r.SearchDelay = time.Duration(r.Lifetime), time.Duration(r.Delay)
	return nil, s.SetQuirks(r.Quirks)
}
