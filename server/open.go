package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/till/till/checkout"
	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/paypal"
)

// ErrSignature refuses a webhook that PayPal did not send to this subscription.
var ErrSignature = fault.New(http.StatusUnauthorized, "webhook_signature_invalid", "This event is not signed by PayPal for this webhook.")

// Health says that the process is up. It asks nothing of Firestore or PayPal.
type Health struct {
	Status string `json:"status"`
}

// Pack is something for sale.
type Pack struct {
	ID      string            `json:"id"`
	Name    string            `json:"name"`
	Credits credits.Amount    `json:"credits"`
	Prices  map[string]string `json:"prices" doc:"By currency, tax included."`
}

func (s *Server) openRoutes() {
	handle(s, endpoint{access: anyone, route: "GET /health", id: "health", summary: "Check that the server is up"},
		func(context.Context, caller, *struct{}) (Health, error) { return Health{"ok"}, nil })
	handle(s, endpoint{access: anyone, route: "GET /v1/packs", id: "list-packs", summary: "List the packs for sale"},
		func(context.Context, caller, *struct{}) (List[Pack], error) {
			return List[Pack]{Data: mapped(s.Checkout.Packs, packView)}, nil
		})
	s.echo.GET("/openapi.json", func(c echo.Context) error { return c.JSON(http.StatusOK, s.api.OpenAPI()) })
	s.returnRoutes()
	s.referenceRoutes()
	s.echo.POST("/v1/webhooks/paypal", s.receiveEvent)
}

func packView(pack checkout.Pack) Pack {
	prices := map[string]string{}
	for currency, price := range pack.Prices {
		prices[string(currency)] = currency.Format(price)
	}
	return Pack{pack.ID, pack.Name, pack.Credits, prices}
}

// receiveEvent answers 2xx only once the event is stored. Anything else makes PayPal send it again.
func (s *Server) receiveEvent(c echo.Context) error {
	return s.lanes.events.serve(c, endpoint{maxBody: largeBody}, func(ctx context.Context, body []byte) error {
		return s.storeEvent(ctx, c, body)
	})
}

func (s *Server) storeEvent(ctx context.Context, c echo.Context, body []byte) error {
	event, err := s.Checkout.PayPal.VerifyEvent(ctx, c.Request().Header, body)
	if errors.Is(err, paypal.ErrBadSignature) {
		return ErrSignature
	} else if err != nil {
		return fmt.Errorf("%w (%w)", checkout.ErrPayPalUnavailable, err)
	}
	if err := s.Checkout.Receive(ctx, event); err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}
