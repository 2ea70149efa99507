package paypalemu

import (
	"cmp"
	"net/url"
	"strconv"
	"time"
)

// query reads URL parameters and keeps the first error.
type query struct {
	url.Values
	err error
}

func (q *query) number(name string, fallback, least, most int) int {
	if q.Get(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(q.Get(name))
	if err != nil || n < least || n > most {
		q.err = cmp.Or[error](q.err, invalid("INVALID_PARAMETER_VALUE", name))
	}
	return n
}

// time is zero for an absent parameter. PayPal takes a zone with or without its colon.
func (q *query) time(name string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05-0700"} {
		if t, err := time.Parse(layout, q.Get(name)); err == nil {
			return t
		}
	}
	if q.Get(name) != "" {
		q.err = cmp.Or[error](q.err, invalid("INVALID_PARAMETER_SYNTAX", name))
	}
	return time.Time{}
}
