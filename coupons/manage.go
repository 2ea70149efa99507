package coupons

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
	"github.com/till/till/internal/store"
)

// The refusals that an operator can meet.
var (
	ErrExists   = fault.Conflict("coupon_exists", "A coupon with this code exists already.")
	ErrNotFound = fault.NotFound("coupon_not_found", "There is no coupon with this code.")
)

// Service is the operator's side of coupons.
type Service struct {
	Store *store.Store
	Rules Rules
}

// Create adds a coupon. It never replaces one.
func (s Service) Create(ctx context.Context, request idempotency.Request, spec Spec) (Coupon, error) {
	coupon, err := s.Rules.Parse(spec)
	if err != nil {
		return coupon, fault.ErrInvalid.Saying("%s", err)
	}
	return store.Run(ctx, s.Store, []store.Key{request.Key(), Coupons.Key(coupon.Code)}, func(tx *store.Tx) (Coupon, error) {
		_, err := idempotency.Once(tx, request, func() (string, error) {
			if _, found := Coupons.Get(tx, coupon.Code); found {
				return "", ErrExists
			}
			created := coupon
			created.CreatedAt = tx.Now
			return Coupons.Put(tx, coupon.Code, created).Code, nil
		})
		stored, _ := Coupons.Get(tx, coupon.Code)
		return stored, err
	})
}

// Get reads a coupon.
func (s Service) Get(ctx context.Context, text string) (Coupon, error) {
	code, err := ParseCode(text)
	if err != nil {
		return Coupon{}, err
	}
	coupon, found, err := Coupons.Read(ctx, s.Store, code)
	if err == nil && !found {
		return coupon, ErrNotFound
	}
	return coupon, err
}

// Edit replaces the fields that a JSON object names, and resets those that it sets to null. The
// count of uses is not among them.
func (s Service) Edit(ctx context.Context, text, patch string) (Coupon, error) {
	code, err := ParseCode(text)
	if err != nil {
		return Coupon{}, err
	}
	return store.Run(ctx, s.Store, []store.Key{Coupons.Key(code)}, func(tx *store.Tx) (Coupon, error) {
		before, found := Coupons.Get(tx, code)
		if !found {
			return before, ErrNotFound
		}
		after, err := s.Rules.patched(before, patch)
		switch {
		case err != nil:
			return before, fault.ErrInvalid.Saying("%s", err)
		case after.Code != code:
			return before, fault.ErrInvalid.Saying("code: it cannot be changed")
		case after.MaxUses > 0 && after.MaxUses < before.Uses:
			return before, fault.ErrInvalid.Saying("max_uses: the coupon has %d uses already; to stop it, set disabled", before.Uses)
		}
		after.Uses, after.ImportedUses, after.CreatedAt = before.Uses, before.ImportedUses, before.CreatedAt
		return Coupons.Put(tx, code, after), nil
	})
}

func (r Rules) patched(coupon Coupon, patch string) (Coupon, error) {
	fields := map[string]json.RawMessage{}
	current, _ := json.Marshal(coupon.Spec())
	_ = json.Unmarshal(current, &fields)
	var edits map[string]json.RawMessage
	if err := json.Unmarshal([]byte(patch), &edits); err != nil {
		return coupon, err
	}
	for name, value := range edits {
		fields[strings.ToLower(name)] = value // As in every other request, a field's letter case is ignored.
	}
	var spec Spec
	merged, _ := json.Marshal(fields)
	if err := json.Unmarshal(merged, &spec); err != nil {
		return coupon, err
	}
	// A pack that has left the catalogue must not stand in the way of another edit.
	r.Packs = slices.Concat(r.Packs, coupon.Packs)
	return r.Parse(spec)
}

// List gives coupons newest first or, with a prefix, those whose code starts with it, by code.
func (s Service) List(ctx context.Context, prefix, campaign, cursor string, limit int) (store.Page[Coupon], error) {
	q := store.Query{OrderBy: "created_at", Descending: true, Spread: true}
	if prefix != "" {
		start, err := ParseCode(prefix)
		if err != nil {
			return store.Page[Coupon]{}, err
		}
		q = store.Query{From: start, Until: start + string(unicode.MaxRune)}
	}
	if campaign != "" {
		q.Where = map[string]any{"campaign": campaign}
	}
	return Coupons.Page(ctx, s.Store, q, cursor, limit)
}
