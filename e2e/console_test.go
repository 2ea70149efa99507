package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/till/till/emulator/authemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

func TestSearchFindsEachKindOfID(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.AddCoupon(`{"code": "FREE", "campaign": "Spring sale", "percent_off": 100, "max_uses": 1}`)
	ana := shop.SignIn(authemu.User{ID: "Ana/1", Email: "ana@example.com"})
	shop.Buyer("idle")
	paid, free := shop.Inspect(ana.Buy("starter")), ana.Order("starter", "FREE")
	one := func(kind, id, by string) []server.Match { return []server.Match{{Kind: kind, ID: id, By: by}} }

	for query, want := range map[string][]server.Match{
		" " + strings.ToLower(paid.ID) + "\n": one("order", paid.ID, "order_id"),
		strings.ToUpper(free):                 one("order", free, "order_id"),
		paid.Payment.CaptureID:                one("order", paid.ID, "capture_id"),
		strings.ToLower(paid.InvoiceID):       one("order", paid.ID, "invoice_id"),
		"Ana/1":                               one("user", "Ana/1", "user_id"),
		"idle":                                one("user", "idle", "user_id"),
		"ANA@example.com":                     one("user", "Ana/1", "email"),
		"ref-Ana/1":                           one("user", "Ana/1", "referral_code"),
		"fr":                                  one("coupon", "FREE", "coupon_code"),
		"Spring sale":                         one("campaign", "Spring sale", "campaign"),

		"nobody@example.com": {}, "a@b@c": {}, "REF-": {}, " ": {}, "..": {}, "__x__": {}, "\x00": {}, strings.Repeat("𝒜", 320): {},
	} {
		got := tilltest.As[server.List[server.Match]](shop.Admin().Post("/v1/admin/search", server.Search{Query: query})).Data
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("searching for %q (-want +got):\n%s", query, diff)
		}
	}
}

func TestConsoleRoutesAreForStaff(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	ana := shop.Buyer("ana")
	id := ana.Buy("starter")
	support := shop.SignIn(authemu.User{ID: "sam", Email: "sam@example.com", Claims: map[string]any{"support": true}})
	for _, path := range []string{"session", "overview", "earnings/coupons?codes=A", "earnings/campaigns", "orders/" + id + "/entries"} {
		shop.Anyone().Get("/v1/admin/" + path).Want(http.StatusUnauthorized)
		ana.Get("/v1/admin/" + path).Want(http.StatusForbidden)
		support.Get("/v1/admin/" + path).Want(http.StatusOK)
	}
	ana.Post("/v1/admin/search", server.Search{Query: id}).Want(http.StatusForbidden)
	want := server.Session{Name: "admin:sam", ReadOnly: true, TimeZone: "UTC", PayPalEnv: "sandbox"}
	if got := tilltest.As[server.Session](support.Get("/v1/admin/session")); got != want {
		t.Errorf("support's session is %+v, want %+v", got, want)
	}
}

func TestConsoleIsServedUnderAStrictPolicy(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	header := shop.Anyone().Get("/admin").Want(http.StatusOK).Header
	policy := header.Get("Content-Security-Policy")
	for _, part := range []string{"default-src 'none';", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none';"} {
		if !strings.Contains(policy, part) {
			t.Errorf("the policy %q lacks %q", policy, part)
		}
	}
	if want := "connect-src 'self' http://" + shop.App.Settings.AuthEmulator; !strings.HasSuffix(policy, want) || header.Get("Set-Cookie") != "" {
		t.Errorf("the headers are %v, want no cookie and a policy that ends with %q", header, want)
	}
	shop.Anyone().Get("/assets/console/main.js").Want(http.StatusOK)
	for _, path := range []string{"/assets/console/none.js", "/assets/shop/index.html", "/assets/console/..%2Fshop%2Findex.html"} {
		shop.Anyone().Get(path).Want(http.StatusNotFound)
	}
}
