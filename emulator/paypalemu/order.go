package paypalemu

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	statusCreated     = "CREATED"
	statusPayerAction = "PAYER_ACTION_REQUIRED"
	statusApproved    = "APPROVED"
	statusCompleted   = "COMPLETED"
	statusPending     = "PENDING"
	statusDeclined    = "DECLINED"
	statusFailed      = "FAILED"

	intentCapture  = "CAPTURE"
	relApprove     = "approve"
	relPayerAction = "payer-action"

	defaultOrderLifetime = 3 * time.Hour
)

type order struct {
	id       string
	status   string
	unit     unit
	total    int64
	checkout experience
	approval Approval
	capture  *capture
	created  time.Time
	updated  time.Time
	expires  time.Time
	foreign  bool
}

// experience is what the approval page needs of an order.
type experience struct {
	BrandName string `json:"brand_name"`
	ReturnURL string `json:"return_url"`
	CancelURL string `json:"cancel_url"`
}

func (o *order) money(minor int64) money { return moneyOf(o.unit.Amount.Currency, minor) }

func (o *order) expired(now time.Time) bool { return o.capture == nil && !now.Before(o.expires) }

func (o *order) paysMerchant() bool { return o.unit.Payee.MerchantID == MerchantID }

// liveOrder returns nil for an order that is unknown or has vanished.
func (s *Server) liveOrder(id string) *order {
	if o := s.orders[id]; o != nil && !o.expired(s.Now()) {
		return o
	}
	return nil
}

// withOrder runs a control on an order, under the lock.
func (s *Server) withOrder(id string, control func(*order) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.liveOrder(id)
	if o == nil {
		return fmt.Errorf("order %q: %w, or expired", id, ErrNotFound)
	}
	if err := control(o); err != nil {
		return fmt.Errorf("order %s: %w", id, err)
	}
	return nil
}

func (s *Server) restartLifetime(o *order) {
	o.updated = s.Now()
	o.expires = o.updated.Add(cmp.Or(s.quirks.OrderLifetime, defaultOrderLifetime))
}

func (s *Server) addOrder(requested unit) (*order, error) {
	accepted, total, err := requested.accepted()
	if err != nil {
		return nil, err
	}
	o := &order{id: s.name("ORDER"), status: statusCreated, unit: accepted, total: total, created: s.Now()}
	s.restartLifetime(o)
	s.orders[o.id] = o
	s.orderList = append(s.orderList, o)
	return o, nil
}

type createRequest struct {
	Intent string     `json:"intent"`
	Units  []unit     `json:"purchase_units"`
	Legacy experience `json:"application_context"`
	Source *struct {
		PayPal *struct {
			Experience experience `json:"experience_context"`
		} `json:"paypal"`
	} `json:"payment_source"`
}

func (r createRequest) check(c *call) error {
	switch {
	case r.Intent == "":
		return missing("/intent")
	case r.Intent == "AUTHORIZE":
		return invalid("NOT_SUPPORTED", "/intent")
	case r.Intent != intentCapture:
		return invalid("INVALID_PARAMETER_VALUE", "/intent")
	case len(r.Units) == 0:
		return missing("/purchase_units")
	case len(r.Units) > 1:
		return invalid("NOT_SUPPORTED", "/purchase_units/1")
	case r.Source != nil && r.Source.PayPal == nil:
		return unprocessable("NO_PAYMENT_SOURCE_PROVIDED")
	case r.Source != nil && c.key().id == "":
		return invalid("PAYPAL_REQUEST_ID_REQUIRED", "")
	}
	checkout := r.experience()
	return cmp.Or(
		checkLength("brand_name", checkout.BrandName, 127),
		checkURL("return_url", checkout.ReturnURL),
		checkURL("cancel_url", checkout.CancelURL),
	)
}

func (r createRequest) experience() experience {
	if r.Source != nil {
		return cmp.Or(r.Source.PayPal.Experience, r.Legacy)
	}
	return r.Legacy
}

func checkURL(field, address string) error {
	if parsed, err := url.Parse(address); address != "" && (err != nil || !parsed.IsAbs()) {
		return invalid("INVALID_PARAMETER_SYNTAX", field)
	}
	return nil
}

func (s *Server) createOrder(c *call) (reply, error) {
	if earlier, ok := s.recall(c); ok && !earlier.order.expired(s.Now()) {
		return reply{http.StatusOK, s.createdJSON(c, earlier.order)}, nil
	}
	var request createRequest
	if err := c.decode(&request); err != nil {
		return reply{}, err
	}
	if err := cmp.Or(checkOrderKey(c), request.check(c)); err != nil {
		return reply{}, err
	}
	o, err := s.addOrder(request.Units[0])
	if err != nil {
		return reply{}, err
	}
	o.checkout = request.experience()
	if rel := s.quirks.ApprovalLink; rel == relPayerAction || rel == "" && request.Source != nil {
		o.status = statusPayerAction
	}
	s.remember(c, orderKeyLifetime, replay{order: o})
	if s.quirks.CreateAnswers200 {
		return reply{http.StatusOK, s.createdJSON(c, o)}, nil
	}
	return reply{http.StatusCreated, s.createdJSON(c, o)}, nil
}

func (s *Server) getOrder(c *call) (reply, error) {
	o := s.liveOrder(c.id)
	if o == nil {
		return reply{}, notFound()
	}
	return reply{http.StatusOK, s.orderJSON(o)}, nil
}
