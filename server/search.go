package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"firebase.google.com/go/v4/auth"
	"firebase.google.com/go/v4/errorutils"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
	"github.com/till/till/referral"
)

// Search is what somebody typed into the search box.
type Search struct {
	Query string `json:"query" minLength:"1" maxLength:"320" doc:"An order, capture, invoice or user ID, an email address, a referral code, a campaign, or the start of a coupon code."`
}

// Match is something that a search found.
type Match struct {
	Kind string `json:"kind" enum:"order,user,coupon,campaign"`
	ID   string `json:"id"`
	By   string `json:"by" enum:"order_id,capture_id,invoice_id,user_id,email,referral_code,coupon_code,campaign" doc:"What the query turned out to be."`
}

// mostCouponMatches bounds a search by the start of a code.
const mostCouponMatches = 8

// search asks everywhere at once. An outage in one place matters only if nothing is found elsewhere.
func (s *Server) search(ctx context.Context, _ caller, in *struct{ Body Search }) (List[Match], error) {
	query, list := strings.TrimSpace(in.Body.Query), List[Match]{Data: []Match{}}
	if query == "" {
		return list, nil
	}
	finders := []func(context.Context, string) ([]Match, error){s.findOrder, s.findUser, s.findByEmail, s.findCoupons, s.findCampaign}
	found, faults := make([][]Match, len(finders)), make([]error, len(finders))
	var all sync.WaitGroup
	for i, find := range finders {
		all.Go(func() { found[i], faults[i] = find(ctx, query) })
	}
	all.Wait()
	for _, matches := range found {
		list.Data = append(list.Data, matches...)
	}
	if len(list.Data) > 0 {
		return list, nil
	}
	return list, cmp.Or(faults...)
}

// findOrder ignores letter case: PayPal's IDs are in capitals, and a free order's is not.
func (s *Server) findOrder(ctx context.Context, query string) ([]Match, error) {
	upper, lower := strings.ToUpper(query), strings.ToLower(query)
	for _, id := range []string{upper, lower} {
		if _, err := s.Checkout.Order(ctx, id); err == nil {
			return []Match{{"order", id, "order_id"}}, nil
		} else if !errors.Is(err, checkout.ErrOrderUnknown) && !errors.Is(err, checkout.ErrMalformedID) {
			return nil, err
		}
	}
	lookUp, id, by := s.Checkout.ByCapture, upper, "capture_id"
	if rest, isInvoice := strings.CutPrefix(lower, s.Checkout.InvoicePrefix); isInvoice {
		lookUp, id, by = s.Checkout.ByInvoice, s.Checkout.InvoicePrefix+strings.ToUpper(rest), "invoice_id"
	}
	order, found, err := lookUp(ctx, id)
	if !found {
		return nil, err
	}
	return []Match{{"order", order.ID, by}}, nil
}

// findUser knows those who have an account with Till, a deleted one too, and those who only have one with Firebase.
func (s *Server) findUser(ctx context.Context, query string) ([]Match, error) {
	match := Match{"user", query, "user_id"}
	if id, isCode := referral.ParseCode(query); isCode {
		match.ID, match.By = id, "referral_code"
	}
	const longestUserID = 128
	if match.ID == "" || len(match.ID) > longestUserID {
		return nil, nil
	}
	account, err := s.Credits.Account(ctx, match.ID)
	known := account.Entries > 0 || account.Deleted
	if err == nil && !known {
		known, err = s.Checkout.UserExists(ctx, match.ID)
	}
	if !known {
		return nil, err
	}
	return []Match{match}, nil
}

func (s *Server) findByEmail(ctx context.Context, query string) ([]Match, error) {
	// The SDK refuses anything else with an error that quotes it, which would then be logged.
	if parts := strings.Split(query, "@"); len(parts) != 2 || parts[0] == "" || parts[1] == "" {
		return nil, nil
	}
	switch user, err := s.Auth.GetUserByEmail(ctx, strings.ToLower(query)); {
	case err == nil:
		return []Match{{"user", user.UID, "email"}}, nil
	case auth.IsUserNotFound(err), errorutils.IsInvalidArgument(err):
		return nil, nil
	default:
		return nil, fmt.Errorf("%w (%w)", ErrAuthUnavailable, err)
	}
}

func (s *Server) findCoupons(ctx context.Context, query string) ([]Match, error) {
	page, err := s.Coupons.List(ctx, query, "", "", mostCouponMatches)
	if errors.Is(err, coupons.ErrMalformed) {
		return nil, nil
	}
	return mapped(page.Items, func(c coupons.Coupon) Match { return Match{"coupon", c.Code, "coupon_code"} }), err
}

func (s *Server) findCampaign(ctx context.Context, query string) ([]Match, error) {
	page, err := s.Coupons.List(ctx, "", query, "", 1)
	return mapped(page.Items, func(c coupons.Coupon) Match { return Match{"campaign", c.Campaign, "campaign"} }), err
}
