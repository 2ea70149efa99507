package tilltest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/till/till/emulator"
	"github.com/till/till/emulator/authemu"
	"github.com/till/till/server"
)

var web = &http.Client{
	Timeout:       time.Minute,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 1024, IdleConnTimeout: 3 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Caller sends requests as somebody. Its methods may be used from many goroutines.
type Caller struct {
	shop *Shop
	url  string
	key  string
	// Token is the bearer token or key.
	Token string
}

// Anyone calls without signing in.
func (s *Shop) Anyone() Caller { return s.Bearer("") }

// Admin calls with the admin key.
func (s *Shop) Admin() Caller { return s.Bearer(emulator.AdminKey) }

// Backend calls with the service key.
func (s *Shop) Backend() Caller { return s.Bearer(emulator.ServiceKey) }

// Bearer calls with any token.
func (s *Shop) Bearer(token string) Caller { return Caller{shop: s, url: s.URL, Token: token} }

// Buyer calls as a verified user, who is created on first use.
func (s *Shop) Buyer(userID string) Caller {
	s.T.Helper()
	if token, known := s.tokens.Load(userID); known {
		return s.Bearer(token.(string))
	}
	return s.SignIn(authemu.User{ID: userID, Email: fmt.Sprintf("%x@example.com", sha256.Sum224([]byte(userID)))})
}

// SignIn creates any kind of user and calls as them.
func (s *Shop) SignIn(user authemu.User) Caller {
	s.T.Helper()
	token, err := s.Users.CreateUser(context.Background(), user)
	s.Must(err)
	s.tokens.Store(user.ID, token)
	return s.Bearer(token)
}

// At is the same caller at another server.
func (c Caller) At(instance *Instance) Caller {
	c.url = instance.URL
	return c
}

// Key is the same caller sending an Idempotency-Key.
func (c Caller) Key(key string) Caller {
	c.key = key
	return c
}

// Get reads a path.
func (c Caller) Get(path string) Reply { return c.Do(http.MethodGet, path, nil) }

// Post sends a body to a path.
func (c Caller) Post(path string, body any) Reply { return c.Do(http.MethodPost, path, body) }

// Do sends a request. A string body goes as it is, and any other as JSON.
func (c Caller) Do(method, path string, body any) Reply {
	reply := Reply{t: c.shop.T, request: method + " " + path}
	text, isText := body.(string)
	content := []byte(text)
	if !isText && body != nil {
		content, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(context.Background(), method, c.url+path, bytes.NewReader(content))
	c.shop.Must(err)
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.key != "" {
		request.Header.Set("Idempotency-Key", c.key)
	}
	response, err := web.Do(request)
	if reply.Err = err; err == nil {
		defer func() { _ = response.Body.Close() }()
		reply.Status, reply.Header = response.StatusCode, response.Header
		reply.Body, reply.Err = io.ReadAll(response.Body)
	}
	return reply
}

// Reply is an answer or, with Err set, the lack of one.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	Err    error

	t       testing.TB
	request string
}

// Problem is the reply's problem, which is empty if it is none.
func (r Reply) Problem() (problem server.Problem) {
	if r.Status >= http.StatusBadRequest {
		_ = json.Unmarshal(r.Body, &problem)
	}
	return problem
}

// Want ends the test unless the reply has this status.
func (r Reply) Want(status int) Reply {
	r.t.Helper()
	if r.Status != status || r.Err != nil {
		r.t.Fatalf("%s: got %d %s (error %v), want %d", r.request, r.Status, r.Body, r.Err, status)
	}
	return r
}

// WantCode ends the test unless the reply is a problem with this code.
func (r Reply) WantCode(code string) Reply {
	r.t.Helper()
	if r.Problem().Code != code {
		r.t.Fatalf("%s: got %d %s (error %v), want %s", r.request, r.Status, r.Body, r.Err, code)
	}
	return r
}

// As decodes a successful reply, and ends the test on any other.
func As[T any](r Reply) (body T) {
	r.t.Helper()
	if r.Status/100 != 2 || json.Unmarshal(r.Body, &body) != nil {
		r.t.Fatalf("%s: got %d %s (error %v), want a %T", r.request, r.Status, r.Body, r.Err, body)
	}
	return body
}
