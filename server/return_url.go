package server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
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

// forwardToApp passes the order's ID on to the deep link, under PayPal's name for it.
func (s *Server) forwardToApp(c echo.Context) error {
	target, err := s.allowedReturn(c.QueryParam("to"))
	if err != nil {
		return err
	}
	query := target.Query()
	query.Set("token", c.QueryParam("token"))
	target.RawQuery = query.Encode()
	return c.Redirect(http.StatusSeeOther, target.String())
}

// allowedReturn accepts an address at or below one of the configured ones.
func (s *Server) allowedReturn(text string) (*url.URL, error) {
	target, err := url.Parse(text)
	if err != nil || target.User != nil || target.Opaque != "" || strings.Contains(target.Path, `\`) || slices.Contains(strings.Split(target.Path, "/"), "..") {
		return nil, ErrReturnURL
	}
	for _, allowed := range s.ReturnURLs {
		if target.Scheme == allowed.Scheme && strings.EqualFold(target.Host, allowed.Host) &&
			strings.HasPrefix(target.Path+"/", strings.TrimSuffix(allowed.Path, "/")+"/") {
			target.Host = allowed.Host // Folding also matches a few letters outside ASCII.
			return target, nil
		}
	}
	return nil, ErrReturnURL
}
