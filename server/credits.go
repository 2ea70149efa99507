package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/till/till/credits"
	"github.com/till/till/internal/fault"
)

// NewSpend has either credits, and then needs an Idempotency-Key, or items.
type NewSpend struct {
	Credits credits.Amount `json:"credits,omitempty" minimum:"1" maximum:"1000000000"`
	Items   []credits.Item `json:"items,omitempty" minItems:"1" maxItems:"1000" doc:"Each ID is billed to the user at most once, ever."`
	Scope   string         `json:"scope,omitempty" maxLength:"255" pattern:"^[^\uFFFD]*$" patternDescription:"whole Unicode text" doc:"An item is billed once in each scope."`
	Note
}

// NewGrant gives credits once per user and reference.
type NewGrant struct {
	Credits   credits.Amount `json:"credits" minimum:"1" maximum:"1000000000"`
	Reason    string         `json:"reason" minLength:"1" maxLength:"1000"`
	Reference string         `json:"reference" minLength:"1" maxLength:"255" pattern:"^[^\uFFFD]*$" patternDescription:"whole Unicode text"`
	Paid      bool           `json:"paid,omitempty" doc:"The user paid elsewhere, and so is no longer a first-time buyer."`
}

// GrantReversal takes a grant back.
type GrantReversal struct {
	Reason string `json:"reason,omitempty" maxLength:"1000"`
}

// NewAdjustment corrects a balance.
type NewAdjustment struct {
	Credits credits.Amount `json:"credits" minimum:"-1000000000" maximum:"1000000000"`
	Reason  string         `json:"reason" minLength:"1" maxLength:"1000" doc:"The user sees it in their ledger."`
}

// NewHold reserves credits.
type NewHold struct {
	Credits   credits.Amount `json:"credits" minimum:"1" maximum:"1000000000"`
	ExpiresIn int64          `json:"expires_in,omitempty" minimum:"1" maximum:"604800" doc:"Seconds. Default 3600."`
	Note
}

// Settlement spends part of a hold.
type Settlement struct {
	Credits *credits.Amount `json:"credits,omitempty" minimum:"0" doc:"Default all that is held."`
}

// Hold is a reservation, with the account as it now stands.
type Hold struct {
	ID        string             `json:"id"`
	Status    credits.HoldStatus `json:"status" enum:"open,settled,released,expired"`
	Credits   credits.Amount     `json:"credits"`
	Spent     credits.Amount     `json:"spent"`
	ExpiresAt time.Time          `json:"expires_at"`
	Balance   credits.Amount     `json:"balance"`
	Held      credits.Amount     `json:"held"`
	Note
}

func holdView(state credits.HoldState, err error) (Hold, error) {
	h := state.Hold
	return Hold{h.ID, h.Status, h.Credits, h.Spent, h.ExpiresAt, state.Account.Balance, state.Account.Held, Note{h.Reference, h.Description}}, err
}

// Movement is the outcome of a grant, its reversal or an adjustment. A repeat gets the same one.
type Movement struct {
	Balance credits.Amount `json:"balance" doc:"The balance just after this request took effect."`
	Credits credits.Amount `json:"credits"`
}

func movementView(receipt credits.Receipt, err error) (Movement, error) {
	return Movement{receipt.Balance, receipt.Credits}, err
}

// HoldPath names a hold.
type HoldPath struct {
	UserPath
	ID string `path:"id" maxLength:"64"`
}

// forUser is a request about one user that may carry a key.
type forUser[B any] struct {
	UserPath
	Keyed
	Body B
}

type reversalInput struct {
	UserPath
	Reference string `path:"reference" maxLength:"255"`
	Body      *GrantReversal
}

type settlementInput struct {
	HoldPath
	Body *Settlement
}

func (s *Server) creditRoutes() {
	handle(s, endpoint{access: backend, route: "POST /v1/users/{uid}/spends", id: "spend", summary: "Spend credits, or bill items once each", maxBody: largeBody, largeFor: "items"}, s.spend)
	handle(s, endpoint{access: backend, route: "POST /v1/users/{uid}/grants", id: "grant", summary: "Give credits, once per reference"}, s.grant)
	handle(s, endpoint{access: backend, route: "POST /v1/users/{uid}/grants/{reference}/reverse", id: "reverse-grant", summary: "Take a grant back, once"}, s.reverseGrant)
	handle(s, endpoint{access: backend, route: "POST /v1/users/{uid}/holds", id: "hold", summary: "Reserve credits for a slow job", status: http.StatusCreated}, s.hold)
	handle(s, endpoint{access: backend, route: "POST /v1/users/{uid}/holds/{id}/settle", id: "settle-hold", summary: "Spend what a hold holds, or less", neverNull: "credits"},
		func(ctx context.Context, _ caller, in *settlementInput) (Hold, error) {
			return holdView(s.Credits.Settle(ctx, in.UserID, in.ID, cmp.Or(in.Body, &Settlement{}).Credits))
		})
	handle(s, endpoint{access: backend, route: "POST /v1/users/{uid}/holds/{id}/release", id: "release-hold", summary: "Free a hold"},
		func(ctx context.Context, _ caller, in *HoldPath) (Hold, error) {
			return holdView(s.Credits.Release(ctx, in.UserID, in.ID))
		})
	handle(s, endpoint{access: operators, route: "POST /v1/admin/users/{uid}/adjustments", id: "adjust", summary: "Correct a balance; needs a key"}, s.adjust)
}

func (s *Server) spend(ctx context.Context, who caller, in *forUser[NewSpend]) (credits.Receipt, error) {
	body := in.Body
	request := who.request(in.Key, "spend", in.UserID, body)
	switch {
	case (body.Credits > 0) == (len(body.Items) > 0):
		return credits.Receipt{}, fault.ErrInvalid.Saying("A spend needs either credits or items.")
	case len(body.Items) > 0:
		return s.Credits.SpendOnItems(ctx, request, in.UserID, body.Scope, body.Items, credits.Note(body.Note))
	case body.Scope != "":
		return credits.Receipt{}, fault.ErrInvalid.Saying("scope: it applies only to items")
	case !request.Keyed:
		return credits.Receipt{}, ErrKeyRequired
	default:
		return s.Credits.Spend(ctx, request, in.UserID, body.Credits, credits.Note(body.Note))
	}
}

func (s *Server) grant(ctx context.Context, _ caller, in *forUser[NewGrant]) (Movement, error) {
	return movementView(s.Credits.Grant(ctx, in.UserID, in.Body.Credits, in.Body.Paid, credits.Note{Reference: in.Body.Reference, Description: in.Body.Reason}))
}

func (s *Server) reverseGrant(ctx context.Context, _ caller, in *reversalInput) (Movement, error) {
	return movementView(s.Credits.ReverseGrant(ctx, in.UserID, credits.Note{Reference: in.Reference, Description: cmp.Or(in.Body, &GrantReversal{}).Reason}))
}

func (s *Server) hold(ctx context.Context, who caller, in *forUser[NewHold]) (Hold, error) {
	lifetime := cmp.Or(time.Duration(in.Body.ExpiresIn)*time.Second, time.Hour)
	return holdView(s.Credits.Hold(ctx, who.request(in.Key, "hold", in.UserID, in.Body), in.UserID, in.Body.Credits, lifetime, credits.Note(in.Body.Note)))
}

func (s *Server) adjust(ctx context.Context, who caller, in *forUser[NewAdjustment]) (Movement, error) {
	switch {
	case in.Key == "":
		return Movement{}, ErrKeyRequired
	case in.Body.Credits == 0:
		return Movement{}, fault.ErrInvalid.Saying("credits: it must not be zero")
	default:
		return movementView(s.Credits.Adjust(ctx, who.request(in.Key, "adjust", in.UserID, in.Body), in.UserID, in.Body.Credits, in.Body.Reason, who.name))
	}
}
