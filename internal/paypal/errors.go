package paypal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Error is a reply from PayPal with a status other than 2xx. Any other error from a call means that
// no usable reply came, so the call may or may not have taken effect.
type Error struct {
	Status               int
	Name, Issue, DebugID string

	// message stays out of the error's text, because PayPal may quote a request's values in it.
	message string
}

func (e *Error) Error() string {
	text := strings.Join(strings.Fields(fmt.Sprintf("PayPal answered %d %s %s", e.Status, e.Name, e.Issue)), " ")
	if e.DebugID != "" {
		text += " (debug ID " + e.DebugID + ")"
	}
	return text
}

// Issue is the first issue of a 422, such as INSTRUMENT_DECLINED. For other errors it is empty.
func Issue(err error) string {
	if refusal := asError(err); refusal.Status == http.StatusUnprocessableEntity {
		return refusal.Issue
	}
	return ""
}

// DebugID is what PayPal's support asks for. It is empty when PayPal did not answer.
func DebugID(err error) string { return asError(err).DebugID }

// IsNotFound reports whether PayPal itself knows no such ID, or could never have issued it.
// A bare 404 from something on the way says nothing about the ID.
func IsNotFound(err error) bool {
	refusal := asError(err)
	return errors.Is(err, errInvalidID) || (refusal.Status == http.StatusNotFound && refusal.Name != "")
}

var errUnreadable = errors.New("unreadable reply")

// IsLasting reports whether a read failed because of the thing read, so that it would fail again.
func IsLasting(err error) bool {
	refusal := asError(err)
	return IsNotFound(err) || errors.Is(err, errUnreadable) || refusal.Status == http.StatusForbidden && refusal.Name != ""
}

// asError is the zero Error unless PayPal answered with one.
func asError(err error) Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return *refusal
	}
	return Error{}
}

func readError(status int, debugID string, body []byte) *Error {
	var reply struct {
		Name       string `json:"name"`
		OAuthError string `json:"error"`
		Message    string `json:"message"`
		DebugID    string `json:"debug_id"`
		Details    []struct {
			Issue string `json:"issue"`
		} `json:"details"`
	}
	_ = json.Unmarshal(body, &reply) // Gateways answer in HTML, and then the status is all there is.
	refusal := &Error{
		Status:  status,
		Name:    cmp.Or(reply.Name, reply.OAuthError),
		DebugID: cmp.Or(reply.DebugID, debugID),
		message: reply.Message,
	}
	if len(reply.Details) > 0 {
		refusal.Issue = reply.Details[0].Issue
	}
	return refusal
}
