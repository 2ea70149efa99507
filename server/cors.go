package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

// crossOrigin lets the shop's own pages call the buyers' routes. The routes of operators and of the
// backend are left out, since their keys have no place in another site's page.
func crossOrigin(origins []string) echo.MiddlewareFunc {
	return middleware.CORSWithConfig(middleware.CORSConfig{
		Skipper: func(c echo.Context) bool {
			path := c.Request().URL.Path
			return !strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, "/v1/admin") || strings.HasPrefix(path, "/v1/users")
		},
		AllowOriginFunc: func(origin string) (bool, error) { return slices.Contains(origins, origin), nil },
		AllowMethods:    []string{http.MethodGet, http.MethodPost},
		AllowHeaders:    []string{"Authorization", "Content-Type", "Idempotency-Key"},
		ExposeHeaders:   []string{"Retry-After", echo.HeaderXRequestID},
		MaxAge:          7200,
	})
}
