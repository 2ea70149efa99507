package paypalemu

import (
	"cmp"
	_ "embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// page shows either an order to approve, or a closing message.
type page struct {
	Title    string
	Message  string
	OrderID  string
	Unit     unit
	Discount *money
}

func render(w http.ResponseWriter, status int, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p)
}

func renderError(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, ErrNotFound):
		render(w, http.StatusNotFound, page{Title: "Order not found", Message: "This order has expired or never existed. Go back to the shop and start again."})
	case errors.Is(err, errCaptured):
		render(w, http.StatusConflict, page{Title: "Nothing left to approve", Message: "The shop has already captured this order."})
	default:
		render(w, http.StatusBadRequest, page{Title: "That did not work", Message: err.Error()})
	}
}

func (s *Server) showApprovalPage(w http.ResponseWriter, r *http.Request) {
	var p page
	err := s.withOrder(r.FormValue("token"), func(o *order) error {
		if o.capture != nil {
			return errCaptured
		}
		p = page{Title: "Pay " + cmp.Or(o.checkout.BrandName, "the shop"), OrderID: o.id, Unit: o.unit}
		if b := o.unit.Amount.Breakdown; b != nil {
			if discount, _ := o.unit.part(b.Discount, ""); discount > 0 {
				p.Discount = b.Discount
			}
		}
		return nil
	})
	if err != nil {
		renderError(w, err)
		return
	}
	render(w, http.StatusOK, p)
}

func (s *Server) submitApprovalPage(w http.ResponseWriter, r *http.Request) {
	choice, back := r.FormValue("outcome"), url.Values{"token": {r.FormValue("token")}}
	var next string
	var done page
	err := s.withOrder(back.Get("token"), func(o *order) error {
		if choice == "cancel" {
			next, done = o.checkout.CancelURL, page{Title: "Payment cancelled", Message: "Nothing was approved. You can close this page."}
			return nil
		}
		err := s.approve(o, Approval{PayerID: r.FormValue("payer_id"), Outcome: Outcome(choice)})
		back.Set("PayerID", o.approval.PayerID)
		next, done = o.checkout.ReturnURL, page{Title: "Order approved", Message: "The shop can now capture this order. You can close this page."}
		return err
	})
	switch {
	case err != nil:
		renderError(w, err)
	case next == "":
		render(w, http.StatusOK, done)
	default:
		http.Redirect(w, r, withQuery(next, back), http.StatusSeeOther)
	}
}

// withQuery adds to an address that was checked when the order was created.
func withQuery(address string, extra url.Values) string {
	target, _ := url.Parse(address)
	if target.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += extra.Encode()
	return target.String()
}
