package app_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"maps"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/api/option"

	"github.com/till/till/app"
	"github.com/till/till/emulator"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/emulator/paypalemu"
	"github.com/till/till/server"
	"github.com/till/till/tilltest"
)

const signedProject = "demo-signed"

// localGoogle publishes a signing key and answers user look-ups, so that the Admin SDK runs its
// production path. Whichever host the SDK asks for, its connection ends here, on loopback.
type localGoogle struct {
	t    *testing.T
	key  *rsa.PrivateKey
	till http.Handler

	keysDown, keysHang, usersDown, disabled atomic.Bool
	validSince, keyFetches, lookups         atomic.Int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startSignedShop(t *testing.T) *localGoogle {
	g := &localGoogle{t: t, key: must(rsa.GenerateKey(rand.Reader, 2048))}
	google := httptest.NewServer(g)
	t.Cleanup(google.Close)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", google.Listener.Addr().String())
	}
	// The SDK's client for keys takes no options, but copies the default transport.
	usual := http.DefaultTransport
	http.DefaultTransport = &http.Transport{DialContext: dial, DialTLSContext: dial}
	t.Cleanup(func() { http.DefaultTransport = usual })
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", "")
	t.Setenv("GCE_METADATA_HOST", google.Listener.Addr().String())

	firestore, paypal := must(firestoreemu.StartEmbedded()), must(paypalemu.Start(paypalemu.Options{}))
	t.Cleanup(firestore.Close)
	t.Cleanup(paypal.Close)
	env := (&emulator.Firebase{Firestore: firestore}).Env(signedProject, paypal)
	account := must(json.Marshal(map[string]string{
		"type": "service_account", "project_id": signedProject, "client_email": "till@example.com", "token_uri": google.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(g.key))})),
	}))
	till := must(app.Open(t.Context(), must(app.ReadSettings(func(name string) string { return env[name] })), must(app.ParseConfig([]byte(tilltest.Config))),
		app.Options{Log: slog.New(slog.DiscardHandler), Firebase: []option.ClientOption{option.WithAuthCredentialsJSON(option.ServiceAccount, account)}}))
	t.Cleanup(func() { _ = till.Close() })
	g.till = till.Handler()
	return g
}

func (g *localGoogle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch forKeys, forUser := strings.Contains(r.URL.Path, "/x509/"), strings.HasSuffix(r.URL.Path, "accounts:lookup"); {
	case forKeys && g.keysHang.Load():
		<-r.Context().Done()
	case forKeys && g.keysDown.Load(), forUser && g.usersDown.Load():
		w.WriteHeader(http.StatusInternalServerError)
	case forKeys:
		g.keyFetches.Add(1)
		template := &x509.Certificate{SerialNumber: big.NewInt(1)}
		certificate := must(x509.CreateCertificate(rand.Reader, template, template, &g.key.PublicKey, g.key))
		w.Header().Set("Cache-Control", "max-age=3600")
		_ = json.NewEncoder(w).Encode(map[string]string{"current": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))})
	case forUser:
		g.lookups.Add(1)
		user := map[string]any{"localId": "ana", "disabled": g.disabled.Load(), "validSince": strconv.FormatInt(g.validSince.Load(), 10)}
		_ = json.NewEncoder(w).Encode(map[string]any{"users": []any{user}})
	case r.URL.Path == "/token":
		_, _ = w.Write([]byte(`{"access_token": "local", "token_type": "Bearer", "expires_in": 3600}`))
	default:
		g.t.Errorf("the SDK asked for %s%s", r.Host, r.URL.Path)
	}
}

func signed(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{
		"iss": "https://securetoken.google.com/" + signedProject, "aud": signedProject, "sub": "ana",
		"iat": time.Now().Add(-time.Minute).Unix(), "exp": time.Now().Add(time.Hour).Unix(),
	}
	maps.Copy(claims, changes)
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = "current"
	return must(token.SignedString(key))
}

func (g *localGoogle) token(changes jwt.MapClaims) string {
	return signed(jwt.SigningMethodRS256, g.key, changes)
}

func (g *localGoogle) want(what, path, token string, status int, code string) {
	g.t.Helper()
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	g.till.ServeHTTP(reply, request)
	var problem server.Problem
	_ = json.Unmarshal(reply.Body.Bytes(), &problem)
	if reply.Code != status || problem.Code != code {
		g.t.Errorf("%s: got %d %s, want %d %s", what, reply.Code, reply.Body, status, code)
	}
}

func TestOnlyTokensSignedByGoogleForThisProjectPass(t *testing.T) {
	g := startSignedShop(t)
	g.want("a good token", "/v1/me", g.token(nil), 200, "")
	g.want("an expired token", "/v1/me", g.token(jwt.MapClaims{"exp": time.Now().Add(-time.Hour).Unix()}), 401, "token_expired")
	promoted := strings.Split(g.token(nil), ".")
	promoted[1] = strings.Split(g.token(jwt.MapClaims{"admin": true}), ".")[1]
	for what, token := range map[string]string{
		"another key":       signed(jwt.SigningMethodRS256, must(rsa.GenerateKey(rand.Reader, 2048)), nil),
		"no signature":      signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil),
		"a shared-key hash": signed(jwt.SigningMethodHS256, x509.MarshalPKCS1PublicKey(&g.key.PublicKey), nil),
		"edited claims":     strings.Join(promoted, "."),
		"another audience":  g.token(jwt.MapClaims{"aud": "demo-other"}),
		"another issuer":    g.token(jwt.MapClaims{"iss": "https://securetoken.google.com/demo-other"}),
		"no user":           g.token(jwt.MapClaims{"sub": ""}),
		"a future token":    g.token(jwt.MapClaims{"iat": time.Now().Add(time.Hour).Unix()}),
	} {
		g.want(what, "/v1/me", token, 401, "unauthenticated")
		g.want(what, "/v1/admin/orders", token, 401, "unauthenticated")
	}
	g.want("a tenant's admin", "/v1/admin/orders", g.token(jwt.MapClaims{"admin": true, "firebase": map[string]any{"tenant": "other"}}), 403, "forbidden")
	g.want("a buyer as staff", "/v1/admin/orders", g.token(nil), 403, "forbidden")
	if g.keyFetches.Load() != 1 || g.lookups.Load() != 0 {
		t.Errorf("Google got %d key fetches and %d look-ups, want 1 and 0", g.keyFetches.Load(), g.lookups.Load())
	}
}

func TestFailedOrHungKeyFetchSignsNobodyOut(t *testing.T) {
	g := startSignedShop(t)
	token := g.token(nil)
	g.keysDown.Store(true)
	g.want("a failed fetch", "/v1/me", token, 503, "auth_unavailable")
	g.keysDown.Store(false)

	g.keysHang.Store(true)
	var waiting sync.WaitGroup
	for range 50 {
		waiting.Go(func() { g.want("a hung fetch", "/v1/me", token, 503, "auth_unavailable") })
	}
	g.want("the admin key meanwhile", "/v1/admin/orders", emulator.AdminKey, 200, "")
	waiting.Wait()
	g.keysHang.Store(false)
	g.want("afterwards", "/v1/me", token, 200, "")
}

func TestStaffTokensAreCheckedForRevocation(t *testing.T) {
	g := startSignedShop(t)
	for _, claim := range []string{"admin", "support"} {
		token := g.token(jwt.MapClaims{claim: true})
		g.want(claim, "/v1/admin/orders", token, 200, "")
		g.usersDown.Store(true)
		g.want("unchecked "+claim, "/v1/admin/orders", token, 503, "auth_unavailable")
		g.usersDown.Store(false)
		g.disabled.Store(true)
		g.want("disabled "+claim, "/v1/admin/orders", token, 401, "unauthenticated")
		g.disabled.Store(false)
		g.validSince.Store(time.Now().Unix())
		g.want("revoked "+claim, "/v1/admin/orders", token, 401, "unauthenticated")
		g.validSince.Store(0)
	}
}
