package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/authemu"
	"github.com/till/till/tilltest"
)

func TestMain(m *testing.M) { tilltest.Main(m) }

// openRoutes need no bearer. Any other route must be in the OpenAPI document and refuse strangers.
var openRoutes = []string{
	"GET /health", "GET /openapi.json", "GET /v1/packs", "GET /return",
	"POST /v1/webhooks/paypal", // PayPal's signature guards it.
	"GET /admin", "GET /admin/", "GET /admin/firebase.json", "GET /docs",
}

// isOpen also admits the pages' scripts and styles.
func isOpen(route string) bool {
	return slices.Contains(openRoutes, route) || strings.HasPrefix(route, "GET /assets/")
}

// allowedSchemes is the most that a route's address allows, whatever the route declares.
func allowedSchemes(method, path string) []string {
	switch {
	case strings.HasPrefix(path, "/v1/admin/") && method == http.MethodGet, path == "/v1/admin/search": // A search only reads.
		return []string{"admin", "support"}
	case path == "/v1/admin/sweep":
		return []string{"admin", "sweep_key"}
	case strings.HasPrefix(path, "/v1/admin/"):
		return []string{"admin"}
	case strings.HasPrefix(path, "/v1/users/"), path == "/v1/orders/:id/confirmations":
		return []string{"service_key"}
	default:
		return []string{"firebase"}
	}
}

var sweepKey = strings.Repeat("s", 32)

type bearer struct {
	caller  tilltest.Caller
	schemes []string
}

func everyKindOfCaller(shop *tilltest.Shop) map[string]bearer {
	withClaim := func(id, claim string, value any) tilltest.Caller {
		return shop.SignIn(authemu.User{ID: id, Email: id + "@example.com", Claims: map[string]any{claim: value}})
	}
	admin := authemu.User{ID: "ada", Claims: map[string]any{"admin": true}}
	elsewhere := authemu.Client{Project: "demo-elsewhere"}
	deleted := withClaim("del", "admin", true)
	shop.Must(shop.Users.DeleteUser(shop.T.Context(), "del"))
	return map[string]bearer{
		"nobody":                  {shop.Anyone(), nil},
		"nonsense":                {shop.Bearer("a.b.c"), nil},
		"most of the admin key":   {shop.Bearer(emulator.AdminKey[:len(emulator.AdminKey)-1]), nil},
		"an expired admin":        {shop.Bearer(shop.Users.Token(admin, time.Now().Add(-time.Hour))), nil},
		"another project's admin": {shop.Bearer(elsewhere.Token(admin, time.Now().Add(time.Hour))), nil},
		"a deleted admin":         {deleted, nil},
		"a buyer":                 {shop.Buyer("ana"), []string{"firebase"}},
		"an anonymous buyer":      {shop.SignIn(authemu.User{ID: "anon", Anonymous: true}), []string{"firebase"}},
		"a claim that is text":    {withClaim("tex", "admin", "true"), []string{"firebase"}},
		"support":                 {withClaim("sue", "support", true), []string{"firebase", "support"}},
		"an admin":                {withClaim("ada", "admin", true), []string{"firebase", "admin"}},
		"the admin key":           {shop.Admin(), []string{"admin"}},
		"the sweep key":           {shop.Bearer(sweepKey), []string{"sweep_key"}},
		"the service key":         {shop.Backend(), []string{"service_key"}},
	}
}

func TestEveryRouteAdmitsOnlyItsCallers(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	shop.Env["TILL_SWEEP_KEY"] = sweepKey
	shop.Instance = shop.AddInstance()
	callers, parameter := everyKindOfCaller(shop), regexp.MustCompile(`:(\w+)`)
	document := tilltest.As[struct {
		Paths map[string]map[string]struct{ Security []map[string]any }
	}](shop.Anyone().Get("/openapi.json"))
	for _, route := range shop.App.Handler().Routes() {
		name := route.Method + " " + route.Path
		var schemes []string
		for _, alternative := range document.Paths[parameter.ReplaceAllString(route.Path, "{$1}")][strings.ToLower(route.Method)].Security {
			for scheme := range alternative {
				if schemes = append(schemes, scheme); !slices.Contains(allowedSchemes(route.Method, route.Path), scheme) {
					t.Errorf("%s admits %s", name, scheme)
				}
			}
		}
		if isOpen(name) != (len(schemes) == 0) {
			t.Errorf("%s: on the open list: %t, but its declared callers are %v", name, isOpen(name), schemes)
		}
		for who, each := range callers {
			reply := each.caller.Do(route.Method, parameter.ReplaceAllString(route.Path, "x"), nil)
			refused := slices.Contains([]string{"unauthenticated", "token_expired", "forbidden"}, reply.Problem().Code)
			welcome := isOpen(name) || slices.ContainsFunc(each.schemes, func(scheme string) bool { return slices.Contains(schemes, scheme) })
			if refused == welcome || reply.Err != nil || reply.Status >= http.StatusInternalServerError {
				t.Errorf("%s as %s: got %d %.200s (error %v); welcome: %t", name, who, reply.Status, reply.Body, reply.Err, welcome)
			}
			if strings.HasPrefix(route.Path, "/v1/") && reply.Header.Get("Cache-Control") != "no-store" {
				t.Errorf("%s as %s may be cached", name, who)
			}
		}
	}
}

func TestBothKeysWorkDuringRotation(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	next := strings.Repeat("n", 32)
	shop.Env["TILL_ADMIN_KEY"] += ", " + next + "\n"
	rotating := shop.AddInstance()
	shop.Bearer(next).Get("/v1/admin/orders").WantCode("unauthenticated")
	shop.Bearer(next).At(rotating).Get("/v1/admin/orders").Want(http.StatusOK)
	shop.Admin().At(rotating).Get("/v1/admin/orders").Want(http.StatusOK)
}
