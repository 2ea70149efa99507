package server

import (
	"cmp"
	"html/template"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/till/till/internal/fault"
)

// ErrReturnURL keeps PayPal's page, and ours, from sending a buyer to a stranger.
var ErrReturnURL = fault.Invalid("return_url_not_allowed", "This address is not among the shop's return_urls.")

const returnPath = "/return"

// payPalReturn gives the address that PayPal sends the buyer to. PayPal is given only web
// addresses, so an app's deep link is reached through Till's own page.
func (s *Server) payPalReturn(who caller, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	target, err := s.allowedReturn(text)
	if err != nil {
		return "", err
	}
	if target.Scheme == "https" || target.Scheme == "http" {
		return target.String(), nil
	}
	return cmp.Or(s.PublicURL, "https://"+who.host) + returnPath + "?to=" + url.QueryEscape(target.String()), nil
}

var returnPage = template.Must(template.ParseFS(pages, "pages/return/index.html"))

func (s *Server) returnRoutes() {
	s.echo.GET(returnPath, s.forwardToApp, pageHeaders(pagePolicy))
	s.serveAssets("return")
}

// forwardToApp passes the order's ID on to the deep link, under PayPal's name for it. A browser may
// refuse to open an app without a tap, so this is a page with a button rather than a redirect.
func (s *Server) forwardToApp(c echo.Context) error {
	target, err := s.allowedReturn(c.QueryParam("to"))
	if err != nil {
		return err
	}
	query := target.Query()
	query.Set("token", c.QueryParam("token"))
	target.RawQuery = query.Encode()
	c.Response().Header().Set("Refresh", "0; url="+target.String())
	c.Response().Header().Set("Content-Type", echo.MIMETextHTMLCharsetUTF8)
	return returnPage.Execute(c.Response(), template.URL(target.String()))
}

// allowedReturn accepts an address at or below one of the configured ones.
func (s *Server) allowedReturn(text string) (*url.URL, error) {
	target, err := url.Parse(text)
	if err != nil || target.User != nil || target.Opaque != "" || climbs.MatchString(target.Path) {
		return nil, ErrReturnURL
	}
	for _, allowed := range s.ReturnURLs {
		if sameOrigin(target, allowed) && strings.HasPrefix(target.EscapedPath()+"/", strings.TrimSuffix(allowed.EscapedPath(), "/")+"/") {
			return target, nil
		}
	}
	return nil, ErrReturnURL
}

// climbs matches what a browser or a server may read as a step out of a folder.
var climbs = regexp.MustCompile(`\\|/\.\.($|[/;])`)

// sameOrigin lets a loopback address without a port stand for every port, since development servers move.
func sameOrigin(target, allowed *url.URL) bool {
	host := target.Host
	if IsLoopback(allowed) && allowed.Port() == "" {
		host = strings.TrimSuffix(host, ":"+target.Port())
	}
	// Folding alone would also take the Kelvin sign for a K, which is longer in bytes.
	return target.Scheme == allowed.Scheme && len(host) == len(allowed.Host) && strings.EqualFold(host, allowed.Host)
}

// IsLoopback reports whether an address names this machine, without asking DNS.
func IsLoopback(address *url.URL) bool {
	return strings.EqualFold(address.Hostname(), "localhost") || net.ParseIP(address.Hostname()).IsLoopback()
}
