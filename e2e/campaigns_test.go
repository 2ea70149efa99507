package e2e_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/till/till/bulk"
	"github.com/till/till/emulator/authemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func TestACampaignMovesBetweenShopsThroughTheAPI(t *testing.T) {
	t.Parallel()
	from, to := tilltest.NewShop(t, tilltest.Config), tilltest.NewShop(t, tilltest.Config)
	const campaign = `{"campaign": "spring", "count": 900, "prefix": "S", "coupon": {"percent_off": 20}}`
	from.Admin().Post("/v1/admin/campaigns?dry_run", campaign).Want(http.StatusOK)
	for _, want := range []int{900, 0} {
		if got := tilltest.As[bulk.Generated](from.Admin().Post("/v1/admin/campaigns", campaign)); got.Created != want || got.Count != 900 {
			t.Errorf("got %+v, want %d created", got, want)
		}
	}
	from.Admin().Get("/v1/admin/coupon-export?campaign=autumn").WantCode("campaign_not_found")
	support := from.SignIn(authemu.User{ID: "support", Claims: map[string]any{"support": true}})
	support.Get("/v1/admin/coupon-export").WantCode("forbidden")
	support.Post("/v1/admin/coupon-imports", "code").WantCode("forbidden")
	support.Post("/v1/admin/campaigns", campaign).WantCode("forbidden")

	export := from.Admin().Get("/v1/admin/coupon-export?campaign=spring").Want(http.StatusOK)
	if kind := export.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/csv") || len(export.Body) < 64<<10 {
		t.Errorf("the export is %d bytes of %s, and should pass the limit of other bodies", len(export.Body), kind)
	}
	for _, query := range []string{"?dry_run=true", ""} {
		if got := tilltest.As[bulk.Report](to.Admin().Post("/v1/admin/coupon-imports"+query, string(export.Body))); got.Created != 900 {
			t.Errorf("%s: got %+v", query, got)
		}
	}
	if again := to.Admin().Get("/v1/admin/coupon-export"); string(again.Body) != string(export.Body) {
		t.Error("the second shop's export differs from the first's")
	}

	var pages atomic.Int64
	to.Tap.Intercept(func(method string, done bool) {
		if method == "RunQuery" && !done && pages.Add(1) == 2 {
			_ = to.App.Store.Close()
		}
	})
	if cut := to.Admin().Get("/v1/admin/coupon-export"); cut.Err == nil {
		t.Errorf("an export that lost its database ended cleanly, with status %d after %d bytes", cut.Status, len(cut.Body))
	}
}

func TestAnImportListsItsFaults(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "A", "percent_off": 10}`)
	const file = "Code;Percent off\nA;12,5\n"
	reply := shop.Admin().Post("/v1/admin/coupon-imports", file).WantCode("file_has_faults")
	var problem server.FileProblem
	shop.Must(json.Unmarshal(reply.Body, &problem))
	if len(problem.Faults) != 1 || problem.Faults[0].Row != 2 || problem.Faults[0].Column != "percent_off" || reply.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %v %s", reply.Header, reply.Body)
	}
	shop.Admin().Post("/v1/admin/coupon-imports", "").WantCode("file_has_faults")
	// A flag without a value must not pass for its absence, and write.
	shop.Admin().Post("/v1/admin/coupon-imports?dry_run&overwrite", file).Want(http.StatusOK)
	if got := tilltest.As[bulk.Report](shop.Admin().Post("/v1/admin/coupon-imports?overwrite=true", file)); got.Updated != 1 {
		t.Errorf("got %+v", got)
	}
}
