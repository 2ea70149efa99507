package server

import (
	"context"
	"net/http"
	"time"

	"github.com/till/till/checkout"
	"github.com/till/till/coupons"
)

// Coupon is a coupon and how often it has been used.
type Coupon struct {
	coupons.Spec
	Uses      int64     `json:"uses" doc:"Paid orders, and orders that are being paid."`
	CreatedAt time.Time `json:"created_at"`
}

func couponView(c coupons.Coupon) Coupon { return Coupon{c.Spec(), c.Uses, c.CreatedAt} }

// CouponPath names a coupon.
type CouponPath struct {
	Code string `path:"code"`
}

type createCouponInput struct {
	Keyed
	Body coupons.Spec
}

type editCouponInput struct {
	CouponPath
	Body    coupons.Spec
	RawBody []byte
}

type listCouponsInput struct {
	Paged
	Prefix   string `query:"q" doc:"Only codes that start with this, in alphabetical order."`
	Campaign string `query:"campaign" maxLength:"255"`
}

type couponPage struct {
	CouponPath
	Paged
}

func (s *Server) couponRoutes() {
	handle(s, endpoint{access: operators, route: "POST /v1/admin/coupons", id: "create-coupon", summary: "Create a coupon", status: http.StatusCreated},
		func(ctx context.Context, who caller, in *createCouponInput) (Coupon, error) {
			coupon, err := s.Coupons.Create(ctx, who.request(in.Key, "coupon", in.Body), in.Body)
			return couponView(coupon), err
		})
	handle(s, endpoint{access: operators, route: "PATCH /v1/admin/coupons/{code}", id: "edit-coupon", summary: "Edit or disable a coupon; null resets a field"},
		func(ctx context.Context, _ caller, in *editCouponInput) (Coupon, error) {
			// The raw body tells a field that is absent from one that is set to its zero.
			coupon, err := s.Coupons.Edit(ctx, in.Code, string(in.RawBody))
			return couponView(coupon), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/coupons/{code}", id: "get-coupon", summary: "Read a coupon"},
		func(ctx context.Context, _ caller, in *CouponPath) (Coupon, error) {
			coupon, err := s.Coupons.Get(ctx, in.Code)
			return couponView(coupon), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/coupons", id: "list-coupons", summary: "List or search coupons"},
		func(ctx context.Context, _ caller, in *listCouponsInput) (List[Coupon], error) {
			page, err := s.Coupons.List(ctx, in.Prefix, in.Campaign, in.Cursor, in.Limit)
			return listOf(page, couponView), err
		})
	handle(s, endpoint{access: staff, route: "GET /v1/admin/coupons/{code}/uses", id: "list-coupon-uses", summary: "List the orders that use a coupon"},
		func(ctx context.Context, _ caller, in *couponPage) (List[AdminOrder], error) {
			coupon, err := s.Coupons.Get(ctx, in.Code)
			if err != nil {
				return List[AdminOrder]{}, err
			}
			page, err := s.Checkout.List(ctx, checkout.Filter{Coupon: coupon.Code}, in.Cursor, in.Limit)
			return listOf(page, adminOrderView), err
		})
}
