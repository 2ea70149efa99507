package paypal

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
)

// maxReplyBytes is several times the largest reply, a full page of search results.
const maxReplyBytes = 8 << 20

// exchange is the transport of one operation. It turns every status but 2xx into an *Error before
// the library sees it, so a redirect is never followed and an HTML error keeps its status.
type exchange struct {
	pool http.RoundTripper

	// Of the latest reply.
	status  int
	debugID string
}

func (e *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	e.status, e.debugID = 0, ""
	response, err := e.pool.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	e.status, e.debugID = response.StatusCode, response.Header.Get("Paypal-Debug-Id")

	// Reading to the end also frees the connection for the next call.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	_ = response.Body.Close()
	switch {
	case e.status/100 != 2:
		return nil, readError(e.status, e.debugID, body)
	case err != nil:
		return nil, err
	case len(body) > maxReplyBytes:
		return nil, fmt.Errorf("the reply is larger than %d bytes", maxReplyBytes)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
