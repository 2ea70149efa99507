package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"firebase.google.com/go/v4/auth"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/till/till/emulator/authemu"
	"github.com/till/till/server"
)

// routes puts the emulators behind Till's own address, so that a script or an app needs only that one.
func (d devShop) routes() http.Handler {
	api := d.Handler()
	api.AddDemoShop()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /dev/users/{id}/token", d.giveToken)
	mux.HandleFunc("GET /dev/env", d.giveEnv)
	mux.Handle("/dev/paypal/", http.StripPrefix("/dev/paypal", proxyTo(strings.TrimPrefix(d.paypal.URL, "http://"), "/emulator")))
	controls := echo.New()
	controls.Any("/*", echo.WrapHandler(mux), middleware.CORS())
	signIn := proxyTo(d.firebase.AuthHost, "")
	// A ServeMux in front of the API would tidy its paths, and so answer otherwise than production.
	return onlyLocal(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); first {
		case "dev":
			controls.ServeHTTP(w, r)
		case "identitytoolkit.googleapis.com", "securetoken.googleapis.com":
			signIn.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	}))
}

// onlyLocal keeps other sites out: the keys are public, and a stranger's page can reach loopback by
// a request or by a host name that resolves to it.
func onlyLocal(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		page, err := url.Parse(origin)
		if !server.IsLoopback(&url.URL{Host: r.Host}) || origin != "" && (err != nil || !server.IsLoopback(page)) {
			http.Error(w, "till dev answers only at localhost, and only to pages from there.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// proxyTo leaves the question of origins to onlyLocal, which has settled it already.
func proxyTo(host, path string) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: host, Path: path})
			r.Out.Header.Del("Origin")
			r.Out.Header.Del("Sec-Fetch-Site")
		},
	}
}

// giveToken signs in as anybody. A user who does not exist yet is created, as a verified one.
func (d devShop) giveToken(w http.ResponseWriter, r *http.Request) {
	users, user := d.firebase.Users(d.Settings.Project), authemu.User{ID: r.PathValue("id")}
	record, err := d.Auth.GetUser(r.Context(), user.ID)
	if err == nil {
		user.Email, user.Unverified, user.Claims = record.Email, !record.EmailVerified, record.CustomClaims
	} else if auth.IsUserNotFound(err) {
		_, err = users.CreateUser(r.Context(), user)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = fmt.Fprint(w, users.Token(user, time.Now().Add(time.Hour)))
}

// giveEnv is for a POSIX shell to evaluate.
func (d devShop) giveEnv(w http.ResponseWriter, _ *http.Request) {
	for _, name := range slices.Sorted(maps.Keys(d.env)) {
		_, _ = fmt.Fprintf(w, "export %s='%s'\n", name, strings.ReplaceAll(d.env[name], "'", `'\''`))
	}
}
