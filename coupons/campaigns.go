package coupons

import (
	"context"
	"strings"

	"github.com/till/till/internal/store"
)

// Campaigns lists the campaigns that have coupons, by name, from the one that the cursor names. It
// hops through the index from each name to the next, so a campaign's size costs nothing.
func (s Service) Campaigns(ctx context.Context, cursor string, limit int) (store.Page[string], error) {
	var page store.Page[string]
	for from := strings.ToValidUTF8(cursor, ""); ; {
		coupon, found, err := Coupons.First(ctx, s.Store, store.Query{OrderBy: "campaign", From: from})
		if !found || len(page.Items) == limit {
			page.Next = coupon.Campaign
			return page, err
		}
		page.Items, from = append(page.Items, coupon.Campaign), coupon.Campaign+"\x00"
	}
}
