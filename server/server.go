// Package server is Till's HTTP API: its routes, who may call them, and how errors look.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"firebase.google.com/go/v4/auth"
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
	"github.com/till/till/reconcile"
)

// Config is what a server stands on.
type Config struct {
	Checkout  *checkout.Service
	Credits   credits.Service
	Coupons   coupons.Service
	Console   Console
	Reconcile *reconcile.Service
	Auth      *auth.Client
	Log       *slog.Logger
	// Sweep makes one pass over all the work that runs on a timer.
	Sweep func(ctx context.Context, all bool) (checkout.Swept, error)

	AdminKeys, ServiceKeys, SweepKeys []string
	ReturnURLs                        []*url.URL
	// PublicURL is where buyers reach this server. Without it, each request's own host is used.
	PublicURL string
	// AllowedOrigins are the sites whose pages may call the buyers' routes.
	AllowedOrigins []string
}

// Server answers Till's routes.
type Server struct {
	Config
	echo *echo.Echo
	api  huma.API

	lanes         lanes
	pace, guesses *rateLimit
}

// New registers every route.
func New(config Config) *Server {
	s := &Server{Config: config, echo: echo.New(), lanes: newLanes()}
	s.pace = newRateLimit(requestBurst, requestEvery, ErrRateLimited, config.Checkout.Store.Now)
	s.guesses = newRateLimit(guessBurst, guessEvery, ErrTooManyGuesses, config.Checkout.Store.Now)
	s.echo.HTTPErrorHandler = s.writeProblem
	s.echo.Pre(routeOnEscapedPath)
	s.echo.Use(s.observe, recoverPanics(), safeHeaders, crossOrigin(config.AllowedOrigins), requireUTF8, unescapeParams)
	s.api = humaecho.NewV4(s.echo, apiConfig())
	s.serveAssets("common")
	s.openRoutes()
	s.orderRoutes()
	s.accountRoutes()
	s.creditRoutes()
	s.couponRoutes()
	s.campaignRoutes()
	s.operatorRoutes()
	s.reconcileRoutes()
	s.consoleRoutes()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.echo.ServeHTTP(w, r) }

func apiConfig() huma.Config {
	config := huma.DefaultConfig("Till", "1")
	config.Info.Description = "Checkout for credit packs, with coupons and referral rewards."
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Formats = map[string]huma.Format{"application/json": strictJSON, "json": strictJSON}
	config.Transformers = []huma.Transformer{asProblem}
	config.Components.SecuritySchemes = securitySchemes
	return config
}

func safeHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// Firebase Hosting would otherwise cache a 404 for ten minutes.
		c.Response().Header().Set("Cache-Control", "no-store")
		c.Response().Header().Set("X-Content-Type-Options", "nosniff")
		return next(c)
	}
}

// routeOnEscapedPath makes Echo's parameters always arrive escaped. Left alone, some do and some do not.
func routeOnEscapedPath(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Request().URL.RawPath = c.Request().URL.EscapedPath()
		return next(c)
	}
}

// unescapeParams also refuses the further segments that Echo lets a route's last parameter swallow.
func unescapeParams(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		values := c.ParamValues()
		for i, name := range c.ParamNames() {
			if name != "*" && strings.Contains(values[i], "/") {
				return echo.ErrNotFound
			}
			if values[i], err = url.PathUnescape(values[i]); err != nil {
				return echo.ErrNotFound
			}
		}
		return next(c)
	}
}

// requireUTF8 stops text that Firestore would refuse, which would look like an outage to the caller.
func requireUTF8(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !utf8.ValidString(c.Request().URL.Path) {
			return fault.ErrInvalid.Saying("The path is not UTF-8.")
		}
		for name, values := range c.QueryParams() {
			if !utf8.ValidString(strings.Join(values, " ")) {
				return fault.ErrInvalid.Saying("query.%.100s: it is not UTF-8", name)
			}
		}
		return next(c)
	}
}
