// Package fault holds the errors that callers are meant to read: a stable code and a plain sentence.
package fault

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Error is a refusal with a known cause.
type Error struct {
	Status  int
	Code    string
	Message string
}

var declared = map[string]*Error{}

// New declares a code. Call it only in a package-level declaration, beside the rule that it serves.
func New(status int, code, message string) *Error {
	if declared[code] != nil {
		panic("fault: " + code + " is declared twice")
	}
	declared[code] = &Error{status, code, message}
	return declared[code]
}

// Invalid declares a request that can never succeed as it stands.
func Invalid(code, message string) *Error { return New(http.StatusUnprocessableEntity, code, message) }

// Conflict declares a request that the present state forbids.
func Conflict(code, message string) *Error { return New(http.StatusConflict, code, message) }

// NotFound declares a request for something that the caller has not got.
func NotFound(code, message string) *Error { return New(http.StatusNotFound, code, message) }

// Unavailable declares a passing failure: the same request may be sent again.
func Unavailable(code, message string) *Error {
	return New(http.StatusServiceUnavailable, code, message)
}

// ErrInvalid is for malformed input. Name the cause with Saying.
var ErrInvalid = Invalid("invalid_request", "The request is not valid.")

func (e *Error) Error() string { return e.Message }

// Is matches by code, so that a reworded error is still its declaration.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Saying is the same error with a more exact message.
func (e *Error) Saying(format string, args ...any) *Error {
	return &Error{e.Status, e.Code, fmt.Sprintf(format, args...)}
}

// From finds the declared error inside err, or gives nil.
func From(err error) *Error {
	found, _ := errors.AsType[*Error](err)
	return found
}

// ByCode finds the declaration of a stored code.
func ByCode(code string) *Error {
	if found := declared[code]; found != nil {
		return found
	}
	return &Error{http.StatusConflict, code, "This request was refused."}
}

// All lists every declared error, by code.
func All() []*Error {
	return slices.SortedFunc(maps.Values(declared), func(a, b *Error) int { return strings.Compare(a.Code, b.Code) })
}
