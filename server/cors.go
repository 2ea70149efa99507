package server

import (
	"net/http"
	"net/url"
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
		AllowOriginFunc: func(origin string) (bool, error) { return isAmongOrigins(origin, origins), nil },
		AllowMethods:    []string{http.MethodGet, http.MethodPost},
		AllowHeaders:    []string{"Authorization", "Content-Type", "Idempotency-Key"},
		ExposeHeaders:   []string{"Retry-After", echo.HeaderXRequestID},
		MaxAge:          7200,
	})
}

func isAmongOrigins(origin string, origins []string) bool {
	page, err := url.Parse(origin)
	return err == nil && slices.ContainsFunc(origins, func(each string) bool {
		allowed, err := url.Parse(each)
		return err == nil && sameOrigin(page, allowed)
	})
}
