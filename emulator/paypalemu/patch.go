package paypalemu

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// Patch is what a buyer's browser changes in an order. Empty fields stay as they are.
type Patch struct {
	Amount string `json:"amount"`
	// Currency without Amount keeps the number of minor units.
	Currency string `json:"currency"`
	PayeeID  string `json:"payee_id"`
	CustomID string `json:"custom_id"`
}

var errBrowserLockedOut = errors.New("the browser_locked_out quirk refuses a browser's patch or capture")

// Patch changes an unpaid order behind the server's back, as a page with only the client ID can.
func (s *Server) Patch(orderID string, p Patch) error {
	return s.withOrder(orderID, func(o *order) error {
		if s.quirks.BrowserLockedOut {
			return errBrowserLockedOut
		}
		u := o.unit
		if p.Amount != "" || p.Currency != "" {
			total := moneyOf(cmp.Or(p.Currency, u.Amount.Currency), o.total)
			total.Value = cmp.Or(p.Amount, total.Value)
			u.Amount, u.Items = unitAmount{money: total}, nil
		}
		if p.PayeeID != "" {
			u.Payee = payee{MerchantID: p.PayeeID}
		}
		u.CustomID = cmp.Or(p.CustomID, u.CustomID)
		return s.replaceUnit(o, u)
	})
}

func (s *Server) replaceUnit(o *order, u unit) error {
	if o.capture != nil {
		return unprocessable("ORDER_ALREADY_COMPLETED")
	}
	accepted, total, err := u.accepted()
	if err != nil {
		return err
	}
	o.unit, o.total, o.updated = accepted, total, s.Now()
	return nil
}

type patchStep struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

func (s *Server) patchOrder(c *call) (reply, error) {
	o := s.liveOrder(c.id)
	if o == nil {
		return reply{}, notFound()
	}
	var steps []patchStep
	if err := c.decode(&steps); err != nil {
		return reply{}, err
	}
	u := o.unit
	for _, step := range steps {
		if err := step.apply(&u); err != nil {
			return reply{}, err
		}
	}
	return reply{status: http.StatusNoContent}, s.replaceUnit(o, u)
}

func (p patchStep) apply(u *unit) error {
	field, ours := strings.CutPrefix(p.Path, "/purchase_units/@reference_id=='"+u.ReferenceID+"'")
	if !ours && strings.HasPrefix(p.Path, "/purchase_units/@") {
		return unprocessable("REFERENCE_ID_NOT_FOUND")
	}
	if !ours {
		return invalid("FIELD_NOT_PATCHABLE", p.Path)
	}
	switch field {
	case "":
		return patchField(p, u)
	case "/amount":
		return patchField(p, &u.Amount)
	case "/items":
		return patchField(p, &u.Items)
	case "/custom_id":
		return patchField(p, &u.CustomID)
	case "/invoice_id":
		return patchField(p, &u.InvoiceID)
	case "/description":
		return patchField(p, &u.Description)
	case "/soft_descriptor":
		return patchField(p, &u.SoftDescriptor)
	case "/payee/email":
		u.Payee = payee{}
		return patchField(p, &u.Payee.Email)
	default:
		return invalid("FIELD_NOT_PATCHABLE", p.Path)
	}
}

func patchField[T any](p patchStep, field *T) error {
	var value T
	sets := p.Op == "add" || p.Op == "replace"
	if p.Op != "remove" && (!sets || json.Unmarshal(p.Value, &value) != nil) {
		return invalid("INVALID_PARAMETER_VALUE", p.Path).saying("The value of a field is invalid.")
	}
	*field = value
	return nil
}
