package server

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/till/till/internal/fault"
)

// referenceRoutes serves the API reference, and adds to the OpenAPI document what no route's types say.
func (s *Server) referenceRoutes() {
	s.servePage("/docs", "docs")
	s.describeCallers()
	s.describeErrors()
	s.describePayPalWebhook()
}

func (s *Server) describeCallers() {
	s.api.OpenAPI().Tags = []*huma.Tag{
		{Name: buyers.String(), Description: "Your web or mobile app calls these for the user who is signed in."},
		{Name: backend.String(), Description: "Your own server calls these to spend and grant credits. Keep its key out of apps."},
		{Name: staff.String(), Description: "These only read. Operators and support staff may call them."},
		{Name: operators.String(), Description: "These change coupons, balances and payments."},
		{Name: anyone.String(), Description: "These need no token or key."},
	}
}

// describeErrors lists the codes twice: as an enum for generated clients, and with their words for readers.
func (s *Server) describeErrors() {
	document := s.api.OpenAPI()
	code := document.Components.Schemas.Schema(reflect.TypeFor[Problem](), false, "").Properties["code"]
	code.Enum = mapped(fault.All(), func(known *fault.Error) any { return known.Code })
	document.Extensions = map[string]any{"x-problems": mapped(fault.All(), newProblem)}
}

// describePayPalWebhook documents a route that huma does not serve, because the signature covers the raw body.
func (s *Server) describePayPalWebhook() {
	op := s.operation(endpoint{access: anyone, route: "POST /v1/webhooks/paypal", id: "receive-paypal-event", summary: "Receive an event from PayPal"})
	op.Description = "Subscribe your PayPal app to this address, and set PAYPAL_WEBHOOK_ID. Till checks the signature, stores the event " +
		"and asks PayPal what happened, so events may repeat or come in any order. The body has at most 1 MiB."
	for _, name := range []string{"Auth-Algo", "Cert-Url", "Transmission-Id", "Transmission-Sig", "Transmission-Time"} {
		op.Parameters = append(op.Parameters, &huma.Param{Name: "Paypal-" + name, In: "header", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	event := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true, Description: "The event, byte for byte as PayPal signed it."}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: event}}}
	op.Responses["200"] = &huma.Response{Description: "The event is stored. After any other answer PayPal sends the event again."}
	s.api.OpenAPI().AddOperation(&op)
}
