package app

import (
	"net/url"
	"strings"
)

// origins are the sites whose pages may call Till: those listed, or else those that buyers return to.
func (c Config) origins() []string {
	if c.AllowedOrigins != nil {
		return c.AllowedOrigins
	}
	var origins []string
	for _, address := range c.ReturnURLs {
		if isWeb(address) {
			origins = append(origins, originOf(address))
		}
	}
	return origins
}

// isWeb tells a site's address from an app's deep link.
func isWeb(address *url.URL) bool {
	return address.Scheme == "https" || address.Scheme == "http"
}

// originOf spells an origin as browsers send it.
func originOf(address *url.URL) string {
	usualPort := map[string]string{"https": ":443", "http": ":80"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
}

// origins keeps an empty list, which allows no site, apart from a missing one.
func (c *checker) origins(given *[]scalar) []string {
	if given == nil {
		return nil
	}
	origins := []string{}
	for _, each := range *given {
		address := c.address("allowed_origins", each)
		plain := strings.Trim(address.Path, "/") == "" && address.RawQuery == "" && !strings.Contains(address.Host, "*")
		c.require(plain || address.Host == "", "allowed_origins", each, "an origin has no path or wildcard, as in https://app.example.com")
		origins = append(origins, originOf(address))
	}
	return origins
}
