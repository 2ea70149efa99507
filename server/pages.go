package server

import (
	"embed"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

//go:embed pages
var pages embed.FS

// pagePolicy allows Till's own files and nothing inline. Trusted Types make the browser refuse any
// string that a script tries to parse as markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; " +
	"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; connect-src 'self'"

// servePage serves pages/<folder>/index.html at path, and the folder's files under /assets/<folder>/.
// The page may call this server and the given origins.
func (s *Server) servePage(path, folder string, origins ...string) {
	policy := strings.Join(append([]string{pagePolicy}, origins...), " ")
	s.echo.FileFS(path, "pages/"+folder+"/index.html", pages, pageHeaders(policy))
	s.serveAssets(folder)
}

// serveAssets keeps the folders side by side, so that "../common/dom.js" means the same to a browser
// and to the type checker.
func (s *Server) serveAssets(folder string) {
	s.echo.GET("/assets/"+folder+"/:name", func(c echo.Context) error {
		return echo.StaticFileHandler("pages/"+folder+"/"+c.Param("name"), pages)(c)
	}, pageHeaders(pagePolicy))
}

func pageHeaders(policy string) echo.MiddlewareFunc {
	return echo.WrapMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Referrer-Policy", "no-referrer")
			w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
			next.ServeHTTP(w, r)
		})
	})
}
