package authemu

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"time"
)

const (
	errUserNotFound refusal = "USER_NOT_FOUND"
	errDuplicateID  refusal = "DUPLICATE_LOCAL_ID"
)

// account is a user in the form that a lookup returns.
type account struct {
	ID            string     `json:"localId"`
	Email         string     `json:"email,omitempty"`
	EmailVerified bool       `json:"emailVerified"`
	DisplayName   string     `json:"displayName,omitempty"`
	Disabled      bool       `json:"disabled,omitempty"`
	Claims        string     `json:"customAttributes,omitempty"`
	ValidSince    int64      `json:"validSince,string"` // in seconds; older tokens are revoked
	CreatedAt     int64      `json:"createdAt,string"`  // in milliseconds
	Providers     []provider `json:"providerUserInfo,omitempty"`

	password string
}

type provider struct {
	ID    string `json:"providerId"`
	RawID string `json:"rawId"`
	Email string `json:"email"`
}

// change is the body of a create or an update. What it leaves out stays as it is.
type change struct {
	ID            string `json:"localId"`
	Email         string `json:"email,omitempty"`
	Password      string `json:"password,omitempty"`
	DisplayName   string `json:"displayName,omitempty"`
	EmailVerified *bool  `json:"emailVerified,omitempty"`
	Claims        string `json:"customAttributes,omitempty"`
	ValidSince    int64  `json:"validSince,string,omitempty"`
	// Firebase has one name for this when creating and another when updating.
	Disabled    *bool `json:"disabled,omitempty"`
	DisableUser *bool `json:"disableUser,omitempty"`
}

func (c change) check() error {
	switch {
	case len(c.ID) > 128:
		return refusal("INVALID_LOCAL_ID : A user ID has at most 128 characters")
	case c.Email != "" && !strings.Contains(strings.Trim(c.Email, "@"), "@"):
		return refusal("INVALID_EMAIL")
	case c.Password != "" && len(c.Password) < 6:
		return refusal("WEAK_PASSWORD : Password should be at least 6 characters")
	case len(c.Claims) > 1000:
		return refusal("CLAIMS_TOO_LARGE")
	case c.Claims != "" && json.Unmarshal([]byte(c.Claims), &object{}) != nil:
		return refusal("INVALID_CLAIMS")
	}
	return nil
}

func (a account) with(c change) account {
	a.Email = cmp.Or(strings.ToLower(c.Email), a.Email)
	a.DisplayName = cmp.Or(c.DisplayName, a.DisplayName)
	a.Claims = cmp.Or(c.Claims, a.Claims)
	a.EmailVerified = *cmp.Or(c.EmailVerified, &a.EmailVerified)
	a.Disabled = *cmp.Or(c.Disabled, c.DisableUser, &a.Disabled)
	if c.Password != "" {
		a.password, a.ValidSince = c.Password, time.Now().Unix()
	}
	a.ValidSince = cmp.Or(c.ValidSince, a.ValidSince)
	if a.Email != "" && a.password != "" {
		a.Providers = []provider{{ID: passwordProvider, RawID: a.Email, Email: a.Email}}
	}
	return a
}

// key is a user ID or an email address within a project.
type key struct{ project, name string }

type directory struct {
	mu       sync.RWMutex
	accounts map[key]account
	emails   map[key]string
}

func newDirectory() *directory {
	return &directory{accounts: map[key]account{}, emails: map[key]string{}}
}

func (d *directory) byID(project, id string) (account, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	user, found := d.accounts[key{project, id}]
	return user, found
}

func (d *directory) byEmail(project, email string) (account, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	user, found := d.accounts[key{project, d.emails[key{project, strings.ToLower(email)}]}]
	return user, found
}

func (d *directory) create(project string, c change) (account, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, taken := d.accounts[key{project, c.ID}]; taken {
		return account{}, errDuplicateID
	}
	return d.put(project, account{ID: cmp.Or(c.ID, rand.Text()), CreatedAt: time.Now().UnixMilli()}, c)
}

func (d *directory) update(project string, c change) (account, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	user, found := d.accounts[key{project, c.ID}]
	if !found {
		return account{}, errUserNotFound
	}
	return d.put(project, user, c)
}

// put needs the lock held.
func (d *directory) put(project string, before account, c change) (account, error) {
	if err := c.check(); err != nil {
		return account{}, err
	}
	user := before.with(c)
	if user.Email != before.Email {
		if _, taken := d.emails[key{project, user.Email}]; taken {
			return account{}, refusal("EMAIL_EXISTS")
		}
		delete(d.emails, key{project, before.Email})
		d.emails[key{project, user.Email}] = user.ID
	}
	d.accounts[key{project, user.ID}] = user
	return user, nil
}

func (d *directory) delete(project, id string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	user, found := d.accounts[key{project, id}]
	if !found {
		return errUserNotFound
	}
	delete(d.accounts, key{project, id})
	delete(d.emails, key{project, user.Email})
	return nil
}
