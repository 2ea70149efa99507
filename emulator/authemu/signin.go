package authemu

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// These are the routes of the JavaScript SDK.

type credentials struct {
	Email    string `json:"email"`
	Password string `json:"password"`
	IDToken  string `json:"idToken"`
}

// signUp makes an anonymous account when given nothing. With a token it links an email to that account.
func (s *Server) signUp(c credentials) (any, error) {
	switch {
	case c == credentials{}:
		return s.session(s.users.create(s.project, change{}))
	case c.Email == "":
		return nil, refusal("MISSING_EMAIL")
	case c.Password == "":
		return nil, refusal("MISSING_PASSWORD")
	case c.IDToken == "":
		return s.session(s.users.create(s.project, change{Email: c.Email, Password: c.Password}))
	}
	user, err := s.bearer(c.IDToken, "INVALID_ID_TOKEN")
	if err != nil {
		return nil, err
	}
	return s.session(s.users.update(s.project, change{ID: user.ID, Email: c.Email, Password: c.Password}))
}

func (s *Server) signIn(c credentials) (any, error) {
	user, found := s.users.byEmail(s.project, c.Email)
	switch {
	case !found:
		return nil, refusal("EMAIL_NOT_FOUND")
	case user.Disabled:
		return nil, refusal("USER_DISABLED")
	case c.Password == "" || c.Password != user.password:
		return nil, refusal("INVALID_PASSWORD")
	}
	return s.session(user, nil)
}

func (s *Server) lookupSelf(c credentials) (any, error) {
	user, err := s.bearer(c.IDToken, "INVALID_ID_TOKEN")
	return lookupReply{Users: []account{user}}, err
}

func (s *Server) refresh(r *http.Request) (any, error) {
	refreshToken := r.PostFormValue("refresh_token")
	user, err := s.bearer(refreshToken, "INVALID_REFRESH_TOKEN")
	if err != nil {
		return nil, err
	}
	token := s.idToken(user)
	return object{
		"access_token": token, "id_token": token, "refresh_token": refreshToken,
		"expires_in": tokenLifeSeconds, "token_type": "Bearer", "user_id": user.ID,
	}, nil
}

// session is the reply to a sign-in. Its first ID token doubles as the refresh token: the SDKs treat
// that as opaque, and it holds all that a refresh needs.
func (s *Server) session(user account, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	token := s.idToken(user)
	return object{"localId": user.ID, "email": user.Email, "idToken": token, "refreshToken": token, "expiresIn": tokenLifeSeconds}, nil
}

func (s *Server) idToken(stored account) string {
	user := User{ID: stored.ID, Email: stored.Email, Unverified: !stored.EmailVerified, Anonymous: stored.Email == ""}
	_ = json.Unmarshal([]byte(stored.Claims), &user.Claims) // They were checked when stored, or are absent.
	return Client{Project: s.project}.Token(user, time.Now().Add(tokenLife))
}

// bearer finds a token's user, however old the token, unless it has been revoked.
func (s *Server) bearer(token string, malformed refusal) (account, error) {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.IssuedAt == nil {
		return account{}, malformed
	}
	user, found := s.users.byID(s.project, claims.Subject)
	switch {
	case !found:
		return account{}, errUserNotFound
	case user.Disabled:
		return account{}, refusal("USER_DISABLED")
	case claims.IssuedAt.Unix() < user.ValidSince:
		return account{}, refusal("TOKEN_EXPIRED")
	}
	return user, nil
}
