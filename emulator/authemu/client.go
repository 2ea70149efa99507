package authemu

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Client manages users in this stand-in or in Firebase's own Auth emulator.
type Client struct{ Host, Project string }

// User is an account to create. Its email counts as verified unless it says otherwise.
type User struct {
	ID, Email, Password   string
	Unverified, Anonymous bool
	// Claims are custom claims, such as {"admin": true}.
	Claims map[string]any
}

// A benchmark creates its buyers many at a time, which the default two idle connections would throttle.
var httpClient = &http.Client{
	Timeout:   30 * time.Second,
	Transport: &http.Transport{MaxIdleConnsPerHost: 128, IdleConnTimeout: 4 * time.Second},
}

// CreateUser creates the user with exactly that ID, or updates it, and returns a token good for an hour.
// As in Firebase, setting a password revokes tokens from earlier seconds.
func (c Client) CreateUser(ctx context.Context, user User) (idToken string, err error) {
	if user.ID == "" {
		return "", errors.New("a user needs an ID")
	}
	claims := []byte("{}")
	if len(user.Claims) > 0 {
		if claims, err = json.Marshal(user.Claims); err != nil {
			return "", fmt.Errorf("claims of user %q: %w", user.ID, err)
		}
	}
	profile := change{ID: user.ID, EmailVerified: new(!user.Unverified && !user.Anonymous)}
	if !user.Anonymous {
		profile.Email, profile.Password = user.Email, user.Password
	}
	err = c.post(ctx, "accounts", profile)
	// Firebase takes claims only in an update.
	if errors.Is(err, errDuplicateID) || (err == nil && len(user.Claims) > 0) {
		profile.Claims = string(claims)
		err = c.post(ctx, "accounts:update", profile)
	}
	if err != nil {
		return "", err
	}
	return c.Token(user, time.Now().Add(tokenLife)), nil
}

// DeleteUser removes a user, whose tokens then no longer verify.
func (c Client) DeleteUser(ctx context.Context, id string) error {
	return c.post(ctx, "accounts:delete", change{ID: id})
}

// Revoke ends every token made so far and none made afterwards. Tokens are dated in whole seconds, so
// it first waits for the next one.
func (c Client) Revoke(ctx context.Context, id string) error {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	select {
	case <-time.After(time.Until(next)):
		return c.post(ctx, "accounts:update", change{ID: id, ValidSince: next.Unix()})
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c Client) post(ctx context.Context, route string, body change) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	address := "http://" + c.Host + apiPath + "/projects/" + url.PathEscape(c.Project) + "/" + route
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", ownerCredential)
	request.Header.Set("Content-Type", "application/json")
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	var failure struct{ Error struct{ Message refusal } }
	_ = json.Unmarshal(reply, &failure) // Without a code, the status still says something.
	return fmt.Errorf("the Auth emulator answered %d for user %q: %w", response.StatusCode, body.ID, failure.Error.Message)
}
