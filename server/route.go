package server

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/store"
)

// endpoint describes a route. One that names no access is closed to everyone.
type endpoint struct {
	access access
	// route is a method and a path, such as "GET /v1/me".
	route, id, summary string
	// status is that of success, if it is not 200.
	status int
	// mayBeOpen adds the answer 202, for work whose outcome is not known yet.
	mayBeOpen bool
	maxBody   int64
	// largeFor names the field without which a body has only the usual limit, whatever maxBody says.
	largeFor string
	// neverNull names a field whose absence means "all". JavaScript writes a failed sum as null.
	neverNull string
	// timeout replaces workTimeout for a route that takes long, such as an export.
	timeout time.Duration
	// streamsBody leaves the body, and its limit, to the handler, which has the whole timeout to read it.
	streamsBody bool
}

// reply wraps every JSON body.
type reply[B any] struct {
	Status     int
	RetryAfter string `header:"Retry-After" hidden:"true"`
	Body       B
}

// unfinished is a body that can stand for work still under way.
type unfinished interface{ open() bool }

// handle registers a route that answers with JSON.
func handle[I, B any](s *Server, e endpoint, handler func(context.Context, caller, *I) (B, error)) {
	op := s.operation(e)
	if e.mayBeOpen {
		op.Responses["202"] = s.response("The outcome is not known yet. Ask again.", "application/json", reflect.TypeFor[B]())
	}
	register(s, op, func(ctx context.Context, who caller, in *I) (*reply[B], error) {
		body, err := handler(ctx, who, in)
		if work, can := any(body).(unfinished); can && e.mayBeOpen && work.open() {
			return &reply[B]{http.StatusAccepted, "2", body}, err
		}
		return &reply[B]{Status: op.DefaultStatus, Body: body}, err
	})
}

// register adds a route whose handler makes its own output, such as a stream.
func register[I, O any](s *Server, op huma.Operation, handler func(context.Context, caller, *I) (*O, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *I) (*O, error) {
		who, _ := ctx.Value(callerKey{}).(caller)
		out, err := handler(ctx, who, in)
		if err != nil {
			return nil, s.problemOf(ctx, err)
		}
		return out, nil
	})
}

func (s *Server) operation(e endpoint) huma.Operation {
	method, path, _ := strings.Cut(e.route, " ")
	return huma.Operation{
		Method: method, Path: path, OperationID: e.id, Summary: e.summary,
		Tags: []string{e.access.String()}, Security: e.access.security(),
		DefaultStatus: cmp.Or(e.status, http.StatusOK), MaxBodyBytes: cmp.Or(e.maxBody, smallBody),
		Responses:   map[string]*huma.Response{"default": s.response("A problem.", problemType, reflect.TypeFor[Problem]())},
		Middlewares: huma.Middlewares{s.guard(e)},
	}
}

func (s *Server) response(description, contentType string, body reflect.Type) *huma.Response {
	schema := s.api.OpenAPI().Components.Schemas.Schema(body, true, "")
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}
}

// ErrKeyRequired keeps a retry from moving money or credits twice.
var ErrKeyRequired = fault.New(http.StatusBadRequest, "idempotency_key_required", "This request needs an Idempotency-Key header.")

// Keyed is a request that can be repeated safely.
type Keyed struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key gets the first answer. Keys never expire."`
}

// Paged is a request for part of a list.
type Paged struct {
	Cursor string `query:"cursor" maxLength:"2048" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"100" default:"25"`
}

// List is a page of a list, newest first unless the route says otherwise.
type List[T any] struct {
	Data       []T     `json:"data" nullable:"false"`
	NextCursor *string `json:"next_cursor"`
}

func listOf[S, T any](page store.Page[S], view func(S) T) List[T] {
	list := List[T]{Data: mapped(page.Items, view)}
	if page.Next != "" {
		list.NextCursor = &page.Next
	}
	return list
}

func mapped[S, T any](items []S, view func(S) T) []T {
	views := make([]T, len(items))
	for i, item := range items {
		views[i] = view(item)
	}
	return views
}
