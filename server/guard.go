package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"
)

type callerKey struct{}

// guard stands before every route of the API. A caller is known before their body is read, and the
// body is whole before the request takes a place, so neither strangers nor slow senders hold one.
func (s *Server) guard(e endpoint) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		c := humaecho.UnwrapV4(ctx)
		who, err := s.identify(c.Request(), e.access)
		if err == nil {
			err = s.lanes.of(e.access).serve(c, e, func(work context.Context, _ []byte) error {
				next(huma.WithContext(ctx, context.WithValue(work, callerKey{}, who)))
				return nil
			})
		}
		if err != nil {
			s.writeProblem(err, c)
		}
	}
}

func (s *Server) identify(request *http.Request, needed access) (caller, error) {
	// Checking a token is most of what a refusal would cost, so a full lane refuses first.
	if lane := s.lanes.of(needed); lane.full() {
		return caller{}, lane.busy()
	}
	who, err := s.admit(request.Context(), needed, request.Header.Get("Authorization"))
	if err == nil && needed == buyers {
		err = s.pace.take(who.buyer.ID)
	}
	who.host = request.Host
	return who, err
}

// deadline gives the context in which the endpoint's work runs.
func (e endpoint) deadline(c echo.Context) (context.Context, context.CancelFunc) {
	if e.timeout > 0 {
		_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Now().Add(e.timeout + replyTimeout))
	}
	return context.WithTimeout(c.Request().Context(), cmp.Or(e.timeout, workTimeout))
}
