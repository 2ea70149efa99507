// Package authemu stands in for Firebase Auth on one machine, for projects whose ID starts with "demo-".
//
// It knows email and anonymous accounts only: no other providers, second factors, tenants or emails.
// Users live in memory. Like Firebase's own emulator it issues unsigned tokens and trusts every caller,
// so it listens on loopback only.
package authemu

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	apiPath         = "/identitytoolkit.googleapis.com/v1"
	ownerCredential = "Bearer owner"
	maxRequestBytes = 1 << 20
)

// Server is a running stand-in.
type Server struct {
	// Host is the host and port, as FIREBASE_AUTH_EMULATOR_HOST takes them.
	Host string

	project string
	users   *directory
	http    *http.Server
}

// Start listens on loopback. The JavaScript SDK's requests name no project, so they go to the given one.
func Start(project string) (*Server, error) {
	if !isDemo(project) {
		return nil, fmt.Errorf("the Auth emulator needs a project ID that starts with \"demo-\", not %q", project)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the Auth emulator: %w", err)
	}
	s := &Server{Host: listener.Addr().String(), project: project, users: newDirectory()}
	s.http = &http.Server{Handler: allowBrowsers(s.routes()), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() { _ = s.http.Close() }

func isDemo(project string) bool { return strings.HasPrefix(project, "demo-") }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	const projectPath = "POST " + apiPath + "/projects/{project}"
	mux.Handle(projectPath+"/accounts", admin(s.create))
	mux.Handle(projectPath+"/accounts:lookup", admin(s.lookup))
	mux.Handle(projectPath+"/accounts:update", admin(s.update))
	mux.Handle(projectPath+"/accounts:delete", admin(s.delete))
	mux.Handle("POST "+apiPath+"/accounts:signUp", withJSON(s.signUp))
	mux.Handle("POST "+apiPath+"/accounts:signInWithPassword", withJSON(s.signIn))
	mux.Handle("POST "+apiPath+"/accounts:lookup", withJSON(s.lookupSelf))
	mux.Handle("POST /securetoken.googleapis.com/v1/token", endpoint(s.refresh))
	return http.MaxBytesHandler(mux, maxRequestBytes)
}

func allowBrowsers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Methods", http.MethodPost)
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
	})
}

// refusal is one of Firebase's error codes, which may be followed by " : " and an explanation.
type refusal string

func (r refusal) Error() string { return string(r) }

type object = map[string]any

// endpoint answers in JSON. Firebase gives every refusal the status 400.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	reply, err := e(r)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		reply = object{"error": object{"code": http.StatusBadRequest, "message": err.Error()}}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func withJSON[Body any](handle func(Body) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		var body Body
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			return nil, refusal("INVALID_ARGUMENT : " + err.Error())
		}
		return handle(body)
	}
}

func admin[Body any](handle func(project string, body Body) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		project := r.PathValue("project")
		switch {
		case r.Header.Get("Authorization") != ownerCredential:
			return nil, refusal("INSUFFICIENT_PERMISSION : Send the header Authorization: " + ownerCredential)
		case !isDemo(project):
			return nil, refusal("PROJECT_NOT_FOUND : The project ID must start with demo-")
		}
		return withJSON(func(body Body) (any, error) { return handle(project, body) })(r)
	}
}
