package bulk

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/till/till/coupons"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/sheet"
	"github.com/till/till/internal/store"
)

// ErrNoCampaign keeps a misspelt name from looking like an empty campaign.
var ErrNoCampaign = fault.NotFound("campaign_not_found", "No coupon belongs to this campaign.")

// An export's pages grow, so that it starts at once and a long one takes few round trips.
const (
	firstPage   = 500
	largestPage = 4000
)

// ExportCoupons writes a campaign's coupons or, without a campaign, all of them, in the order of
// their codes. After an error, what was written is incomplete.
func (s Service) ExportCoupons(ctx context.Context, to io.Writer, campaign *string, opts Options) (rows int, err error) {
	var q store.Query
	if campaign != nil { // A blank one, as from an unset variable, must not give away every code.
		q.Where = map[string]any{"campaign": strings.TrimSpace(*campaign)}
	}
	file := sheet.NewWriter(to)
	if err := file.Write(exportHeader()...); err != nil {
		return 0, err
	}
	var page store.Page[coupons.Coupon]
	for size := firstPage; rows == 0 || page.Next != ""; size = min(2*size, largestPage) {
		if page, err = coupons.Coupons.Page(ctx, s.Store, q, page.Next, size); err != nil {
			return rows, err
		}
		if len(page.Items) == 0 {
			break
		}
		for _, coupon := range page.Items {
			if err := file.Write(exportRow(coupon)...); err != nil {
				return rows, err
			}
		}
		rows += len(page.Items)
		opts.report("exporting", rows, -1)
	}
	if rows == 0 && campaign != nil {
		return 0, ErrNoCampaign
	}
	return rows, file.Flush()
}

// exportHeader is every field of a coupon, and then its history.
func exportHeader() (names []string) {
	for _, each := range columns {
		names = append(names, each.name)
	}
	return append(names, "uses", "created_at")
}

func exportRow(coupon coupons.Coupon) (cells []string) {
	spec := coupon.Spec()
	for _, each := range columns {
		cells = append(cells, each.write(&spec))
	}
	return append(cells, strconv.FormatInt(coupon.Uses, 10), coupon.CreatedAt.UTC().Format(time.RFC3339Nano))
}
