package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/till/till/credits"
	"github.com/till/till/figures"
	"github.com/till/till/internal/store"
)

// Console is what the operator's console needs beyond the rest of the API.
type Console struct {
	Figures figures.Service
	// PayPalEnv lets the console say when its money is not real.
	PayPalEnv string
	// APIKey is the Firebase project's web API key. Without it, only the admin key signs in.
	APIKey string
	// AuthEmulator is the host and port that stand in for Firebase Auth, if any.
	AuthEmulator string
}

// Session is who a member of staff is to this shop.
type Session struct {
	Name      string `json:"name" doc:"How timelines and the journal record the caller."`
	ReadOnly  bool   `json:"read_only"`
	TimeZone  string `json:"time_zone"`
	PayPalEnv string `json:"paypal_env" enum:"sandbox,live"`
}

type orderPage struct {
	OrderPath
	Paged
}

func (s *Server) consoleRoutes() {
	s.serveConsole()
	s.figureRoutes()
	handle(s, endpoint{access: staff, route: "GET /v1/admin/session", id: "get-session", summary: "Read the caller's name and rights"},
		func(_ context.Context, who caller, _ *struct{}) (Session, error) {
			return Session{who.name, who.readOnly, s.Console.Figures.Zone.String(), s.Console.PayPalEnv}, nil
		})
	// A search is a POST so that an email address stays out of URLs, and so out of logs.
	handle(s, endpoint{access: staff, route: "POST /v1/admin/search", id: "search", summary: "Find orders, users and coupons"}, s.search)
	handle(s, endpoint{access: staff, route: "GET /v1/admin/orders/{id}/entries", id: "list-order-entries", summary: "List the journal entries that an order caused, in no particular order"}, s.orderEntries)
}

// serveConsole lets the page call Firebase Auth only if it can sign in there.
func (s *Server) serveConsole() {
	var origins []string
	addresses := map[string]string{}
	if key := url.QueryEscape(s.Console.APIKey); key != "" {
		const accounts, tokens = "identitytoolkit.googleapis.com", "securetoken.googleapis.com"
		base := "https://"
		origins = []string{base + accounts, base + tokens}
		if host := s.Console.AuthEmulator; host != "" {
			base, origins = "http://"+host+"/", []string{"http://" + host}
		}
		addresses["sign_in"] = base + accounts + "/v1/accounts:signInWithPassword?key=" + key
		addresses["refresh"] = base + tokens + "/v1/token?key=" + key
	}
	s.servePage("/admin", "console", origins...)
	s.echo.GET("/admin/", func(c echo.Context) error { return c.Redirect(http.StatusFound, "/admin") })
	s.echo.GET("/admin/firebase.json", func(c echo.Context) error { return c.JSON(http.StatusOK, addresses) })
}

func (s *Server) orderEntries(ctx context.Context, _ caller, in *orderPage) (List[AuditedEntry], error) {
	if _, err := s.Checkout.Order(ctx, in.ID); err != nil {
		return List[AuditedEntry]{}, err
	}
	page, err := credits.Journal.Page(ctx, s.Checkout.Store, store.Query{Where: map[string]any{"order_id": in.ID}}, in.Cursor, in.Limit)
	return listOf(page, auditedEntryView), err
}
