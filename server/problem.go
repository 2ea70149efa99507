package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

const problemType = "application/problem+json"

// The errors of HTTP itself.
var (
	ErrInternal  = fault.New(http.StatusInternalServerError, "internal_error", "Something went wrong on our side.")
	ErrNoRoute   = fault.NotFound("route_unknown", "There is no such route.")
	ErrMethod    = fault.New(http.StatusMethodNotAllowed, "method_not_allowed", "This route does not take this method.")
	ErrTooLarge  = fault.New(http.StatusRequestEntityTooLarge, "request_too_large", "The request body is too large.")
	ErrTooSlow   = fault.New(http.StatusRequestTimeout, "request_too_slow", "The request body did not arrive in time.")
	ErrMediaType = fault.New(http.StatusUnsupportedMediaType, "unsupported_media_type", "Send the body as application/json.")
	ErrTimedOut  = fault.Unavailable("request_timed_out", "The request took too long. Please try again.")
	ErrNotJSON   = fault.New(http.StatusBadRequest, "malformed_body", "The request body is not valid JSON.")
)

// Problem is an RFC 9457 problem.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"Stable, for programs to act on."`
	Detail string `json:"detail" doc:"A sentence fit to show a buyer."`

	retryAfter int
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus is for huma.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is for huma.
func (p *Problem) ContentType(string) string { return problemType }

// GetHeaders says when to try again, or how to sign in.
func (p *Problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		return http.Header{"Retry-After": {strconv.Itoa(max(p.retryAfter, 1))}}
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	default:
		return nil
	}
}

func newProblem(known *fault.Error) *Problem {
	return &Problem{Title: http.StatusText(known.Status), Status: known.Status, Code: known.Code, Detail: known.Message}
}

// problemOf is the one place where errors become HTTP. Only a declared error's words reach the caller.
func (s *Server) problemOf(ctx context.Context, err error) *Problem {
	known := fault.From(err)
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		known = faultOfStatus(routing.Code)
	}
	if known == nil && ctx.Err() != nil {
		known = ErrTimedOut
	}
	problem := newProblem(cmp.Or(known, ErrInternal))
	if refusal, ok := errors.AsType[tooSoon](err); ok {
		problem.retryAfter = refusal.seconds
	}
	// A caller who hung up is no fault, and a line for each shed request would add to the load.
	if problem.Status >= http.StatusInternalServerError && !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, store.ErrBusy) {
		s.Log.ErrorContext(ctx, "request failed", "code", problem.Code, "error", err)
	}
	return problem
}

func recoverPanics() echo.MiddlewareFunc {
	return middleware.RecoverWithConfig(middleware.RecoverConfig{
		DisableStackAll: true,
		LogErrorFunc:    func(_ echo.Context, err error, stack []byte) error { return fmt.Errorf("panic: %w\n%s", err, stack) },
	})
}

func (s *Server) writeProblem(err error, c echo.Context) {
	problem := s.problemOf(c.Request().Context(), err)
	if c.Response().Committed {
		return
	}
	for name, values := range problem.GetHeaders() {
		c.Response().Header()[name] = values
	}
	c.Response().Header().Set("Content-Type", problemType)
	_ = c.JSON(problem.Status, problem)
}

func faultOfStatus(status int) *fault.Error {
	for _, known := range []*fault.Error{fault.ErrInvalid, ErrNotJSON, ErrNoRoute, ErrMethod, ErrTooLarge, ErrTooSlow, ErrMediaType} {
		if known.Status == status {
			return known
		}
	}
	return ErrInternal
}

// maxCauses keeps the answer to a large, wholly wrong body small.
const maxCauses = 5

// asProblem gives huma's own refusals, such as those of validation, Till's shape.
func asProblem(_ huma.Context, _ string, body any) (any, error) {
	model, isError := body.(*huma.ErrorModel)
	if !isError {
		return body, nil
	}
	known := faultOfStatus(model.Status)
	if known == ErrInternal {
		return newProblem(known), nil
	}
	var causes []string
	for _, cause := range model.Errors[:min(len(model.Errors), maxCauses)] {
		causes = append(causes, strings.TrimPrefix(cause.Location, "body.")+": "+cause.Message)
	}
	if len(causes) == 0 {
		causes = []string{model.Detail}
	}
	return newProblem(known.Saying("%.1000s", strings.Join(causes, "; "))), nil
}
