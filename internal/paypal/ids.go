package paypal

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

const (
	ordersPath   = "/v2/checkout/orders"
	capturesPath = "/v2/payments/captures"
	refundsPath  = "/v2/payments/refunds"
	disputesPath = "/v1/customer/disputes"
)

var (
	errInvalidID = errors.New("the ID is not one that PayPal could have issued")

	idPattern   = regexp.MustCompile(`^[A-Z0-9]+$`)
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
)

// ValidID reports whether id has the form of an order, capture or refund ID.
func ValidID(id string) bool { return len(id) <= 36 && idPattern.MatchString(id) }

// validName covers the looser IDs of disputes, events, webhooks, certificates and Till's invoices.
// Like ValidID, it admits only text that is safe as one segment of a URL or a document path.
func validName(name string) bool { return len(name) <= 255 && namePattern.MatchString(name) }

// firstValid is the first candidate that passes, or "".
func firstValid(valid func(string) bool, candidates ...string) string {
	for _, candidate := range candidates {
		if valid(candidate) {
			return candidate
		}
	}
	return ""
}

// links are read for the IDs in them, and never fetched.
type links []struct {
	Rel  string `json:"rel"`
	Href string `json:"href"`
}

func (l links) href(rel string) string {
	for _, link := range l {
		if link.Rel == rel {
			return link.Href
		}
	}
	return ""
}

// parent is the ID in the "up" link, if that leads into the collection. It can lead elsewhere: a
// capture's parent may be an authorization.
func (l links) parent(collection string) string {
	up, err := url.Parse(l.href("up"))
	if err != nil {
		return ""
	}
	if id, ok := strings.CutPrefix(up.Path, collection+"/"); ok && ValidID(id) {
		return id
	}
	return ""
}
