package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
	"time"

	"firebase.google.com/go/v4/auth"
	"firebase.google.com/go/v4/errorutils"
	"github.com/danielgtaylor/huma/v2"

	"github.com/till/till/checkout"
	"github.com/till/till/internal/fault"
	"github.com/till/till/internal/idempotency"
)

// The refusals of a caller.
var (
	ErrUnauthenticated = fault.New(http.StatusUnauthorized, "unauthenticated", "Please sign in.")
	ErrTokenExpired    = fault.New(http.StatusUnauthorized, "token_expired", "Your sign-in has expired. Please sign in again.")
	ErrForbidden       = fault.New(http.StatusForbidden, "forbidden", "You may not do this.")
	ErrAuthUnavailable = fault.Unavailable("auth_unavailable", "Sign-in could not be checked. Please try again.")
)

// access is who may call a route. The zero value admits nobody.
type access int

const (
	anyone access = iota + 1
	buyers
	backend
	// staff may read what operators may change.
	staff
	operators
	// schedulers are operators, and whoever has the sweep key.
	schedulers
)

func (a access) String() string {
	return [...]string{"Closed", "Open", "Buyer", "Backend", "Support", "Operator", "Operator"}[a]
}

var securitySchemes = map[string]*huma.SecurityScheme{
	"firebase":    {Type: "http", Scheme: "bearer", BearerFormat: "JWT", Description: "A Firebase ID token."},
	"service_key": {Type: "http", Scheme: "bearer", Description: "TILL_SERVICE_KEY, for the app's backend."},
	"admin":       {Type: "http", Scheme: "bearer", Description: "TILL_ADMIN_KEY, or a Firebase ID token with the claim admin: true."},
	"sweep_key":   {Type: "http", Scheme: "bearer", Description: "TILL_SWEEP_KEY, for a scheduler."},
	"support":     {Type: "http", Scheme: "bearer", Description: "A Firebase ID token with the claim support: true."},
}

func (a access) security() (alternatives []map[string][]string) {
	schemes := map[access][]string{
		buyers: {"firebase"}, backend: {"service_key"}, staff: {"admin", "support"}, operators: {"admin"}, schedulers: {"admin", "sweep_key"},
	}
	for _, scheme := range schemes[a] {
		alternatives = append(alternatives, map[string][]string{scheme: {}})
	}
	return alternatives
}

// unauthenticated names the key that a backend lacks, since a backend cannot sign in.
func (a access) unauthenticated() error {
	if a == backend {
		return ErrUnauthenticated.Saying("This route takes only the service key, as a bearer token.")
	}
	return ErrUnauthenticated
}

// caller is who sent a request.
type caller struct {
	// name is how timelines and the journal know the caller, and what their keys are bound to.
	name     string
	buyer    checkout.Buyer
	readOnly bool
	host     string
}

// request binds an idempotency key to the caller, the operation and its input.
func (c caller) request(key, operation string, input ...any) idempotency.Request {
	return idempotency.New(c.name, key, operation, input)
}

func (s *Server) admit(ctx context.Context, needed access, authorization string) (caller, error) {
	if needed == anyone {
		return caller{}, nil
	}
	scheme, credential, _ := strings.Cut(authorization, " ")
	credential = strings.TrimSpace(credential)
	switch {
	case !strings.EqualFold(scheme, "Bearer") || credential == "":
		return caller{}, needed.unauthenticated()
	case needed == buyers:
		return s.admitBuyer(ctx, credential)
	case needed == backend && isAmong(credential, s.ServiceKeys):
		return caller{name: "backend"}, nil
	case needed == schedulers && isAmong(credential, s.SweepKeys):
		return caller{name: "scheduler"}, nil
	case needed != staff && needed != operators && needed != schedulers:
		return caller{}, needed.unauthenticated()
	case isAmong(credential, s.AdminKeys):
		return caller{name: "admin key"}, nil
	default:
		return s.admitStaff(ctx, needed, credential)
	}
}

// authTimeout bounds the SDK's fetch of Google's keys, which has no timeout of its own and holds a
// lock that every other check waits for.
const authTimeout = 5 * time.Second

func (s *Server) admitBuyer(ctx context.Context, idToken string) (caller, error) {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	token, err := s.Auth.VerifyIDToken(ctx, idToken)
	if err != nil {
		return caller{}, tokenRefusal(err)
	}
	return caller{name: "user:" + token.UID, buyer: checkout.Buyer{ID: token.UID, Verified: isVerified(token)}}, nil
}

// admitStaff asks Firebase about revocation only for a token that would get in, so that buyers'
// tokens cannot use up that quota.
func (s *Server) admitStaff(ctx context.Context, needed access, idToken string) (caller, error) {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	token, err := s.Auth.VerifyIDToken(ctx, idToken)
	if err != nil {
		return caller{}, tokenRefusal(err)
	}
	admin, support := token.Claims["admin"] == true, token.Claims["support"] == true
	// A tenant's users get their claims from that tenant's managers, and their IDs may equal the project's.
	if !admin && (!support || needed != staff) || token.Firebase.Tenant != "" {
		return caller{}, ErrForbidden
	}
	if _, err := s.Auth.VerifyIDTokenAndCheckRevoked(ctx, idToken); err != nil {
		return caller{}, tokenRefusal(err)
	}
	return caller{name: "admin:" + token.UID, readOnly: !admin}, nil
}

// tokenRefusal tells a bad token from a failure to check it. The SDK's tests need the error unwrapped.
func tokenRefusal(err error) error {
	switch {
	case auth.IsIDTokenExpired(err):
		return ErrTokenExpired
	case auth.IsIDTokenInvalid(err), auth.IsUserNotFound(err), errorutils.IsInvalidArgument(err):
		return ErrUnauthenticated
	default:
		return fmt.Errorf("%w (%w)", ErrAuthUnavailable, err)
	}
}

func isVerified(token *auth.Token) bool {
	phone, _ := token.Claims["phone_number"].(string)
	// Federated providers are named like google.com, oidc.name and saml.name.
	return token.Claims["email_verified"] == true || phone != "" || strings.Contains(token.Firebase.SignInProvider, ".")
}

// isAmong takes the same time whichever key matches, and however much of it.
func isAmong(credential string, keys []string) bool {
	given, matches := sha256.Sum256([]byte(credential)), 0
	for _, key := range keys {
		wanted := sha256.Sum256([]byte(key))
		matches |= subtle.ConstantTimeCompare(given[:], wanted[:])
	}
	return matches == 1
}
