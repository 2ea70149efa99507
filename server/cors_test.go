package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/till/till/app"
	"github.com/till/till/tilltest"
)

func TestOnlyTheShopsPagesMayCallAcrossOrigins(t *testing.T) {
	t.Parallel()
	const listed, none = `allowed_origins: ["HTTPS://Shop.Example.com:443/"]`, `allowed_origins: []`
	handlers := map[string]http.Handler{}
	for _, setting := range []string{"", listed, none} {
		handlers[setting] = tilltest.NewShop(t, setting+tilltest.Config).App.Handler()
	}
	for _, c := range []struct {
		setting, origin, path string
		allowed               bool
	}{
		{"", "https://app.example.com", "/v1/orders", true},
		{"", "https://app.example.com.example.org", "/v1/orders", false},
		{"", "http://app.example.com", "/v1/orders", false},
		{"", "myapp://checkout", "/v1/orders", false},
		{"", "null", "/v1/orders", false},
		{"", "https://app.example.com", "/v1/admin/sweep", false},
		{"", "https://app.example.com", "/v1/users/ana/spends", false},
		{listed, "https://shop.example.com", "/v1/orders/X/capture", true},
		{listed, "https://app.example.com", "/v1/orders", false},
		{none, "https://app.example.com", "/v1/orders", false},
	} {
		// The POST is refused, and the page must be able to read that too.
		for _, method := range []string{http.MethodOptions, http.MethodPost} {
			request, reply := httptest.NewRequest(method, c.path, nil), httptest.NewRecorder()
			request.Header.Set("Origin", c.origin)
			handlers[c.setting].ServeHTTP(reply, request)
			if got := reply.Header().Get("Access-Control-Allow-Origin"); (got != "") != c.allowed || c.allowed && got != c.origin {
				t.Errorf("%s %+v: the allowed origin is %q", method, c, got)
			}
			if headers := reply.Header().Get("Access-Control-Allow-Headers"); c.allowed && method == http.MethodOptions && !strings.Contains(headers, "Idempotency-Key") {
				t.Errorf("%+v: the allowed headers are %q", c, headers)
			}
		}
	}
}

func TestAnOriginHasNoPathOrWildcard(t *testing.T) {
	for _, origin := range []string{"*", "https://*.example.com", "https://example.com/shop", "example.com"} {
		_, err := app.ParseConfig([]byte(`allowed_origins: ["` + origin + `"]` + tilltest.Config))
		if err == nil || !strings.Contains(err.Error(), "line 1: allowed_origins") {
			t.Errorf("%s: got %v", origin, err)
		}
	}
}
