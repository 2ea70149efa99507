package authemu_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	firebase "firebase.google.com/go/v4"
	"firebase.google.com/go/v4/auth"
	"google.golang.org/api/option"

	"github.com/till/till/emulator/authemu"
)

const project = "demo-till"

func start(t *testing.T) (authemu.Client, *auth.Client) {
	t.Helper()
	server, err := authemu.Start(project)
	check(t, err)
	t.Cleanup(server.Close)
	t.Setenv("FIREBASE_AUTH_EMULATOR_HOST", server.Host)
	return authemu.Client{Host: server.Host, Project: project}, adminSDK(t, project)
}

func adminSDK(t *testing.T, project string) *auth.Client {
	t.Helper()
	app, err := firebase.NewApp(t.Context(), &firebase.Config{ProjectID: project, ServiceAccountID: "unused"}, option.WithoutAuthentication())
	check(t, err)
	admin, err := app.Auth(t.Context())
	check(t, err)
	return admin
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTokensVerifyAsTheirUser(t *testing.T) {
	client, admin := start(t)
	for _, test := range []struct {
		user            authemu.User
		provider        string
		verified, admin any
	}{
		{authemu.User{ID: "ana", Email: "ana@example.com", Password: "secret", Claims: map[string]any{"admin": true}}, "password", true, true},
		{authemu.User{ID: "ana", Unverified: true}, "password", false, nil},
		{authemu.User{ID: "a/b ..%é", Anonymous: true}, "anonymous", nil, nil},
		{authemu.User{ID: strings.Repeat("x", 128)}, "password", true, nil},
	} {
		idToken, err := client.CreateUser(t.Context(), test.user)
		check(t, err)
		token, err := admin.VerifyIDToken(t.Context(), idToken)
		check(t, err)
		if token.UID != test.user.ID || token.Firebase.SignInProvider != test.provider ||
			token.Claims["email_verified"] != test.verified || token.Claims["admin"] != test.admin {
			t.Errorf("%+v has the token %+v", test.user, token)
		}
		stored, err := admin.GetUser(t.Context(), test.user.ID)
		check(t, err)
		if stored.EmailVerified != (test.verified == true) || stored.CustomClaims["admin"] != test.admin {
			t.Errorf("%+v is stored as %+v", test.user, stored)
		}
	}
	if _, err := adminSDK(t, "demo-other").GetUser(t.Context(), "ana"); !auth.IsUserNotFound(err) {
		t.Errorf("in another project: %v", err)
	}
}

func TestTokensEnd(t *testing.T) {
	client, admin := start(t)
	ctx, ana := t.Context(), authemu.User{ID: "ana"}
	first, err := client.CreateUser(ctx, ana)
	check(t, err)
	if _, err := admin.VerifyIDToken(ctx, client.Token(ana, time.Now().Add(-time.Hour))); !auth.IsIDTokenExpired(err) {
		t.Errorf("expired: %v", err)
	}
	check(t, client.Revoke(ctx, "ana"))
	if _, err := admin.VerifyIDToken(ctx, first); !auth.IsIDTokenRevoked(err) {
		t.Errorf("revoked: %v", err)
	}
	second := client.Token(ana, time.Now().Add(time.Hour))
	_, err = admin.VerifyIDToken(ctx, second)
	check(t, err)
	check(t, client.DeleteUser(ctx, "ana"))
	if _, err := admin.VerifyIDToken(ctx, second); !auth.IsUserNotFound(err) {
		t.Errorf("deleted: %v", err)
	}
}

func TestAdminSDKManagesUsers(t *testing.T) {
	_, admin := start(t)
	ctx := t.Context()
	user, err := admin.CreateUser(ctx, new(auth.UserToCreate).Email("Ana@example.com"))
	check(t, err)
	if _, err := admin.CreateUser(ctx, new(auth.UserToCreate).Email("ana@example.com")); !auth.IsEmailAlreadyExists(err) {
		t.Errorf("the same email: %v", err)
	}
	if _, err := admin.CreateUser(ctx, new(auth.UserToCreate).UID(user.UID)); !auth.IsUIDAlreadyExists(err) {
		t.Errorf("the same ID: %v", err)
	}
	_, err = admin.UpdateUser(ctx, user.UID, new(auth.UserToUpdate).Email("new@example.com").Disabled(true))
	check(t, err)
	check(t, admin.RevokeRefreshTokens(ctx, user.UID))
	found, err := admin.GetUserByEmail(ctx, "new@example.com")
	check(t, err)
	if found.UID != user.UID || !found.Disabled || found.TokensValidAfterMillis == 0 {
		t.Errorf("after the updates: %+v", found)
	}
	check(t, admin.DeleteUser(ctx, user.UID))
	for _, freed := range []string{"ana@example.com", "new@example.com"} {
		_, err = admin.CreateUser(ctx, new(auth.UserToCreate).Email(freed))
		check(t, err)
	}
}

type browserReply struct {
	LocalID, IDToken, RefreshToken string
	AccessToken                    string `json:"access_token"`
	Users                          []struct{ Email string }
	Error                          struct{ Message string }
}

// fromBrowser sends a preflight and then the request, as a page on another origin does.
func fromBrowser(t *testing.T, address, contentType, body string) (reply browserReply) {
	t.Helper()
	preflight, err := http.NewRequestWithContext(t.Context(), http.MethodOptions, address, nil)
	check(t, err)
	preflight.Header.Set("Access-Control-Request-Headers", "x-client-version")
	allowed, err := http.DefaultClient.Do(preflight)
	check(t, err)
	check(t, allowed.Body.Close())
	response, err := http.Post(address, contentType, strings.NewReader(body))
	check(t, err)
	check(t, json.NewDecoder(response.Body).Decode(&reply))
	check(t, response.Body.Close())
	if allowed.Header.Get("Access-Control-Allow-Headers") != "x-client-version" || response.Header.Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("a browser would block %s", address)
	}
	return reply
}

func TestBrowserSignsUpInAndRefreshes(t *testing.T) {
	client, admin := start(t)
	call := func(method, body string) browserReply {
		return fromBrowser(t, "http://"+client.Host+"/identitytoolkit.googleapis.com/v1/accounts:"+method+"?key=any", "application/json", body)
	}
	guest := call("signUp", `{"returnSecureToken":true}`)
	token, err := admin.VerifyIDToken(t.Context(), guest.IDToken)
	check(t, err)
	if token.Firebase.SignInProvider != "anonymous" {
		t.Errorf("a guest's token: %+v", token)
	}
	call("signUp", `{"email":"ana@example.com","password":"secret","idToken":"`+guest.IDToken+`"}`)
	if got := call("signUp", `{"email":"ana@example.com","password":"secret"}`).Error.Message; got != "EMAIL_EXISTS" {
		t.Errorf("a second sign-up: %q", got)
	}
	if got := call("signInWithPassword", `{"email":"ana@example.com","password":"wrong"}`).Error.Message; got != "INVALID_PASSWORD" {
		t.Errorf("a wrong password: %q", got)
	}
	session := call("signInWithPassword", `{"email":"ANA@example.com","password":"secret"}`)
	if users := call("lookup", `{"idToken":"`+session.IDToken+`"}`).Users; len(users) != 1 || users[0].Email != "ana@example.com" {
		t.Errorf("lookup: %+v", users)
	}

	check(t, admin.SetCustomUserClaims(t.Context(), session.LocalID, map[string]any{"admin": true}))
	refreshed := fromBrowser(t, "http://"+client.Host+"/securetoken.googleapis.com/v1/token?key=any",
		"application/x-www-form-urlencoded", "grant_type=refresh_token&refresh_token="+session.RefreshToken)
	token, err = admin.VerifyIDToken(t.Context(), refreshed.AccessToken)
	check(t, err)
	if token.UID != guest.LocalID || token.Claims["admin"] != true || token.Claims["email_verified"] != false {
		t.Errorf("the refreshed token: %+v", token)
	}
}

func TestOnlyDemoProjectsAreServed(t *testing.T) {
	if _, err := authemu.Start("shop"); err == nil {
		t.Error("it started for a real project")
	}
	client, _ := start(t)
	client.Project = "shop"
	if _, err := client.CreateUser(t.Context(), authemu.User{ID: "ana"}); err == nil || !strings.Contains(err.Error(), "demo-") {
		t.Errorf("a user in a real project: %v", err)
	}
}
