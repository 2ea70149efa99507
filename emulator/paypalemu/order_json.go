package paypalemu

import (
	"net/http"
	"strings"
)

type orderJSON struct {
	ID         string      `json:"id"`
	Intent     string      `json:"intent,omitempty"`
	Status     string      `json:"status"`
	Source     *sourceJSON `json:"payment_source,omitempty"`
	Units      []unit      `json:"purchase_units,omitempty"`
	Payer      *payerJSON  `json:"payer,omitempty"`
	CreateTime string      `json:"create_time,omitempty"`
	UpdateTime string      `json:"update_time,omitempty"`
	Links      []link      `json:"links"`
}

type sourceJSON struct {
	PayPal payerJSON `json:"paypal"`
}

// payerJSON serves as the payer, with PayerID, and as the wallet, with AccountID.
type payerJSON struct {
	Name struct {
		Given   string `json:"given_name"`
		Surname string `json:"surname"`
	} `json:"name"`
	Email     string `json:"email_address"`
	PayerID   string `json:"payer_id,omitempty"`
	AccountID string `json:"account_id,omitempty"`
	Address   struct {
		Country string `json:"country_code"`
	} `json:"address"`
}

type paymentsJSON struct {
	Captures []captureJSON `json:"captures"`
	Refunds  []refundJSON  `json:"refunds,omitempty"`
}

func orderPath(o *order) string { return "/v2/checkout/orders/" + o.id }

func (s *Server) orderJSON(o *order) orderJSON {
	out := orderJSON{
		ID: o.id, Intent: intentCapture, Status: o.status, Units: []unit{o.unit},
		CreateTime: stamp(o.created), UpdateTime: stamp(o.updated), Links: s.orderLinks(o),
	}
	if id := o.approval.PayerID; id != "" {
		payer := payerJSON{Email: "payer-" + strings.ToLower(id) + "@example.com"}
		payer.Name.Given, payer.Name.Surname, payer.Address.Country = "Test", "Payer", o.approval.Country
		wallet := payer
		payer.PayerID, wallet.AccountID = id, id
		out.Payer, out.Source = &payer, &sourceJSON{wallet}
	}
	if o.capture != nil {
		out.Units[0].Payments = s.paymentsJSON(o.capture)
	}
	return out
}

func (s *Server) paymentsJSON(c *capture) *paymentsJSON {
	out := &paymentsJSON{Captures: []captureJSON{s.captureJSON(c)}}
	for _, r := range c.refunds {
		if !r.reversal || s.quirks.ReversalsInOrder {
			out.Refunds = append(out.Refunds, s.refundJSON(r))
		}
	}
	return out
}

func (s *Server) orderLinks(o *order) []link {
	path, page := orderPath(o), "/checkoutnow?token="+o.id
	links := []link{s.link("self", http.MethodGet, path)}
	switch o.status {
	case statusCompleted:
		return links
	case statusPayerAction:
		return append(links, s.link(relPayerAction, http.MethodGet, page))
	case statusCreated:
		links = append(links, s.link(relApprove, http.MethodGet, page))
	}
	return append(links, s.link("update", http.MethodPatch, path), s.link("capture", http.MethodPost, path+"/capture"))
}

func (s *Server) createdJSON(c *call, o *order) orderJSON {
	if c.wantsRepresentation() {
		return s.orderJSON(o)
	}
	return orderJSON{ID: o.id, Status: o.status, Links: s.orderLinks(o)}
}

// capturedJSON is the reply to a capture. Its short form has the payments, but not the unit's
// amount, payee or custom ID.
func (s *Server) capturedJSON(c *call, o *order) orderJSON {
	out := s.orderJSON(o)
	if s.quirks.NoPayeeMerchantID {
		out.Units[0].Payee.MerchantID = ""
	}
	if !c.wantsRepresentation() {
		out.Intent, out.CreateTime, out.UpdateTime = "", "", ""
		out.Units[0] = unit{ReferenceID: o.unit.ReferenceID, Payments: out.Units[0].Payments}
	}
	return out
}
