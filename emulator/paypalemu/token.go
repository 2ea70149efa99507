package paypalemu

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const tokenLifetime = 9 * time.Hour

type tokenJSON struct {
	Scope       string `json:"scope"`
	AccessToken string `json:"access_token"`
	TokenType   string `json:"token_type"`
	AppID       string `json:"app_id"`
	ExpiresIn   int    `json:"expires_in"`
	Nonce       string `json:"nonce"`
}

const tokenScopes = "https://uri.paypal.com/services/payments/payment " +
	"https://uri.paypal.com/services/payments/refund " +
	"https://uri.paypal.com/services/disputes/read-seller " +
	"https://uri.paypal.com/services/reporting/search/read " +
	"https://uri.paypal.com/services/applications/webhooks"

func oauthError(status int, code, description string) reply {
	return reply{status, map[string]string{"error": code, "error_description": description}}
}

// issueToken writes the expiry into the token, so that no list of tokens grows.
func (s *Server) issueToken(c *call) (reply, error) {
	if id, secret, _ := c.BasicAuth(); id != ClientID || secret != ClientSecret {
		return oauthError(http.StatusUnauthorized, "invalid_client", "Client Authentication failed"), nil
	}
	if form, _ := url.ParseQuery(string(c.body)); form.Get("grant_type") != "client_credentials" {
		return oauthError(http.StatusBadRequest, "unsupported_grant_type", "unsupported grant_type"), nil
	}
	return reply{http.StatusOK, tokenJSON{
		Scope:       tokenScopes,
		AccessToken: s.tokenSecret + strconv.FormatInt(s.Now().Add(tokenLifetime).Unix(), 10),
		TokenType:   "Bearer",
		AppID:       "APP-LOCAL",
		ExpiresIn:   int(tokenLifetime.Seconds()),
		Nonce:       newID(),
	}}, nil
}

// refuseToken returns nil for a live token. A missing and a dead one get differently shaped errors.
func (s *Server) refuseToken(c *call) *reply {
	token, ok := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
	if !ok {
		return new(newProblem(http.StatusUnauthorized).reply())
	}
	expiry, ours := strings.CutPrefix(token, s.tokenSecret)
	if until, err := strconv.ParseInt(expiry, 10, 64); !ours || err != nil || s.Now().Unix() >= until {
		return new(oauthError(http.StatusUnauthorized, "invalid_token", "Token signature verification failed"))
	}
	return nil
}

// RevokeTokens kills every access token issued so far.
func (s *Server) RevokeTokens() { s.locked(func() { s.tokenSecret = newID() }) }
