package authemu

import (
	"maps"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	tokenLife        = time.Hour
	tokenLifeSeconds = "3600"
	passwordProvider = "password"
)

// Token makes an unsigned ID token without calling the emulator. It verifies only while the user exists.
// It panics if the user's claims cannot be written as JSON.
func (c Client) Token(user User, expires time.Time) string {
	issued := time.Now()
	if expires.Before(issued) {
		issued = expires.Add(-tokenLife)
	}
	claims := jwt.MapClaims{}
	maps.Copy(claims, user.Claims)
	signIn := object{"sign_in_provider": "anonymous", "identities": object{}}
	if !user.Anonymous {
		signIn["sign_in_provider"], claims["email_verified"] = passwordProvider, !user.Unverified
		if user.Email != "" {
			signIn["identities"], claims["email"] = object{"email": []string{user.Email}}, user.Email
		}
	}
	maps.Copy(claims, object{
		"iss": "https://securetoken.google.com/" + c.Project, "aud": c.Project,
		"sub": user.ID, "user_id": user.ID, "firebase": signIn,
		"iat": issued.Unix(), "auth_time": issued.Unix(), "exp": expires.Unix(),
	})
	token, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
	if err != nil {
		panic(err)
	}
	return token
}
